#include "runners/train/interrupts.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <string_view>

#include <unistd.h>

namespace harl {
namespace {

std::atomic<int> pending{0};
std::atomic<int64_t> first_millisecond{0};

void on_signal(int signal) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  // Schedulers and `timeout` signal both the process and its group, so one request can come twice.
  if (pending == 0) {
    first_millisecond = now;
    pending = signal;
    constexpr std::string_view kNotice = "\nsaving and stopping; another signal quits at once\n";
    const int earlier_error = errno;
    [[maybe_unused]] const auto written = write(STDERR_FILENO, kNotice.data(), kNotice.size());
    errno = earlier_error;
  } else if (now - first_millisecond > 1000) {
    _exit(128 + signal);
  }
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup it is ignored, and stays so.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

int pending_interrupt() { return pending; }

}  // namespace harl
