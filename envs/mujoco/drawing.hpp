#pragma once

#include <vector>

#include "envs/mujoco/robot.hpp"

namespace harl {
struct Frame;
}

namespace harl::mujoco {

/// The robot's pose, with each limb in the colour of the agent that drives it. `motors` lists each
/// agent's.
void draw_robot(const Robot& robot, const std::vector<std::vector<int>>& motors, Frame& frame);

}  // namespace harl::mujoco
