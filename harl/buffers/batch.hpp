#pragma once

#include <span>
#include <vector>

#include "harl/core/spaces/trajectories.hpp"
#include "harl/core/system/ranks.hpp"
#include "harl/core/util/random.hpp"

namespace harl {

/// What a network reads of one agent's rollout, or of one series of values.
struct Track {
  const Observations* obs = nullptr;
  /// Index t is the state before step t, not yet multiplied by `masks[t]`.
  StepArray<float>* rnn_states = nullptr;
  /// Null if no step begins an episode.
  const StepArray<float>* masks = nullptr;
  /// Index t is the action of step t - 1. Read only by a network that takes it as input.
  const StepArray<float>* previous_actions = nullptr;
  /// Read only by a network that takes an agent id as input.
  int agent_id = 0;
  /// Read only by a network with noisy layers or gSDE. A row's last number is no part of the noise.
  const StepArray<float>* noise = nullptr;
  /// Read only by a team's network. Without them, its one output is the value.
  const StepArray<float>* actions = nullptr;
  const StepArray<float>* active_masks = nullptr;
  /// Those of `AgentTrajectories`; the first may be null.
  const StepArray<float>* own_steps = nullptr;
  bool is_by_turn = false;
};

/// Consecutive steps of one environment, replayed from the stored state before the first.
struct Sequence {
  int track;
  int env;
  int start;
  int length;
};

/// Steps that go through a network together. Nothing is copied until a tile of them is computed.
struct Batch {
  std::span<const Track> tracks;
  std::span<const Sequence> sequences;
};

/// One row of a tile. Padding repeats the last step of a short sequence, and counts nowhere.
struct Step {
  int track;
  int t;
  int env;
  bool padding;

  bool operator==(const Step&) const = default;
};

/// Every step of `tracks` rollouts, once, in chunks of `length` steps; a last chunk may be shorter.
std::vector<Sequence> cut_into_chunks(int tracks, int steps, int envs, int length);

/// Whether the tracks have steps that are not their own.
bool has_gaps(std::span<const Track> tracks);

/// The sequences without those steps, cut in two where one lies between others. With
/// `keeps_successors`, a step that follows an own one stays too.
std::vector<Sequence> without_gaps(std::span<const Sequence> sequences,
                                   std::span<const Track> tracks, bool keeps_successors = false);

/// How many of the tracks a team's network takes together. Those who take turns are each alone.
int tracks_in_a_team(std::span<const Track> tracks);

/// Each sequence of track 0, once for every track. A team's network takes its batches in this
/// order.
std::vector<Sequence> for_whole_team(std::span<const Sequence> sequences, int tracks);

/// Deals the chunks of a rollout into minibatches, anew for each epoch. Every rank deals those of
/// all the environments and keeps its own, so a minibatch is the same for any number of ranks.
class MinibatchSampler {
 public:
  /// With more parts than chunks, each chunk is a minibatch.
  MinibatchSampler(int tracks, int steps, Shard envs, int chunk_length, int parts);

  int parts() const { return parts_; }
  void shuffle(RandomStream& random);
  /// The sizes of the parts differ by at most one chunk, so none is left over. A rank's share of
  /// a part may be empty, and lasts until the next call.
  std::span<const Sequence> part(int index);

 private:
  /// A single part needs no dealing, and then the other ranks' environments are left out.
  Shard envs_;
  std::vector<Sequence> chunks_;
  int parts_;
  std::vector<Sequence> own_;
};

}  // namespace harl
