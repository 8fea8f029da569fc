// What an environment offers so that all its copies can step inside one GPU kernel. Such a game
// has no images.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "harl/core/spaces/step_view.hpp"
#include "harl/core/system/kernel.hpp"
#include "harl/core/util/random.hpp"

namespace harl {

struct GpuActors;

/// One agent's part of `Trajectories`.
struct AgentViews {
  StepView<float> obs;
  StepView<float> final_obs;
  StepView<float> actions;
  StepView<float> rewards;
  StepView<float> masks;
  StepView<float> active_masks;
  StepView<float> bad_masks;
  /// Empty without an action mask. The mask has one part for each of the action space's `counts`.
  StepView<uint8_t> available_actions{};
  std::span<const int> action_counts{};
  /// Empty unless the spec has a `state`. If all agents have the same, only the first holds it.
  StepView<float> state{};
  StepView<float> final_state{};
};

/// The first NaN, infinity or living agent without an available action that a copy has met. The
/// copy then stands still.
struct Fault {
  enum Kind : int { kNone, kAction, kReward, kObservation, kState, kNoAvailableAction };

  Kind kind = kNone;
  int agent = 0;
  /// -1 where there is only one.
  int element = 0;
  float value = 0;
};

/// How far one copy has come.
struct CopyProgress {
  RandomStream random = RandomStream();
  int64_t episode = 0;
  int length = 0;
  /// The episodes that a time limit has cut in this rollout.
  int cut_episodes = 0;
  /// The episodes that have ended since the reset.
  int64_t finished = 0;
  Fault fault;
};

struct FinishedEpisode {
  int length;
  /// The step of the rollout at which the next episode begins.
  int next_step;
  int was_cut;
};

/// Every copy of a game, and the rollout that they write. All pointers are to device memory.
struct DeviceCopies {
  std::span<const AgentViews> agents;
  /// Where the observations are joined, for a game without a state of its own.
  StepView<float> states;
  StepView<float> final_states;

  int count;
  /// Episode e of copy n draws from the stream (seed, purpose, first_index + n, e).
  uint64_t seed;
  Purpose purpose = Purpose::kEpisodes;
  int first_index;

  CopyProgress* progress;
  /// Row (0, n) belongs to copy n: its game, and each agent's reward and return so far.
  StepView<std::byte> games;
  StepView<float> rewards;
  StepView<double> returns;
  /// Row (k % slots, n): the k-th episode that copy n has finished. It has one return for each
  /// agent, or just one where they are all equal.
  int slots;
  StepView<FinishedEpisode> finished;
  StepView<double> finished_returns;

  /// Episodes are cut after this many steps.
  int episode_limit = INT32_MAX;

  /// Indexed as `finished` is.
  StepView<double> finished_statistics{};
  /// Row (0, n): 1 for each agent of copy n that has left its episode.
  StepView<uint8_t> out{};
  /// Row (t, n): the same at step t, as bit a % 8 of byte a / 8 for agent a. The host makes its
  /// `active_masks` of these, which are far less to download.
  StepView<uint8_t> out_bits{};
};

/// An agent's bit in its byte of `out_bits`.
HARL_PORTABLE inline uint8_t out_bit(int agent) { return 1U << (static_cast<unsigned>(agent) % 8); }

/// An `Environment` derives from this too if it has kernels. envs/device_step.hpp has their frame.
class DeviceEnvironment {
 public:
  virtual ~DeviceEnvironment() = default;

  /// The device memory of one game, a multiple of 8.
  virtual int game_bytes() const = 0;
  /// These two copy this environment's game to and from that form.
  virtual void pack(std::span<std::byte> game) const = 0;
  virtual void unpack(std::span<const std::byte> game) = 0;
  /// No episode has fewer steps.
  virtual int shortest_episode() const = 0;
  /// The game's own time limit cuts no episode of fewer steps. Only cut episodes need room for
  /// their final observations.
  virtual int shortest_cut_episode() const { return shortest_episode(); }
  /// Whether all agents get the same reward at every step, so that one return tells all of them.
  virtual bool rewards_are_equal() const { return false; }

  /// These do for every copy what `VectorEnv::reset` and `VectorEnv::step` do.
  virtual void launch_reset(const Queue& queue, const DeviceCopies& copies,
                            int64_t episode) const = 0;
  virtual void launch_step(const Queue& queue, const DeviceCopies& copies, int t) const = 0;
  /// Lets the actors act and steps the copies, `steps` times, in one launch (see
  /// envs/device_rollout.hpp). It returns false if it has no such kernel.
  virtual bool launch_rollout(const Queue& /*queue*/, const DeviceCopies& /*copies*/,
                              const GpuActors& /*actors*/, int /*steps*/) const {
    return false;
  }
};

}  // namespace harl
