#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "harl/agents/own_modules.hpp"
#include "harl/agents/roster.hpp"
#include "harl/core/config/registry.hpp"
#include "harl/core/util/metrics.hpp"

namespace harl {

class CollectedBatch;

/// What a callback is made from. LibTorch's generator is seeded for it.
struct CallbackSetup {
  const Config& config;
  const TaskSpec& task;
  /// The actors, which last as long as the callback.
  const Roster& roster;
  Compute& compute;
  std::string name;
};

/// How far a run has come.
struct RunProgress {
  /// The updates that have been made, and that the run is to make.
  int64_t updates;
  int64_t total_updates;
  int64_t env_steps;
};

/// Takes part in a run between its phases, on the main thread. LibTorch's generator is seeded anew
/// in each iteration, so a resumed run draws the same numbers.
///
/// With several ranks, each has a callback that sees its own environments. The first rank's metrics
/// are logged and its state is saved.
class Callback {
 public:
  enum class Verdict { kContinue, kStop };

  explicit Callback(const CallbackSetup& setup)
      : modules_(setup.config, setup.compute, "the callback " + setup.name) {}
  virtual ~Callback() = default;

  /// A batch has been collected, and its returns are not yet computed. Changed rewards are learnt
  /// from; logged returns stay the environment's. Returns metrics to log as "<name>/<metric>".
  virtual Metrics on_batch(CollectedBatch& /*batch*/, const RunProgress& /*progress*/) {
    return {};
  }
  /// The actors and critics have been updated, with these metrics. Returns more to log.
  virtual Metrics on_update(const Metrics& /*metrics*/, const RunProgress& /*progress*/) {
    return {};
  }
  /// `metrics` has `return` and the other means of an evaluation. A stopped run is finished.
  virtual Verdict on_evaluation(const Metrics& /*metrics*/, const RunProgress& /*progress*/) {
    return Verdict::kContinue;
  }

  /// Lists what it must have back after a resume, besides its modules.
  virtual void serialize(const Archive& /*archive*/) {}

  OwnModules& modules() { return modules_; }

 private:
  OwnModules modules_;
};

/// A callback that the option `callbacks` can name. A file registers one with
/// `const Registration<CallbackKind> registration({...});`.
struct CallbackKind {
  static constexpr std::string_view kKind = "callback";

  std::string name;
  std::string help;
  std::function<std::unique_ptr<Callback>(const CallbackSetup&)> make;
  OptionGroups options;
};

}  // namespace harl
