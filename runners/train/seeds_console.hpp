#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runners/logging/console.hpp"
#include "runners/logging/thread_console.hpp"

namespace harl {

/// What the seeds of one process tell the user: one line of progress for all, and messages that
/// name their seeds. Any thread may call it.
class SeedsConsole {
 public:
  struct Course {
    int64_t steps = 0;
    int64_t total_steps = 0;
    double train_return = NAN;
    double eval_return = NAN;
  };

  explicit SeedsConsole(size_t seed_count) : seed_count_(seed_count) {}

  /// Shows the seed's messages, or until `release` holds them back.
  ThreadConsole::Listener listener_for(int64_t seed);
  /// Shows each message that was held once, with the seeds that it came from unless all sent it.
  void release();

  void begin(int64_t seed, const Course& course);
  void advance(int64_t seed, const Course& course);
  /// Takes the steps that the seed has not made out of the total.
  void end(int64_t seed);

 private:
  struct Held {
    Severity severity;
    std::string message;
    std::vector<int64_t> seeds;
  };

  void hear(int64_t seed, Severity severity, const std::string& message);
  int64_t sum_of(int64_t Course::* steps) const;
  /// Of the seeds that have such a return, as "  eval -70.12"; empty if none has.
  std::string mean_of(double Course::* value, std::string_view label) const;
  void restart_progress();

  size_t seed_count_;
  std::mutex mutex_;
  bool is_holding_ = true;
  std::vector<Held> held_;
  std::map<int64_t, Course> courses_;
  std::optional<ProgressLine> progress_;
  /// The steps that all had made when `progress_` began.
  int64_t first_step_ = 0;
};

}  // namespace harl
