#include "envs/frame.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "harl/core/util/text.hpp"

namespace harl {
namespace {

bool is_finite(Frame::Point point) { return std::isfinite(point.x) && std::isfinite(point.y); }

}  // namespace

Frame::Shape& Frame::Shape::outlined(Colour ink, double width) {
  outline = ink;
  outline_width = width;
  return *this;
}

Frame::Colour Frame::palette(int index) {
  constexpr std::array<uint32_t, 10> kCodes = {0x3B7DDD, 0xF28E2B, 0x2FA66A, 0xE15759, 0x9467BD,
                                               0x22B5C4, 0xE377C2, 0xD9B514, 0x9C755F, 0x6B7A90};
  return rgb(kCodes[static_cast<size_t>(index) % kCodes.size()]);
}

Frame::Shape& Frame::circle(Point centre, double radius, Colour colour) {
  return shapes.emplace_back(Shape{Shape::Kind::kCircle, {centre}, radius, colour});
}

Frame::Shape& Frame::rectangle(Point corner, Point opposite, Colour colour) {
  return polygon({corner, {opposite.x, corner.y}, opposite, {corner.x, opposite.y}}, colour);
}

Frame::Shape& Frame::polygon(std::vector<Point> corners, Colour colour) {
  return shapes.emplace_back(Shape{Shape::Kind::kPolygon, std::move(corners), 0, colour});
}

Frame::Shape& Frame::line(std::vector<Point> points, double width, Colour colour) {
  return shapes.emplace_back(Shape{Shape::Kind::kLine, std::move(points), width, colour});
}

Frame::Shape& Frame::label(Point centre, double size, std::string words, Colour colour) {
  Shape& shape = shapes.emplace_back(Shape{Shape::Kind::kLabel, {centre}, size, colour});
  shape.words = std::move(words);
  return shape;
}

void Frame::grid(Area area, double side) {
  const auto [low, high] = area;
  for (int column = 0; column <= std::lround((high.x - low.x) / side); ++column) {
    line({{low.x + column * side, low.y}, {low.x + column * side, high.y}}, side / 60, kMist);
  }
  for (int row = 0; row <= std::lround((high.y - low.y) / side); ++row) {
    line({{low.x, low.y + row * side}, {high.x, low.y + row * side}}, side / 60, kMist);
  }
}

std::optional<std::string> Frame::fault() const {
  const bool timed = step_seconds >= 1e-6 && step_seconds <= 60;
  if (!timed) return text("step_seconds is {}; it must be from 1e-6 to 60", step_seconds);
  if (!is_finite(view.low) || !is_finite(view.high) || view.low.x >= view.high.x ||
      view.low.y >= view.high.y) {
    return text("the view from ({}, {}) to ({}, {}) is not an area", view.low.x, view.low.y,
                view.high.x, view.high.y);
  }
  for (size_t index = 0; index < shapes.size(); ++index) {
    const Shape& shape = shapes[index];
    if (shape.points.empty() || !std::ranges::all_of(shape.points, is_finite) ||
        !std::isfinite(shape.size) || shape.size < 0) {
      return text("shape {} needs finite points, and a finite size of at least 0", index);
    }
  }
  if (picture && (std::min(picture->width, picture->height) < 1 ||
                  std::ssize(picture->pixels) != int64_t{3} * picture->width * picture->height)) {
    return text("a picture of {} x {} pixels has {} bytes", picture->width, picture->height,
                picture->pixels.size());
  }
  if (pose && !pose->model) return "a pose has no model";
  return std::nullopt;
}

}  // namespace harl
