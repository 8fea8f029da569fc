// Gymnasium's Humanoid, which walks forward until its torso is too low or too high, and
// HumanoidStandup, which starts on its back and is paid for its torso's height.
#include "envs/mujoco/body.hpp"

namespace harl::mujoco {
namespace {

bool healthy(std::span<const double> positions, std::span<const double> /*velocities*/) {
  return positions[2] > 1 && positions[2] < 2;
}

Body humanoid() {
  return {
      .name = "Humanoid",
      .model_file = "humanoid.xml",
      .shape = {.positions = 24, .velocities = 23, .links = 14},
      .frame_skip = 5,
      .reset_noise = 0.01,
      .goal = Goal::kCentreSpeed,
      .goal_weight = 1.25,
      .healthy_reward = 5,
      .control_cost = 0.1,
      .contact_cost = 5e-7,
      .healthy = healthy,
      .senses = Senses::kDynamics,
      .hidden_positions = 2,
      // The model has abdomen_z's position before abdomen_y's. Gymnasium-Robotics reads them in
      // the motors' order, so each of the two is observed under the other's name.
      // Links: 1 to 3 the trunk, 4 to 6 and 7 to 9 the legs, 10 to 11 and 12 to 13 the arms.
      .joints = {{"abdomen_y", 0, {1, 2, 3}},
                 {"abdomen_z", 1, {1, 2, 3}},
                 {"abdomen_x", 2, {3, 4, 7}},
                 {"right_hip_x", 3, {4, 5}},
                 {"right_hip_z", 4, {4, 5}},
                 {"right_hip_y", 5, {4, 5}},
                 {"right_knee", 6, {5, 6}},
                 {"left_hip_x", 7, {7, 8}},
                 {"left_hip_z", 8, {7, 8}},
                 {"left_hip_y", 9, {7, 8}},
                 {"left_knee", 10, {8, 9}},
                 {"right_shoulder1", 11, {1, 10, 11}},
                 {"right_shoulder2", 12, {1, 10, 11}},
                 {"right_elbow", 13, {11}},
                 {"left_shoulder1", 14, {1, 12, 13}},
                 {"left_shoulder2", 15, {1, 12, 13}},
                 {"left_elbow", 16, {13}}},
      // Each limb, then the abdomen with each limb's hip or shoulder.
      .neighbours = {{3, 4, 5, 6},
                     {7, 8, 9, 10},
                     {11, 12, 13},
                     {14, 15, 16},
                     {0, 1, 2, 3, 4, 5},
                     {0, 1, 2, 7, 8, 9},
                     {0, 1, 2, 11, 12},
                     {0, 1, 2, 14, 15}},
      .partitions = {{"9|8", {{2, 0, 1, 11, 12, 13, 14, 15, 16}, {3, 5, 4, 6, 7, 9, 8, 10}}},
                     even_partition(17, 1)},
  };
}

Body humanoid_standup() {
  Body body = humanoid();
  body.name = "HumanoidStandup";
  body.model_file = "humanoidstandup.xml";
  body.goal = Goal::kHeight;
  body.goal_weight = 1;
  body.healthy_reward = 1;
  body.healthy = nullptr;
  return body;
}

const BodyRegistration walking(humanoid());
const BodyRegistration standing(humanoid_standup());

}  // namespace
}  // namespace harl::mujoco
