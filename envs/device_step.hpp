// The kernels that reset and step a game's copies, one thread for each. A `Game` has these portable
// functions, where `memory` is one copy's game:
//
//   void reset(std::byte* memory, RandomStream& random) const;
//   void apply(std::byte* memory, int agent, const float* sampled_action) const;
//   Ending advance(std::byte* memory, std::span<float> rewards) const;
//   void observe(std::byte* memory, int agent, float* slot) const;
//
// `advance` may take a `RandomStream&` as well, and sets every reward. Its `Ending` is that of all
// agents. The concepts below name what a game may add. All have the meaning of their like in
// `Environment`, so an agent that is out still gets `apply`, and must ignore it.
#pragma once

#include <cmath>
#include <concepts>

#include "envs/device_environment.hpp"

namespace harl {

enum class Ending { kNone, kTerminated, kTruncated };

template <class Game>
concept StepsAtRandom = requires(const Game game, std::byte* memory, std::span<float> rewards,
                                 RandomStream& random) { game.advance(memory, rewards, random); };

/// `ending_of` is asked after each step, for each agent that is not yet out.
template <class Game>
concept LosesAgents = requires(const Game game, std::byte* memory, int agent) {
  { game.ending_of(memory, agent) } -> std::same_as<Ending>;
};

template <class Game>
concept MasksActions =
    requires(const Game game, std::byte* memory, int agent, std::span<uint8_t> mask) {
      game.available_actions(memory, agent, mask);
    };

template <class Game>
concept HasOwnState = requires(const Game game, std::byte* memory, int agent, float* slot) {
  game.observe_state(memory, agent, slot);
};

template <class Game>
concept ReportsStatistics = requires(const Game game, std::byte* memory, std::span<double> values) {
  game.episode_statistics(memory, values);
};

/// Does for one copy what `VectorEnv` does.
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
    if constexpr (LosesAgents<Game>) {
      for (int agent = 0; agent < agents_; ++agent) copies_.out.at(0, env_)[agent] = 0;
    }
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
    const Ending ending = advance({rewards, copies_.agents.size()});
    for (int agent = 0; agent < agents_; ++agent) {
      if (!is_sound(rewards + agent, 1, Fault::kReward, agent)) return;
      copies_.agents[agent].rewards(t, env_) = rewards[agent];
      returns_[agent] += rewards[agent];
    }
    ++progress_.length;
    const Ending outcome = settle(ending);
    if (outcome == Ending::kNone) return write_step(t + 1, false);

    const bool cut = outcome == Ending::kTruncated;
    if (cut && !observe(true, progress_.cut_episodes++)) return;
    record_episode(t + 1, cut);
    start(progress_.episode + 1, t + 1, cut);
  }

 private:
  HARL_PORTABLE Ending advance(std::span<float> rewards) {
    if constexpr (StepsAtRandom<Game>) {
      return game_.advance(memory_, rewards, progress_.random);
    } else {
      return game_.advance(memory_, rewards);
    }
  }

  /// Puts out the agents that a step has ended. The episode ends with the last of them, and is cut
  /// if any that left in this step was only truncated.
  HARL_PORTABLE Ending settle(Ending of_all) {
    if (of_all == Ending::kNone && progress_.length >= copies_.episode_limit) {
      of_all = Ending::kTruncated;
    }
    if constexpr (LosesAgents<Game>) {
      uint8_t* out = copies_.out.at(0, env_);
      bool goes_on = false;
      bool cut = false;
      for (int agent = 0; agent < agents_; ++agent) {
        if (out[agent] != 0) continue;
        const Ending own = game_.ending_of(memory_, agent);
        if (own == Ending::kNone && of_all == Ending::kNone) {
          goes_on = true;
          continue;
        }
        out[agent] = 1;
        cut = cut || (own != Ending::kTerminated && of_all != Ending::kTerminated);
      }
      if (goes_on) return Ending::kNone;
      return cut ? Ending::kTruncated : Ending::kTerminated;
    } else {
      return of_all;
    }
  }

  HARL_PORTABLE bool acts(int agent) const {
    return !LosesAgents<Game> || copies_.out.at(0, env_)[agent] == 0;
  }

  HARL_PORTABLE void record_episode(int next_step, bool cut) {
    const int slot = static_cast<int>(progress_.finished++ % copies_.slots);
    copies_.finished(slot, env_) = {progress_.length, next_step, cut ? 1 : 0};
    double* returns = copies_.finished_returns.at(slot, env_);
    for (int i = 0; i < copies_.finished_returns.width; ++i) returns[i] = returns_[i];
    if constexpr (ReportsStatistics<Game>) {
      const StepView<double>& statistics = copies_.finished_statistics;
      const std::span<double> values(statistics.at(slot, env_), statistics.width);
      for (double& value : values) value = 0;
      game_.episode_statistics(memory_, values);
    }
  }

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
    const bool joins = !HasOwnState<Game> || copies_.agents[0].state.empty();
    float* joined = (is_final ? copies_.final_states : copies_.states).at(row, env_);
    for (int agent = 0; agent < agents_; ++agent) {
      const AgentViews& views = copies_.agents[agent];
      float* slot = (is_final ? views.final_obs : views.obs).at(row, env_);
      game_.observe(memory_, agent, slot);
      if (!is_sound(slot, views.obs.width, Fault::kObservation, agent)) return false;
      for (int i = 0; joins && i < views.obs.width; ++i) *joined++ = slot[i];
    }
    if constexpr (HasOwnState<Game>) {
      for (int agent = 0; agent < agents_ && !copies_.agents[agent].state.empty(); ++agent) {
        const AgentViews& views = copies_.agents[agent];
        float* slot = (is_final ? views.final_state : views.state).at(row, env_);
        game_.observe_state(memory_, agent, slot);
        if (!is_sound(slot, views.state.width, Fault::kState, agent)) return false;
      }
    }
    return true;
  }

  HARL_PORTABLE void write_step(int t, bool after_cut) {
    observe(false, t);
    for (int agent = 0; agent < agents_; ++agent) {
      const AgentViews& views = copies_.agents[agent];
      views.masks(t, env_) = progress_.length == 0 ? 0 : 1;
      views.active_masks(t, env_) = acts(agent) ? 1 : 0;
      views.bad_masks(t, env_) = after_cut ? 0 : 1;
      if constexpr (MasksActions<Game>) write_mask(t, agent);
    }
    if constexpr (LosesAgents<Game>) write_out_bits(t);
  }

  HARL_PORTABLE void write_mask(int t, int agent) {
    const AgentViews& views = copies_.agents[agent];
    if (views.available_actions.empty()) return;
    uint8_t* part = views.available_actions.at(t, env_);
    game_.available_actions(memory_, agent,
                            std::span<uint8_t>(part, views.available_actions.width));
    for (const int count : views.action_counts) {
      int first = 0;
      while (first < count && part[first] == 0) ++first;
      if (first == count) {
        if (acts(agent) && progress_.fault.kind == Fault::kNone) {
          progress_.fault = {Fault::kNoAvailableAction, agent};
        }
        part[0] = 1;  // Its action is ignored, but its distribution must exist.
      }
      part += count;
    }
  }

  HARL_PORTABLE void write_out_bits(int t) {
    uint8_t* bits = copies_.out_bits.at(t, env_);
    for (int byte = 0; byte < copies_.out_bits.width; ++byte) bits[byte] = 0;
    for (int agent = 0; agent < agents_; ++agent) {
      if (!acts(agent)) bits[agent / 8] |= out_bit(agent);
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
