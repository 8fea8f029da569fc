// From an environment to the pixels of one picture.
#pragma once

#include <memory>
#include <optional>

#include "envs/environment.hpp"
#include "runners/render/robot_camera.hpp"

namespace harl::render {

/// One that cannot be drawn is a RunError.
Frame frame_of(Environment& environment);
/// The same, and an empty one is a ConfigError.
Frame first_frame_of(Environment& environment);

/// Without a chosen height, in the frame's own proportions.
Size size_for(const Frame& first, int width, std::optional<int> chosen_height);

/// Turns frames of any kind into pixels.
class Studio {
 public:
  explicit Studio(Size size) : size_(size), painter_(make_painter(size)) {}

  Size size() const { return size_; }
  /// As `Painter::paint`.
  std::string_view develop(const Frame& frame, const Caption& caption);

 private:
  Size size_;
  std::unique_ptr<Painter> painter_;
  std::shared_ptr<const mjModel_> model_;
  std::unique_ptr<RobotCamera> camera_;
};

}  // namespace harl::render
