// Gymnasium's Walker2d: two planar legs walk forward, until the torso sinks, soars or tilts.
// In v2 the right foot has less friction than the left.
#include <cmath>

#include "envs/mujoco/body.hpp"

namespace harl::mujoco {
namespace {

bool healthy(std::span<const double> positions, std::span<const double> /*velocities*/) {
  return positions[1] > 0.8 && positions[1] < 2 && std::abs(positions[2]) < 1;
}

const BodyRegistration registration({
    .name = "Walker2d",
    .model_file = "walker2d.xml",
    .v5_model_file = "walker2d_v5.xml",
    .shape = {.positions = 9, .velocities = 9, .links = 8},
    .frame_skip = 4,
    .reset_noise = 0.005,
    .healthy_reward = 1,
    .control_cost = 0.001,
    .healthy = healthy,
    .speed_limit = 10,
    .joints = {{"thigh", 0},
               {"leg", 1},
               {"foot", 2},
               {"thigh_left", 3},
               {"leg_left", 4},
               {"foot_left", 5}},
    .neighbours = {{0, 1}, {1, 2}, {0, 3}, {3, 4}, {4, 5}},
    .partitions = {{"2x3", {{2, 1, 0}, {5, 4, 3}}}, even_partition(3, 2), even_partition(6, 1)},
});

}  // namespace
}  // namespace harl::mujoco
