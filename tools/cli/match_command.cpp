// `harl match`.
#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "runners/logging/console.hpp"
#include "runners/match/match.hpp"
#include "runners/report/write/escape.hpp"
#include "runners/report/write/match_page.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

/// Columns are headed by the rows' numbers, which keeps them narrow.
std::string table(const MatchResult& result, bool of_wins) {
  const PairTable<report::Estimate>& matrix = of_wins ? result.win_rates : result.returns;
  std::vector<std::vector<std::string>> rows = {{of_wins ? "win rate" : "return"}};
  for (const std::string& player : result.players) {
    const size_t row = rows.size() - 1;
    rows[0].push_back(std::to_string(row + 1));
    std::vector<std::string> cells = {
        text("{:>2} {}", row + 1, report::to_bytes(report::characters(player)))};
    for (const report::Estimate& entry : matrix[row]) {
      cells.push_back(text("{:.3f}", entry.value) +
                      (entry.has_interval() ? text(" ±{:.3f}", entry.high - entry.value) : ""));
    }
    const double last = of_wins ? result.ratings[row] : result.overall[row];
    cells.push_back(std::isnan(last) ? "-" : text("{:.{}f}", last, of_wins ? 0 : 3));
    rows.push_back(cells);
  }
  rows[0].emplace_back(of_wins ? "rating" : "overall");
  std::vector<size_t> widths(rows[0].size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], report::characters(row[column]).size());
  }
  std::string page;
  for (const std::vector<std::string>& row : rows) {
    page += "\n";
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string blanks(widths[column] - report::characters(row[column]).size(), ' ');
      page += column == 0 ? row[column] + blanks : "   " + blanks + row[column];
    }
  }
  return page;
}

std::string lines(const MatchResult& result) {
  std::string page =
      text("{}: {}\n{}", result.task, result.explanation(), table(result, /*of_wins=*/false));
  if (!result.are_partners) return page + "\n" + table(result, /*of_wins=*/true);
  if (result.players.size() == 1) return page;
  return page +
         text("\n\nself-play {:.3f}, cross-play {:.3f}", result.self_play(), result.cross_play());
}

int play_match(const Arguments& arguments) {
  arguments.require_operand("a run folder");
  MatchRequest request{.players = arguments.operands,
                       .sampled = arguments.has("sampled"),
                       .overrides = arguments.settings};
  if (const auto episodes = arguments.flag("episodes"))
    request.episodes = count_from(*episodes, "episodes", 1, 1'000'000);
  if (const auto role = arguments.flag("role"))
    request.as_partners = require_name(*role, split("opponents partners", ' '), "role") == 1;
  const std::filesystem::path page = expand_home(arguments.flag("out").value_or(""));
  if (arguments.has("out")) report::check_output(page);
  const Match match(request);
  const MatchResult result = match.play();
  std::ranges::for_each(match.experiment().unused_settings(true), log_warning);
  print(arguments.has("json") ? json_text(result.to_json(), 2) : lines(result));
  if (arguments.has("out")) report::write_match_page(match, result, page);
  return 0;
}

const Registration<Command> registration({
    .name = "match",
    .usage = "RUNS... [--episodes N] [--role opponents|partners] [--sampled] [--json] [--out "
             "FILE.html] [--KEY VALUE]...",
    .help = "Plays every pair of runs, past weights (RUN@STEP, RUN@best, RUN@pool) and scripts, in "
            "every seat. KEY overrides the first run's config.",
    .flags =
        {{"episodes", "N",
          text("The episodes of each pair in each seat; {} by default.", MatchRequest().episodes)},
         {"role", "ROLE", "opponents, or partners, which is the default if the task has one team."},
         {"sampled", "", "Sample actions instead of taking the most likely."},
         {"json", "", "Print JSON instead of tables."},
         {"out", "FILE", "Also write a page with heat maps and clips."}},
    .run = play_match,
    .takes_several_operands = true,
    .memory_advice = "give fewer players, or lower --episodes",
});

}  // namespace
}  // namespace harl::cli
