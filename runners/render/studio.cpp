#include "runners/render/studio.hpp"

#include <algorithm>
#include <cmath>

namespace harl::render {
namespace {

constexpr int kTallest = 4096;

}  // namespace

Frame frame_of(Environment& environment) {
  Frame frame;
  environment.draw(frame);
  if (const auto fault = frame.fault()) {
    throw RunError(
        text("cannot draw a frame of {}: {}", in_quotes(environment.spec().name), *fault));
  }
  return frame;
}

Frame first_frame_of(Environment& environment) {
  Frame frame = frame_of(environment);
  if (!frame.empty()) return frame;
  throw ConfigError(text("the environment {} draws nothing, so it cannot be rendered; it needs {}",
                         in_quotes(environment.spec().name),
                         environment.is_remote()
                             ? R"(a render() that returns a picture in the render_mode "rgb_array")"
                             : "to override Environment::draw"));
}

Size size_for(const Frame& first, int width, std::optional<int> chosen_height) {
  if (chosen_height) return {width, *chosen_height};
  const auto [low, high] = first.view;
  const double tallness = first.picture ? 1.0 * first.picture->height / first.picture->width
                                        : (high.y - low.y) / (high.x - low.x);
  const double height = width * tallness + bar_height({width, kTallest});
  return {width, 2 * static_cast<int>(std::round(std::clamp<double>(height, 64, kTallest) / 2))};
}

std::string_view Studio::develop(const Frame& frame, const Caption& caption) {
  if (!frame.pose) return painter_->paint(frame, caption);
  if (frame.pose->model != model_) {
    camera_.reset();  // Only one can be current.
    camera_ = make_robot_camera(*frame.pose, {size_.width, size_.height - bar_height(size_)});
    model_ = frame.pose->model;
  }
  Frame shot = frame;
  shot.picture = camera_->shoot(*frame.pose);
  return painter_->paint(shot, caption);
}

}  // namespace harl::render
