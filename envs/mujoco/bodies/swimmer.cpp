// Gymnasium's Swimmer: a chain of three links swims forward. In Gymnasium-Robotics the first
// joint's agent sees the velocity along x, and the second's the velocity along y.
#include "envs/mujoco/body.hpp"

namespace harl::mujoco {
namespace {

const BodyRegistration registration({
    .name = "Swimmer",
    .model_file = "swimmer.xml",
    .shape = {.positions = 5, .velocities = 5, .links = 4},
    .frame_skip = 4,
    .reset_noise = 0.1,
    .control_cost = 0.0001,
    .hidden_positions = 2,
    .private_velocities = 2,
    .joints = {{.name = "rot2", .motor = 0, .root_velocity = 0},
               {.name = "rot3", .motor = 1, .root_velocity = 1}},
    .neighbours = {{0, 1}},
    .partitions = {even_partition(2, 1)},
});

}  // namespace
}  // namespace harl::mujoco
