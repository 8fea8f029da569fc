#include "runners/sweep/run_state.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"

namespace harl::sweep {
namespace {

namespace fs = std::filesystem;

double number_at(const Json& object, const std::string& key, double otherwise) {
  return object.contains(key) && object[key].is_number() ? object[key].get<double>() : otherwise;
}

std::string word_at(const Json& object, const std::string& key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

int64_t steps_at(const Json& object) {
  return static_cast<int64_t>(std::clamp(number_at(object, "env_steps", 0), 0.0, 0x1p53));
}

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
                 .seconds = number_at(summary, "train_seconds", 0),
                 .error = word_at(summary, "error"),
                 .weights_sha256 = word_at(summary, "weights_sha256")};
  if (status == "failed") state.status = Status::kFailed;

  const std::string& figure = job.variant->resolved.figure;
  const std::string key = json_text(figure);
  std::ifstream metrics(folder.run_of(job) / "metrics.jsonl");
  for (std::string line; std::getline(metrics, line);) {
    if (line.find(key) == std::string::npos) continue;
    const Json figures = Json::parse(line, nullptr, false);
    const double value = number_at(figures, figure, NAN);
    if (std::isnan(value)) continue;
    state.curve.push_back({steps_at(figures), number_at(figures, "wall_s", 0), value});
  }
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
