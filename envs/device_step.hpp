// The kernels that reset and step a game's copies, one thread for each. A `Game` has these portable
// functions, where `memory` is one copy's game:
//
//   void reset(std::byte* memory, RandomStream& random) const;
//   void apply(std::byte* memory, int agent, const float* sampled_action) const;
//   Ending advance(std::byte* memory, std::span<float> rewards) const;
//   void observe(std::byte* memory, int agent, float* slot) const;
#pragma once

#include <cmath>

#include "envs/device_environment.hpp"

namespace harl {

enum class Ending { kNone, kTerminated, kTruncated };

template <class Game>
class CopyOnDevice {
 public:
  HARL_PORTABLE CopyOnDevice(const Game& game, const DeviceCopies& copies, int env)
      : game_(game),
        copies_(copies),
        env_(env),
        agents_(static_cast<int>(copies.agents.size())),
        progress_(copies.progress[env]),
        memory_(copies.games.at(0, env)),
        returns_(copies.returns.at(0, env)) {}

  HARL_PORTABLE void start(int64_t episode, int t, bool after_cut) {
    progress_.episode = episode;
    progress_.length = 0;
    progress_.random =
        RandomStream(copies_.seed, copies_.purpose, copies_.first_index + env_, episode);
    for (int agent = 0; agent < agents_; ++agent) returns_[agent] = 0;
    game_.reset(memory_, progress_.random);
    write_step(t, after_cut);
  }

  HARL_PORTABLE void step(int t) {
    if (t == 0) progress_.cut_episodes = 0;
    for (int agent = 0; agent < agents_; ++agent) {
      const StepView<float>& actions = copies_.agents[agent].actions;
      if (!is_sound(actions.at(t, env_), actions.width, Fault::kAction, agent)) return;
      game_.apply(memory_, agent, actions.at(t, env_));
    }
    float* rewards = copies_.rewards.at(0, env_);
    const Ending ending = game_.advance(memory_, {rewards, copies_.agents.size()});
    for (int agent = 0; agent < agents_; ++agent) {
      if (!is_sound(rewards + agent, 1, Fault::kReward, agent)) return;
      copies_.agents[agent].rewards(t, env_) = rewards[agent];
      returns_[agent] += rewards[agent];
    }
    ++progress_.length;
    if (ending == Ending::kNone && progress_.length < copies_.episode_limit) {
      return write_step(t + 1, false);
    }

    const bool cut = ending != Ending::kTerminated;
    if (cut && !observe(true, progress_.cut_episodes++)) return;
    const int slot = static_cast<int>(progress_.finished++ % copies_.slots);
    copies_.finished(slot, env_) = {progress_.length, t + 1, cut ? 1 : 0};
    double* returns = copies_.finished_returns.at(slot, env_);
    for (int agent = 0; agent < agents_; ++agent) returns[agent] = returns_[agent];
    start(progress_.episode + 1, t + 1, cut);
  }

 private:
  /// Whether the copy is still free of faults after these values.
  HARL_PORTABLE bool is_sound(const float* values, int count, Fault::Kind kind, int agent) {
    if (progress_.fault.kind != Fault::kNone) return false;
    for (int i = 0; i < count; ++i) {
      if (std::isfinite(values[i])) continue;
      progress_.fault = {kind, agent, count > 1 ? i : -1, values[i]};
      return false;
    }
    return true;
  }

  HARL_PORTABLE bool observe(bool is_final, int row) {
    float* joined = (is_final ? copies_.final_states : copies_.states).at(row, env_);
    for (int agent = 0; agent < agents_; ++agent) {
      const AgentViews& views = copies_.agents[agent];
      float* slot = (is_final ? views.final_obs : views.obs).at(row, env_);
      game_.observe(memory_, agent, slot);
      if (!is_sound(slot, views.obs.width, Fault::kObservation, agent)) return false;
      for (int i = 0; i < views.obs.width; ++i) *joined++ = slot[i];
    }
    return true;
  }

  HARL_PORTABLE void write_step(int t, bool after_cut) {
    observe(false, t);
    for (const AgentViews& agent : copies_.agents) {
      agent.masks(t, env_) = progress_.length == 0 ? 0 : 1;
      agent.active_masks(t, env_) = 1;
      agent.bad_masks(t, env_) = after_cut ? 0 : 1;
    }
  }

  const Game& game_;
  const DeviceCopies& copies_;
  int env_;
  int agents_;
  CopyProgress& progress_;
  std::byte* memory_;
  double* returns_;
};

template <class Game>
struct ResetKernel {
  HARL_PORTABLE void operator()(int64_t env) const {
    copies.progress[env] = CopyProgress{RandomStream()};
    CopyOnDevice<Game>(game, copies, static_cast<int>(env)).start(episode, 0, false);
  }

  Game game;
  DeviceCopies copies;
  int64_t episode;
};

template <class Game>
struct StepKernel {
  HARL_PORTABLE void operator()(int64_t env) const {
    CopyOnDevice<Game>(game, copies, static_cast<int>(env)).step(t);
  }

  Game game;
  DeviceCopies copies;
  int t;
};

}  // namespace harl
