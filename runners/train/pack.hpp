// A pack is several runs that train in one process. Each is an ordinary TrainingRun on a thread of
// its own, and ends as it would alone. Runs are set up one after another, before they are packed,
// since that loads plugins and asks for consent.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <nlohmann/json.hpp>

#include "runners/logging/thread_console.hpp"
#include "runners/train/training_run.hpp"

namespace harl {

struct PackedRun {
  /// Null if setting it up has failed, and once it has ended.
  std::unique_ptr<TrainingRun> run;
  std::optional<RunFolder> folder;
  /// Gets what the run logs.
  ThreadConsole::Listener listener;

  /// Once it has ended, it has one of these two.
  Json summary;
  std::exception_ptr failure;
};

/// A ConfigError names what keeps such runs from having threads of their own.
void require_packable(const Experiment& experiment);

/// Trains every run until it ends or fails, the first on the calling thread. Of those on the CPU,
/// at most `at_once` compute at a time. `on_end` gets a run's index as soon as it has given up its
/// memory and its folder; it is called on any of the threads, and may not throw.
void train_pack(std::span<PackedRun> runs, int at_once, FunctionRef<void(size_t)> on_end);

/// The first line of a failure's message.
std::string message_of(const std::exception_ptr& failure);

}  // namespace harl
