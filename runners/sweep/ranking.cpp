#include "runners/sweep/ranking.hpp"

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"
#include "runners/report/write/escape.hpp"
#include "runners/sweep/standings.hpp"

namespace harl::sweep {
namespace {

Json or_null(double value) { return std::isnan(value) ? Json() : Json(value); }

Json run_entry(const Sweep& sweep, const Standing& standing, const Job& job, const RunState& run) {
  constexpr std::array kStatuses = {"incomplete", "interrupted", "finished", "failed"};
  const double score = standing.horizon.is_reached(run)
                           ? run_score(sweep.objective, *job.variant, run, standing.horizon)
                           : NAN;
  Json entry = {{"seed", job.seed},
                {"run_dir", "runs/" + job.name()},
                {"status", kStatuses.at(static_cast<size_t>(run.status))},
                {"score", or_null(score)},
                {"env_steps", run.steps},
                {"train_seconds", run.seconds},
                {"weights_sha256", run.weights_sha256.empty() ? Json() : Json(run.weights_sha256)}};
  if (run.status == RunState::Status::kFailed) entry["error"] = run.error;
  if (!run.log_fault.empty()) entry["log_fault"] = run.log_fault;
  return entry;
}

Json row_of(const Sweep& sweep, const Standing& standing, int place, const RunStates& states) {
  constexpr std::array kStatuses = {"finished", "stopped", "incomplete", "failed"};
  const Variant& variant = *standing.variant;
  Json options = Json::object();
  for (const Setting& setting : variant.swept) options[setting.key] = *setting.value;
  Json runs = Json::array();
  double steps = 0;
  double seconds = 0;
  for (const int64_t seed : variant.seeds) {
    const Job job{&variant, seed};
    const RunState& run = states.at(job.name());
    runs.push_back(run_entry(sweep, standing, job, run));
    steps += run.steps;
    seconds += run.seconds;
  }
  return {{"task", variant.task_label},
          {"rank", standing.status <= Standing::Status::kStopped ? Json(place) : Json()},
          {"algo", variant.algo},
          {"setting", variant.setting_label},
          {"status", kStatuses.at(static_cast<size_t>(standing.status))},
          {"rung", standing.rung ? Json(*standing.rung + 1) : Json()},
          {"score", or_null(standing.mean)},
          {"score_std", or_null(standing.deviation)},
          {"seeds", variant.seeds.size()},
          {"seeds_scored", standing.seeds_scored},
          {"figure", variant.resolved.figure},
          {"figure_mean", or_null(standing.mean_figure)},
          {"env_steps", steps / runs.size()},
          {"train_seconds", seconds / runs.size()},
          {"actions", variant.resolved.actions.empty() ? Json() : Json(variant.resolved.actions)},
          {"options", options},
          {"runs", runs}};
}

std::string number_cell(const Json& value) {
  if (value.is_null()) return "-";
  const double number = value.get<double>();
  return text(std::abs(number) >= 1e4 ? "{:.0f}" : "{:.5g}", number);
}

/// A spreadsheet would run a text that starts as a formula does.
std::string csv_cell(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_number() || value.is_boolean()) return json_text(value);
  return report::csv_text(value.is_string() ? value.get<std::string>() : json_text(value));
}

}  // namespace

Json ranking_of(const Sweep& sweep, const RunStates& states) {
  std::vector<std::string> tasks;
  std::map<std::string, std::vector<Standing>> standings;
  for (const Contest& contest : sweep.contests()) {
    const std::string& task = contest.front()->task;
    if (!standings.contains(task)) tasks.push_back(task);
    std::ranges::copy(judge(sweep, contest, states), std::back_inserter(standings[task]));
  }
  Json rows = Json::array();
  for (const std::string& task : tasks) {
    std::ranges::sort(standings[task], [&](const Standing& a, const Standing& b) {
      return ranks_before(sweep.objective, a, b);
    });
    int place = 0;
    for (const Standing& one : standings[task]) rows.push_back(row_of(sweep, one, ++place, states));
  }
  return {{"format_version", kSweepVersion},
          {"objective", sweep.objective.name},
          {"minimize", sweep.objective.minimize},
          {"ranking", rows}};
}

std::string ranking_table(const Json& ranking) {
  const std::string objective = ranking["objective"].get<std::string>();
  const bool is_cost = objective.ends_with("_to_stop_return");
  constexpr size_t kColumns = 11;
  constexpr size_t kReturnColumn = 5;
  constexpr size_t kActionsColumn = 8;
  const bool is_sampled = std::ranges::any_of(
      ranking["ranking"], [](const Json& row) { return row["actions"] == "sampled"; });
  using Line = std::array<std::string, kColumns>;
  const Line heading = {"rank",   "algo",  objective, "std",     is_cost ? "reached" : "seeds",
                        "return", "steps", "seconds", "actions", "status",
                        "setting"};
  std::vector<std::pair<std::string, Line>> lines;
  Json last_task;
  for (const Json& row : ranking["ranking"]) {
    const auto word = [&](const char* key) {
      return report::to_bytes(report::characters(row[key].get<std::string>()));
    };
    if (row["task"] != last_task) lines.emplace_back(word("task"), heading);
    last_task = row["task"];
    const std::string rung = row["rung"].is_null() ? "" : " at rung " + json_text(row["rung"]);
    lines.emplace_back(
        word("task"),
        Line{number_cell(row["rank"]), word("algo"), number_cell(row["score"]),
             number_cell(row["score_std"]),
             json_text(row["seeds_scored"]) + "/" + json_text(row["seeds"]),
             number_cell(row["figure_mean"]), text("{:.0f}", row["env_steps"].get<double>()),
             text("{:.1f}", row["train_seconds"].get<double>()),
             row["actions"].is_null() ? "-" : word("actions"), word("status") + rung,
             word("setting")});
  }
  std::array<size_t, kColumns> widths{};
  for (const auto& [task, cells] : lines) {
    for (size_t at = 0; at < kColumns; ++at) widths[at] = std::max(widths[at], cells[at].size());
  }
  std::string page;
  for (const auto& [task, cells] : lines) {
    if (cells == heading) page += (page.empty() ? "" : "\n\n") + task;
    page += '\n';
    for (size_t at = 0; at + 1 < kColumns; ++at) {
      if ((at == kReturnColumn && !is_cost) || (at == kActionsColumn && !is_sampled)) continue;
      const bool is_word = heading[at] == "algo" || heading[at] == "status";
      page += text(is_word ? "{:<{}}  " : "{:>{}}  ", cells[at], widths[at]);
    }
    page += cells.back();
  }
  return page;
}

std::string ranking_csv(const Json& ranking) {
  const Json& rows = ranking["ranking"];
  Json columns = rows.front();
  columns.erase("options");
  columns.erase("runs");
  Json options = Json::object();
  for (const Json& row : rows) options.update(row["options"]);

  std::vector<std::string> cells;
  for (const auto& column : columns.items()) cells.push_back(column.key());
  for (const auto& option : options.items()) cells.push_back(csv_cell("options." + option.key()));
  std::string page = join(cells, ",") + "\n";
  for (const Json& row : rows) {
    cells.clear();
    for (const auto& column : columns.items()) cells.push_back(csv_cell(row[column.key()]));
    for (const auto& option : options.items()) {
      cells.push_back(csv_cell(row["options"].value(option.key(), Json())));
    }
    page += join(cells, ",") + "\n";
  }
  return page;
}

}  // namespace harl::sweep
