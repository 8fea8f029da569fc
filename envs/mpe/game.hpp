// An episode of a scenario behind PettingZoo's action encoding, for the CPU and the GPU alike.
//
// A discrete action is move + 5 * word, where the moves are none, left, right, down and up. A
// continuous one is five numbers in [0, 1] for the moves, then the message. An agent that cannot
// move, or does not speak, lacks that part. An episode ends for all agents at once.
#pragma once

#include <cstddef>

#include "envs/device_step.hpp"
#include "envs/mpe/observation.hpp"
#include "envs/mpe/world.hpp"
#include "harl/core/util/random.hpp"

namespace harl::mpe {

inline constexpr int kMoveCount = 5;

/// What is the same in every episode, beyond the scenario's rules.
struct Terms {
  Edition edition;
  bool continuous;
  int max_cycles;
  double landmark_extent = 1;
};

template <class Rules>
HARL_PORTABLE void start_episode(const Rules& rules, const Terms& terms, const Scene& scene,
                                 int& cycle, RandomStream& random) {
  const auto scatter = [&](Body& body, double extent) {
    body.position.x = random.uniform(-extent, extent);
    body.position.y = random.uniform(-extent, extent);
    body.velocity = {};
  };
  for (Agent& agent : scene.agents) {
    scatter(agent.body, 1);
    for (double& word : agent.message()) word = 0;
  }
  for (Body& landmark : scene.landmarks) scatter(landmark, terms.landmark_extent);
  rules.pick_goals(scene, random);
  cycle = 0;
}

HARL_PORTABLE inline void apply_discrete(int action, Agent& agent) {
  if (agent.body.movable) {
    const int move = action % kMoveCount;
    const auto along = [&](int back) { return (move == back + 1 ? 1.0 : 0) - (move == back); };
    agent.thrust = Point{along(1), along(3)} * agent.acceleration;
    action /= kMoveCount;
  }
  if (!agent.speaks) return;
  for (double& word : agent.message()) word = 0;
  agent.message()[action] = 1;
}

/// Parts that are out of bounds are clipped.
HARL_PORTABLE inline void apply_continuous(const float* action, Edition edition, Agent& agent) {
  const auto part = [&](size_t index) { return std::clamp(action[index], 0.0F, 1.0F); };
  if (agent.body.movable) {
    // The 2022 versions push the other way than the discrete moves of the same index do.
    const double strength = edition == Edition::k2022 ? -agent.acceleration : agent.acceleration;
    agent.thrust = Point{part(2) - part(1), part(4) - part(3)} * strength;
    action += kMoveCount;
  }
  for (size_t word = 0; agent.speaks && word < agent.word_count; ++word) {
    agent.words[word] = part(word);
  }
}

HARL_PORTABLE inline void apply_action(const Terms& terms, const float* action, Agent& agent) {
  if (terms.continuous) return apply_continuous(action, terms.edition, agent);
  apply_discrete(static_cast<int>(action[0]), agent);
}

/// Plays the actions that have been applied.
template <class Rules>
HARL_PORTABLE Ending play_step(const Rules& rules, const Terms& terms, const Scene& scene,
                               int& cycle, std::span<float> rewards) {
  move_bodies(scene, terms.edition);
  rules.reward(scene, rewards);
  ++cycle;
  if (rules.terminal(scene)) return Ending::kTerminated;
  return cycle >= terms.max_cycles ? Ending::kTruncated : Ending::kNone;
}

/// One game in device memory: its agents, its landmarks, room for sightings, and the cycle.
struct GameLayout {
  HARL_PORTABLE size_t landmarks_at() const { return agents * sizeof(Agent); }
  HARL_PORTABLE size_t sightings_at() const { return landmarks_at() + landmarks * sizeof(Body); }
  HARL_PORTABLE size_t cycle_at() const { return sightings_at() + sightings * sizeof(Sighting); }
  size_t bytes() const { return cycle_at() + sizeof(double); }

  size_t agents;
  size_t landmarks;
  size_t sightings;
};

/// The `Game` that envs/device_step.hpp steps.
template <class Rules>
struct DeviceGame {
  HARL_PORTABLE void reset(std::byte* memory, RandomStream& random) const {
    start_episode(rules, terms, scene(memory), cycle(memory), random);
  }
  HARL_PORTABLE void apply(std::byte* memory, int agent, const float* action) const {
    apply_action(terms, action, scene(memory).agents[agent]);
  }
  HARL_PORTABLE Ending advance(std::byte* memory, std::span<float> rewards) const {
    return play_step(rules, terms, scene(memory), cycle(memory), rewards);
  }
  HARL_PORTABLE void observe(std::byte* memory, int agent, float* slot) const {
    ObservationWriter writer(slot, reinterpret_cast<Sighting*>(memory + layout.sightings_at()));
    rules.observe(scene(memory), agent, writer);
  }

  HARL_PORTABLE Scene scene(std::byte* memory) const {
    return {{reinterpret_cast<Agent*>(memory), layout.agents},
            {reinterpret_cast<Body*>(memory + layout.landmarks_at()), layout.landmarks}};
  }
  HARL_PORTABLE int& cycle(std::byte* memory) const {
    return *reinterpret_cast<int*>(memory + layout.cycle_at());
  }

  Rules rules;
  Terms terms;
  GameLayout layout;
};

}  // namespace harl::mpe
