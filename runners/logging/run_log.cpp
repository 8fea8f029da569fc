#include "runners/logging/run_log.hpp"

#include <chrono>

#include <nlohmann/json.hpp>

#include "harl/core/json.hpp"
#include "harl/core/text.hpp"
#include "runners/logging/tensorboard.hpp"

namespace harl {
namespace {

double now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::filesystem::path events_file(const std::filesystem::path& folder) {
  make_folders(folder / "logs");
  return folder / "logs" / "events.out.tfevents.0.harl";
}

}  // namespace

RunLog::RunLog(const std::filesystem::path& folder, const Lengths& kept)
    : metrics_(folder / "metrics.jsonl", kept[0]),
      progress_(folder / "progress.txt", kept[1]),
      events_(events_file(folder), kept[2]) {
  if (events_.size() == 0) events_.append(version_record(now()));
}

void RunLog::write(int64_t env_steps, double wall_seconds, const Figures& figures) {
  Json line = {{"env_steps", env_steps}, {"wall_s", wall_seconds}};
  for (const auto& [name, value] : figures) line[name] = value;
  metrics_.append(json_text(line) + "\n");
  events_.append(scalars_record(now(), env_steps, figures));
  if (const auto evaluated = find_figure(figures, "eval/return")) {
    progress_.append(text("{},{}\n", env_steps, json_text(*evaluated)));
  }
}

RunLog::Lengths RunLog::sync() {
  for (OutputFile* file : {&metrics_, &progress_, &events_}) file->sync();
  return {metrics_.size(), progress_.size(), events_.size()};
}

}  // namespace harl
