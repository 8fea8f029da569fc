#include "envs/mujoco/drawing.hpp"

#include "envs/frame.hpp"

namespace harl::mujoco {

void draw_robot(const Robot& robot, const std::vector<std::vector<int>>& motors, Frame& frame) {
  const Simulation& simulation = robot.simulation();
  const mjModel& model = simulation.model();
  std::vector<Frame::Colour> colours(model.nbody);
  colours[1] = Frame::rgb(0x566074);
  for (int agent = 0; agent < std::ssize(motors); ++agent) {
    for (const int motor : motors[agent]) {
      colours[model.jnt_bodyid[model.actuator_trnid[2 * motor]]] = Frame::palette(agent);
    }
  }
  // A limb without a motor goes with the one that carries it, which comes before it.
  for (mjtSize link = 2; link < model.nbody; ++link) {
    if (colours[link].opacity == 0) colours[link] = colours[model.body_parentid[link]];
  }
  const std::span<const double> positions = simulation[Field::kPositions];
  frame.pose = {simulation.shared_model(), {positions.begin(), positions.end()}, colours};
  frame.step_seconds = robot.step_seconds();
  frame.view = {{0, 0}, {16, 10}};
}

}  // namespace harl::mujoco
