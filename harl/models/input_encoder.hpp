#pragma once

#include <optional>
#include <span>
#include <vector>

#include "harl/buffers/batch.hpp"
#include "harl/core/util/running_moments.hpp"
#include "harl/device/device.hpp"
#include "harl/kernels/matrix.hpp"
#include "harl/models/architecture.hpp"
#include "harl/models/encoding.hpp"
#include "harl/released/gpu.hpp"

namespace harl {

/// The steps of some sequences, in [step][sequence] order: what a network computes at one time.
struct Tile {
  std::span<const Track> tracks;
  std::span<const Step> steps;
  int sequences;

  int rows() const { return static_cast<int>(steps.size()); }
  int length() const { return rows() / sequences; }
};

/// Makes a network's input from a rollout. Rollouts hold raw observations, and the statistics that
/// standardise them change only between iterations, so a replay sees just what the actor saw.
class InputEncoder {
 public:
  InputEncoder(InputSpec spec, bool normalizes);

  void write_values(const Tile& tile, Matrix out) const;
  static void write_masks(const Tile& tile, std::span<float> out);
  /// The stored state before each sequence's first step.
  static void write_first_states(const Tile& tile, Matrix out);
  /// Keeps the statistics on a device too, for kernels that encode its arrays.
  void place(const ComputeDevice& device);
  /// What such a kernel needs to do the same as `write_values`.
  EncodedTrack encoded(const Track& track) const;

  /// Adds a rollout's observations to the statistics, leaving out steps where `active_masks`, if
  /// given, is 0. With `readings`, that may wait until they finish.
  void observe(const Observations& obs, const StepArray<float>* active_masks,
               const Ranks& ranks = Ranks::alone(), Readings* readings = nullptr);

  void serialize(const Archive& archive);

  /// A released name.
  EncodedTrack on_gpu(const Track& track) const { return encoded(track); }

 private:
  void refresh();
  InputExtras extras(std::span<const ActionPart> parts) const;

  InputSpec spec_;
  std::optional<RunningMoments> moments_;
  /// One row each.
  StepArray<Standardizer> standardizers_;
  StepArray<ActionPart> action_parts_;
};

}  // namespace harl
