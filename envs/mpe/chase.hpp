// What tag and world_comm share: slow, large adversaries chase fast, small prey among obstacles.
#pragma once

#include <span>

#include "envs/mpe/observation.hpp"
#include "envs/mpe/world.hpp"
#include "harl/core/config.hpp"

namespace harl::mpe {

/// The numbers of bodies. Adversaries come first among the agents, and obstacles among the
/// landmarks.
struct Chase {
  /// These numbers, with those that the config gives in their place.
  Chase configured(const Config& config) const;

  /// `prey_pace` scales the prey's acceleration and speed limit.
  World make_world(double prey_radius, double prey_pace = 1) const;

  std::span<const Agent> adversaries(const World& world) const {
    return std::span(world.agents).first(adversary_count);
  }
  std::span<const Agent> prey(const World& world) const {
    return std::span(world.agents).last(prey_count);
  }
  /// The pairs of an adversary and a prey that touch.
  int catches(const World& world) const;

  int adversary_count;
  int prey_count;
  int obstacle_count;
};

/// What a prey pays for straying, summed over both coordinates: nothing up to 0.9, rising linearly
/// to 1 at 1 and exponentially from there, up to 10.
double straying_cost(const Body& body);

/// The velocity of the prey in each place that can hold one, which in the compact layout is all.
void add_prey_velocities(const World& world, Sightings others, const Sight& sight,
                         ObservationWriter& out);

}  // namespace harl::mpe
