// Everything that a run tells the user as it goes. It goes to standard error, or to a `Console`.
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

/// Another place than standard error, such as a notebook. Any thread may call it.
class Console {
 public:
  virtual ~Console() = default;

  virtual void line(const std::string& words, bool is_warning) = 0;
  /// `done` is from 0 to 1.
  virtual void progress(double done, const std::string& words) = 0;
};

/// Returns the one that was in use. Null stands for standard error.
Console* redirect_console(Console* console);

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
