// Everything that a run tells the user as it goes. It all goes to standard error.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace harl {

void log_info(const std::string& message);
void log_warning(const std::string& message);
void log_error(const std::string& message);
/// Leaves only warnings and errors.
void silence_information();

/// Steps, speed and time left. On a terminal it is one line that is redrawn; elsewhere a plain line
/// every few seconds.
class ProgressLine {
 public:
  ProgressLine(int64_t first_step, int64_t last_step);
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  /// `note` follows the metrics.
  void update(int64_t step, const std::string& note);

 private:
  using Clock = std::chrono::steady_clock;

  int64_t first_step_;
  int64_t last_step_;
  Clock::time_point start_ = Clock::now();
  std::optional<Clock::time_point> shown_;
};

}  // namespace harl
