// Gymnasium's Ant: four legs walk forward, until the torso is too low or too high. The model lists
// the motors of the fourth leg first.
#include "envs/mujoco/body.hpp"

namespace harl::mujoco {
namespace {

bool healthy(std::span<const double> positions, std::span<const double> /*velocities*/) {
  return positions[2] >= 0.2 && positions[2] <= 1;
}

const BodyRegistration registration({
    .name = "Ant",
    .model_file = "ant.xml",
    .shape = {.positions = 15, .velocities = 14, .links = 14},
    .frame_skip = 5,
    .reset_noise = 0.1,
    .normal_velocity_noise = true,
    .goal = Goal::kTorsoSpeed,
    .healthy_reward = 1,
    .control_cost = 0.5,
    .contact_cost = 5e-4,
    .healthy = healthy,
    .senses = Senses::kContacts,
    .hidden_positions = 2,
    .force_limit = 1,
    // Link 1 is the torso, and each leg has the next three.
    .joints = {{"hip1", 2, {1, 2}},
               {"ankle1", 3, {2, 3, 4}},
               {"hip2", 4, {1, 5}},
               {"ankle2", 5, {5, 6, 7}},
               {"hip3", 6, {1, 8}},
               {"ankle3", 7, {8, 9, 10}},
               {"hip4", 0, {1, 11}},
               {"ankle4", 1, {11, 12, 13}}},
    .neighbours = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2, 4, 6}},
    .partitions = {even_partition(2, 4),
                   {"2x4d", {{0, 1, 6, 7}, {2, 3, 4, 5}}},
                   even_partition(4, 2),
                   even_partition(8, 1)},
});

}  // namespace
}  // namespace harl::mujoco
