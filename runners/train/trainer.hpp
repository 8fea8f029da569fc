#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include "harl/core/config/json.hpp"
#include "harl/core/spaces/task_spec.hpp"
#include "harl/core/system/ranks.hpp"
#include "harl/core/util/metrics.hpp"

namespace harl {

class CollectedBatch;
class Experiment;
struct DeviceChoice;
struct TrainerState;

struct TrainerRequest {
  /// A config file; without one, the defaults.
  std::filesystem::path config{};
  /// As for `train`.
  Json options{};
};

/// A run, one step at a time: `collect` and `update` in turn. It writes nothing until it is saved.
/// Several can live in one process, and each then trains as it would alone. Bad input, and a call
/// out of turn, is a ConfigError.
class Trainer {
 public:
  explicit Trainer(const TrainerRequest& request);
  /// Goes on from the newest checkpoint of a run folder. `options` are those of `resume`.
  static Trainer resume(const std::filesystem::path& run_dir, const Json& options = {});
  Trainer(Trainer&& other) noexcept;
  Trainer& operator=(Trainer&& other) noexcept;
  ~Trainer();

  /// Plays one rollout. The batch can be read, and its rewards changed, until `update`.
  CollectedBatch& collect();
  /// Learns from that rollout. Returns the metrics of the actors, the critics and the callbacks.
  Metrics update();

  // `evaluate` and `save` come between an `update` and the next `collect`.

  /// The means over `eval_episodes` episodes, played as `eval_actions` says, such as `return`, and
  /// `return_std`. The episodes depend on the number of updates, and the callbacks hear of them.
  Metrics evaluate();
  /// The same means over the training episodes that have ended since the last call, if any have.
  Metrics take_episode_metrics();
  /// Writes a run folder that every command opens. It must be missing or empty, or be the one that
  /// this trainer was resumed from or last saved to.
  void save(const std::filesystem::path& run_dir);

  const TaskSpec& task() const;
  /// The updates that have been made, and that `num_env_steps` asks for.
  int64_t updates() const;
  int64_t total_updates() const;
  int64_t env_steps() const;
  /// Whether it has made them all, or a callback has stopped it.
  bool finished() const;

  /// What a `models` folder holds, and the hash that a summary gives of it.
  StoredArrays weights();
  std::string weights_sha256();

  // The rest is for the framework.

  /// It loads no starting weights.
  Trainer(const Experiment& experiment, const Ranks& ranks);
  Trainer(const Experiment& experiment, const Ranks& ranks, const DeviceChoice& device);
  /// Gives up, on all the ranks, once `stop()` holds on one. Nothing has then changed.
  std::optional<Metrics> evaluate_unless(const std::function<bool()>& stop);
  TrainerState& state() const { return *state_; }

 private:
  std::unique_ptr<TrainerState> state_;
};

}  // namespace harl
