#include "envs/mpe/chase.hpp"

#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

const Option<std::optional<int>> kAdversaries(
    options, "num_adversaries", std::nullopt,
    "The number of chasers: by default 3 in tag, and 4 with their leader in world_comm.",
    between(1, kMostBodies));
const Option<std::optional<int>> kPrey(
    options, "num_good", std::nullopt,
    "The number of prey: by default 1 in tag and 2 in world_comm.", between(1, kMostBodies));
const Option<std::optional<int>> kObstacles(
    options, "num_obstacles", std::nullopt,
    "The number of obstacles: by default 2 in tag and 1 in world_comm.", between(0, kMostBodies));

}  // namespace

Chase Chase::configured(const Config& config) const {
  return {config[kAdversaries].value_or(adversary_count), config[kPrey].value_or(prey_count),
          config[kObstacles].value_or(obstacle_count)};
}

World Chase::make_world(double prey_radius, double prey_pace) const {
  World world{.landmarks = std::vector(obstacle_count, Body{.radius = 0.2, .collides = true}),
              .landmark_extent = 0.9};
  add_agents(world, adversary_count,
             {.role = "adversary",
              .body = {.radius = 0.075, .collides = true, .movable = true},
              .adversary = true,
              .acceleration = 3,
              .speed_limit = 1});
  add_agents(world, prey_count,
             {.role = "agent",
              .body = {.radius = prey_radius, .collides = true, .movable = true},
              .acceleration = 4 * prey_pace,
              .speed_limit = 1.3 * prey_pace});
  return world;
}

}  // namespace harl::mpe
