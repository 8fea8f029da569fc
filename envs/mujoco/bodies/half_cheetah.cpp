// Gymnasium's HalfCheetah: a planar body on two legs runs forward. It cannot fall.
#include "envs/mujoco/body.hpp"

namespace harl::mujoco {
namespace {

const BodyRegistration registration({
    .name = "HalfCheetah",
    .model_file = "half_cheetah.xml",
    .shape = {.positions = 9, .velocities = 9, .links = 8},
    .frame_skip = 5,
    .reset_noise = 0.1,
    .normal_velocity_noise = true,
    .control_cost = 0.1,
    .joints =
        {{"bthigh", 0}, {"bshin", 1}, {"bfoot", 2}, {"fthigh", 3}, {"fshin", 4}, {"ffoot", 5}},
    .neighbours = {{0, 1}, {1, 2}, {0, 3}, {3, 4}, {4, 5}},
    .partitions = {even_partition(2, 3), even_partition(3, 2), even_partition(6, 1)},
});

}  // namespace
}  // namespace harl::mujoco
