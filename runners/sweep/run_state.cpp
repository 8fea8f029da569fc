#include "runners/sweep/run_state.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"
#include "runners/report/read/metrics_log.hpp"

namespace harl::sweep {
namespace {

namespace fs = std::filesystem;

using report::number_at;
using report::word_at;

/// 0 for NaN.
int64_t whole_steps(double steps) {
  return static_cast<int64_t>(std::fmin(std::fmax(steps, 0.0), 0x1p53));
}

int64_t steps_at(const Json& object) { return whole_steps(number_at(object, "env_steps")); }

}  // namespace

RunState read_run_state(const SweepFolder& folder, const Job& job) {
  using Status = RunState::Status;
  // What cannot be parsed counts as missing, and resuming writes it again.
  const Json summary =
      Json::parse(std::ifstream(folder.run_of(job) / "summary.json"), nullptr, false);
  const std::string status = word_at(summary, "status");
  if (status.empty()) return {};
  RunState state{.status = status == "finished" ? Status::kFinished : Status::kInterrupted,
                 .steps = steps_at(summary),
                 .seconds = std::fmax(number_at(summary, "train_seconds"), 0.0),
                 .evaluation_is_due = summary.contains("evaluation_is_due"),
                 .error = word_at(summary, "error"),
                 .weights_sha256 = word_at(summary, "weights_sha256")};
  if (status == "failed") state.status = Status::kFailed;

  const Resolved& wanted = job.variant->resolved;
  const report::MetricsLog log = report::read_metrics_log(
      folder.run_of(job), {wanted.figure}, summary, static_cast<double>(wanted.figure_period));
  for (const auto& [steps, seconds, value] : log.curves.at(wanted.figure)) {
    // A restored value has no time, and gets that of a run at an even pace.
    const double guess = state.seconds * steps / std::max<int64_t>(state.steps, 1);
    state.curve.push_back({whole_steps(steps), std::isnan(seconds) ? guess : seconds, value});
  }
  state.log_fault = join(log.faults, ". ");
  return state;
}

RunStates read_run_states(const SweepFolder& folder, const std::vector<Job>& jobs) {
  RunStates states;
  for (const Job& job : jobs) states[job.name()] = read_run_state(folder, job);
  return states;
}

std::vector<std::string> last_lines(const fs::path& file) {
  constexpr std::streamoff kBytes = 65'536;
  std::ifstream stream(file, std::ios::ate);
  const std::streamoff start = std::max<std::streamoff>(0, stream.tellg() - kBytes);
  stream.seekg(start);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line) && !stream.eof();) lines.push_back(line);
  std::ranges::reverse(lines);
  if (start > 0 && !lines.empty()) lines.pop_back();
  return lines;
}

int64_t logged_steps(const fs::path& run) {
  const std::vector<std::string> lines = last_lines(run / "metrics.jsonl");
  return lines.empty() ? 0 : steps_at(Json::parse(lines.front(), nullptr, false));
}

}  // namespace harl::sweep
