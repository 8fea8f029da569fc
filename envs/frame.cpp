#include "envs/frame.hpp"

#include <array>
#include <utility>

namespace harl {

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

}  // namespace harl
