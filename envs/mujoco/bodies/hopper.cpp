// Gymnasium's Hopper: one planar leg hops forward, until it sinks, tilts or moves wildly.
#include <algorithm>
#include <cmath>

#include "envs/mujoco/body.hpp"

namespace harl::mujoco {
namespace {

bool healthy(std::span<const double> positions, std::span<const double> velocities) {
  const auto moderate = [](double value) { return std::abs(value) < 100; };
  return positions[1] > 0.7 && std::abs(positions[2]) < 0.2 &&
         std::ranges::all_of(positions.subspan(2), moderate) &&
         std::ranges::all_of(velocities, moderate);
}

const BodyRegistration registration({
    .name = "Hopper",
    .model_file = "hopper.xml",
    .shape = {.positions = 6, .velocities = 6, .links = 5},
    .frame_skip = 4,
    .reset_noise = 0.005,
    .healthy_reward = 1,
    .control_cost = 0.001,
    .healthy = healthy,
    .speed_limit = 10,
    .partial_speed_limit = 10,
    .joints = {{"thigh", 0}, {"leg", 1}, {"foot", 2}},
    .neighbours = {{0, 1}, {1, 2}},
    .partitions = {even_partition(3, 1)},
});

}  // namespace
}  // namespace harl::mujoco
