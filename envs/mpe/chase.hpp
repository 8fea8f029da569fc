// What tag and world_comm share: slow, large adversaries chase fast, small prey among obstacles.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "envs/mpe/observation.hpp"
#include "envs/mpe/world.hpp"
#include "harl/core/config/config.hpp"

namespace harl::mpe {

/// The numbers of bodies. Adversaries come first among the agents, and obstacles among the
/// landmarks.
struct Chase {
  /// These numbers, with those that the config gives in their place.
  Chase configured(const Config& config) const;

  /// `prey_pace` scales the prey's acceleration and speed limit.
  World make_world(double prey_radius, double prey_pace = 1) const;

  HARL_PORTABLE std::span<const Agent> adversaries(const Scene& world) const {
    return world.agents.first(adversary_count);
  }
  HARL_PORTABLE std::span<const Agent> prey(const Scene& world) const {
    return world.agents.last(prey_count);
  }
  /// The pairs of an adversary and a prey that touch.
  HARL_PORTABLE int catches(const Scene& world) const {
    int count = 0;
    for (const Agent& agent : prey(world)) count += count_touching(agent.body, adversaries(world));
    return count;
  }

  int adversary_count;
  int prey_count;
  int obstacle_count;
};

/// What a prey pays for straying, summed over both coordinates: nothing up to 0.9, rising linearly
/// to 1 at 1 and exponentially from there, up to 10.
HARL_PORTABLE inline double straying_cost(const Body& body) {
  const auto cost = [](double reach) {
    return reach < 1 ? std::max(0.0, 10 * (reach - 0.9))
                     : std::min(std::exp(2 * (reach - 1)), 10.0);
  };
  return cost(std::abs(body.position.x)) + cost(std::abs(body.position.y));
}

/// The velocity of the prey in each place that can hold one, which in the compact layout is all.
HARL_PORTABLE inline void add_prey_velocities(const Scene& world, Sightings others,
                                              const Sight& sight, ObservationWriter& out) {
  for (const Sighting& place : others) {
    const Agent& other = world.agents[place.index];
    if (other.adversary && !sight.compact) continue;
    out.add(place.seen && !other.adversary ? other.body.velocity : Point{});
  }
}

}  // namespace harl::mpe
