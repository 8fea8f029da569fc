#pragma once

#include <filesystem>
#include <optional>

#include "harl/device/torch_scope.hpp"
#include "runners/collect/episode_statistics.hpp"
#include "runners/setup/experiment.hpp"
#include "runners/storage/past_weights.hpp"

namespace harl {

/// Whether it is `scripted` or `frozen`.
bool seats_other_agents(const Setting& setting);

/// The actors of a run folder, ours or HARL's, with the networks and preprocessing of its config.
class SavedPolicy {
 public:
  enum class Weights { kLatest, kBest };

  /// `run` may be a `WeightsAddress`. `overrides` come after the folder's config. Any fault is a
  /// ConfigError.
  SavedPolicy(const std::filesystem::path& run, Weights weights, const Settings& overrides);

  const Experiment& experiment() const { return experiment_; }
  const Roster& roster() const { return roster_; }
  /// Where the latest or the best weights are.
  const std::filesystem::path& models_folder() const { return models_folder_; }
  bool is_best() const { return address_.best; }
  /// "latest", "best", or as "step 2000".
  std::string describe_weights() const;
  /// All that was saved with them.
  StoredArrays read_weights() const;

  /// Plays `eval_episodes` episodes that no evaluation during training has seen. `recorded`, if
  /// given, gets their steps, as a Recording lays them out.
  EpisodeStatistics evaluate(bool deterministic, StoredArrays* recorded = nullptr);

 private:
  WeightsAddress address_;
  Experiment experiment_;
  Compute compute_;
  std::optional<TorchScope> setting_up_;
  Roster roster_;
  std::filesystem::path models_folder_;
};

}  // namespace harl
