#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "envs/frame.hpp"

namespace harl::render {

struct Size {
  int width = 0;
  int height = 0;
};

/// What the bar above the scene says.
struct Caption {
  std::string title;
  int step = 0;
  double total_reward = 0;
};

/// Draws frames with Cairo, each below a bar with its caption.
class Painter {
 public:
  virtual ~Painter() = default;

  /// The pixels, row by row, each a 32-bit 0xRRGGBB. They last until the next call. A pose is left
  /// to `RobotCamera`, whose picture goes in the frame.
  virtual std::string_view paint(const Frame& frame, const Caption& caption) = 0;
};

/// The rows that the bar takes in a clip of this size.
int bar_height(Size size);

/// In a build without Cairo this is a ConfigError.
std::unique_ptr<Painter> make_painter(Size size);

}  // namespace harl::render
