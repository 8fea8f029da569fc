#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harl/callbacks/callback.hpp"

namespace harl {

/// The callbacks that a config names, called in its order.
class CallbackList {
 public:
  /// An unknown name is a ConfigError.
  CallbackList(const Config& config, const Roster& roster, Compute& compute, uint64_t seed);

  /// A reward that is no longer finite is a NonFiniteError that names the callback.
  Metrics on_batch(Rollout& rollout, const RunProgress& progress);
  Metrics on_update(const Metrics& metrics, const RunProgress& progress);
  void on_evaluation(const Metrics& metrics, const RunProgress& progress);

  /// The callback that has stopped a run of this length. One that is given more steps goes on.
  std::optional<std::string> stopped_by(int64_t total_updates) const;

  void serialize(const Archive& archive);

 private:
  struct Entry {
    std::string name;
    std::unique_ptr<Callback> callback;
    /// The length of the run when it stopped it; 0 if it has not.
    int64_t stopped_total = 0;
  };

  const Roster& roster_;
  const Compute& compute_;
  std::vector<Entry> callbacks_;
};

/// The options of every registered network and callback.
OptionGroups network_and_callback_options();

}  // namespace harl
