#include "runners/train/interrupts.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <string_view>

#include <unistd.h>

#include "harl/core/util/errors.hpp"

namespace harl {
namespace {

constexpr std::array kStops = {SIGINT, SIGTERM, SIGHUP};

std::atomic<int> pending{0};
std::atomic<int> scopes{0};
/// By signal, what the outermost scope has replaced.
std::array<struct sigaction, NSIG> programs_actions{};
std::atomic<int64_t> first_millisecond{0};

void on_signal(int signal) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  // Schedulers and `timeout` signal both the process and its group, so one request can come twice.
  if (pending == 0) {
    first_millisecond = now;
    pending = signal;
    if (scopes > 0) return;
    constexpr std::string_view kNotice = "\nsaving and stopping; another signal quits at once\n";
    const int earlier_error = errno;
    [[maybe_unused]] const auto written = write(STDERR_FILENO, kNotice.data(), kNotice.size());
    errno = earlier_error;
  } else if (now - first_millisecond > 1000) {
    if (scopes == 0) _exit(128 + signal);
    sigaction(signal, &programs_actions[signal], nullptr);
    raise(signal);
  }
}

void catch_signal(int signal) {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_interrupts() {
  if (scopes > 0) return;
  catch_signal(SIGINT);
  catch_signal(SIGTERM);
  // Under nohup it is ignored, and stays so.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) catch_signal(SIGHUP);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

int pending_interrupt() { return pending; }

InterruptScope::InterruptScope() {
  if (scopes++ > 0) return;
  for (const int signal : kStops) {
    sigaction(signal, nullptr, &programs_actions[signal]);
    if (programs_actions[signal].sa_handler != SIG_IGN) catch_signal(signal);
  }
}

InterruptScope::~InterruptScope() {
  if (scopes == 1) {
    for (const int signal : kStops) sigaction(signal, &programs_actions[signal], nullptr);
    if (const int signal = pending.exchange(0)) raise(signal);
  }
  --scopes;
}

void give_up_if_interrupted() {
  if (scopes == 1 && pending != 0) throw RunError("it was interrupted");
}

}  // namespace harl
