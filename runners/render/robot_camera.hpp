#pragma once

#include <memory>

#include "envs/frame.hpp"
#include "runners/render/painter.hpp"

namespace harl::render {

/// Draws the poses of one MuJoCo model off screen, with MuJoCo's own renderer. It follows the
/// robot over an endless floor. Only the thread that made it may use it.
class RobotCamera {
 public:
  virtual ~RobotCamera() = default;

  virtual Frame::Picture shoot(const Frame::Pose& pose) = 0;
};

/// For the model of `pose`. Without OpenGL this is a ConfigError.
std::unique_ptr<RobotCamera> make_robot_camera(const Frame::Pose& pose, Size size);

}  // namespace harl::render
