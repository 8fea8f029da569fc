#include "runners/logging/console.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "harl/core/util/text.hpp"
#include "runners/logging/thread_console.hpp"

namespace harl {
namespace {

std::atomic<Console*> redirected{nullptr};

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("harl", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%v");
    return made;
  }();
  return instance;
}

bool on_terminal() {
  static const bool answer = [] {
    const char* kind = std::getenv("TERM");
    return isatty(STDERR_FILENO) && (kind == nullptr || std::string_view(kind) != "dumb");
  }();
  return answer;
}

/// Replaces the terminal's last line, without ever wrapping.
void redraw(const std::string& line) {
  if (redirected != nullptr || !on_terminal()) return;
  winsize size{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  std::fputs(("\r" + line.substr(0, known ? size.ws_col - 1 : 79) + "\033[K").c_str(), stderr);
}

std::string clock_text(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  return whole < 3600 ? text("{}:{:02}", whole / 60, whole % 60)
                      : text("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

void log_message(Severity severity, const std::string& message) {
  if (ThreadConsole::pass_on(severity, message)) return;
  const std::string line = labelled(severity, message);
  const bool is_warning = severity != Severity::kInformation;
  if (Console* console = redirected) return console->line(line, is_warning);
  redraw("");
  logger().log(is_warning ? spdlog::level::warn : spdlog::level::info, line);
}

void log_info(const std::string& message) { log_message(Severity::kInformation, message); }
void log_warning(const std::string& message) { log_message(Severity::kWarning, message); }
void log_error(const std::string& message) { log_message(Severity::kError, message); }
void silence_information() { logger().set_level(spdlog::level::warn); }

Console* redirect_console(Console* console) { return redirected.exchange(console); }

ProgressLine::ProgressLine(int64_t first_step, int64_t last_step)
    : first_step_(first_step), last_step_(last_step) {}

ProgressLine::~ProgressLine() { redraw(""); }

void ProgressLine::update(int64_t step, const std::string& note) {
  const Clock::time_point now = Clock::now();
  const std::chrono::milliseconds gap(redirected != nullptr || on_terminal() ? 200 : 5000);
  if (!logger().should_log(spdlog::level::info)) return;
  if (shown_ && now - *shown_ < gap && step < last_step_) return;
  shown_ = now;
  const double speed = (step - first_step_) / std::chrono::duration<double>(now - start_).count();
  const std::string line =
      text("{:3}%  {}/{} steps  {:.0f} steps/s  {} left{}", 100 * step / last_step_, step,
           last_step_, speed, clock_text((last_step_ - step) / speed), note);
  if (Console* console = redirected) return console->progress(1.0 * step / last_step_, line);
  on_terminal() && step < last_step_ ? redraw(line) : log_info(line);
}

}  // namespace harl
