#include "runners/logging/run_log.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <utility>

#include <nlohmann/json.hpp>

#include "harl/core/config/json.hpp"
#include "harl/core/util/text.hpp"
#include "runners/logging/console.hpp"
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

size_t whole_lines(std::string_view content) { return content.rfind('\n') + 1; }

/// `kept`, or if the file has lost its end since the checkpoint, as much of it as is whole.
int64_t length_to_keep(const std::filesystem::path& file, int64_t kept,
                       size_t (*whole_part)(std::string_view)) {
  const bool exists = std::filesystem::exists(file);
  if (std::cmp_less_equal(kept, exists ? std::filesystem::file_size(file) : 0)) return kept;
  log_warning(text("{} is shorter than at the checkpoint; what it has lost stays lost",
                   in_quotes(file.string())));
  return exists ? static_cast<int64_t>(whole_part(read_file(file))) : 0;
}

OutputFile reopen(const std::filesystem::path& file, int64_t kept,
                  size_t (*whole_part)(std::string_view)) {
  return OutputFile(file, length_to_keep(file, kept, whole_part));
}

/// Adds a member to a line of JSON. A `Json` object would cost a small update several percent.
void append_member(std::string& line, const std::string& name, double value) {
  const auto plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  if (std::ranges::all_of(name, plain)) {
    line.append(",\"").append(name).append("\":");
  } else {
    line.append(",").append(json_text(name)).append(":");
  }
  if (!std::isfinite(value)) {
    line += "null";
    return;
  }
  std::array<char, 32> buffer{};
  const std::string_view digits(buffer.data(),
                                std::to_chars(buffer.data(), &buffer.back(), value).ptr);
  line += digits;
  if (value == std::trunc(value) && digits.find('e') == std::string_view::npos) line += ".0";
}

}  // namespace

RunLog::RunLog(const std::filesystem::path& folder, const Lengths& kept)
    : metrics_(reopen(folder / "metrics.jsonl", kept[0], whole_lines)),
      progress_(reopen(folder / "progress.txt", kept[1], whole_lines)),
      events_(reopen(events_file(folder), kept[2], whole_records)) {
  if (events_.size() == 0) events_.append(version_record(now()));
}

void RunLog::write(int64_t env_steps, double wall_seconds, const Metrics& metrics,
                   std::span<const Histogram> histograms) {
  std::string line = R"({"env_steps":)" + std::to_string(env_steps);
  append_member(line, "wall_s", wall_seconds);
  for (const auto& [name, value] : metrics) append_member(line, name, value);
  metrics_.append(line.append("}\n"));
  events_.append(summary_record(now(), env_steps, metrics, histograms));
  if (const auto evaluated = find_metric(metrics, "eval/return")) {
    progress_.append(text("{},{}\n", env_steps, json_text(*evaluated)));
  }
}

RunLog::Lengths RunLog::sync() {
  for (OutputFile* file : {&metrics_, &progress_, &events_}) file->sync();
  return {metrics_.size(), progress_.size(), events_.size()};
}

}  // namespace harl
