#include "runners/render/animation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace harl::render {
namespace {

using Point = Frame::Point;
using Colour = Frame::Colour;
using Shape = Frame::Shape;

constexpr double kFirstRestSeconds = 0.3;
constexpr double kLastRestSeconds = 0.7;
constexpr double kTrailSeconds = 1;
constexpr double kViewLagSeconds = 0.25;

Point mix(Point a, Point b, double share) {
  return {std::lerp(a.x, b.x, share), std::lerp(a.y, b.y, share)};
}

Frame::Area mix(const Frame::Area& a, const Frame::Area& b, double share) {
  return {mix(a.low, b.low, share), mix(a.high, b.high, share)};
}

Frame::Area around(const Frame::Area& a, const Frame::Area& b) {
  return {{std::min(a.low.x, b.low.x), std::min(a.low.y, b.low.y)},
          {std::max(a.high.x, b.high.x), std::max(a.high.y, b.high.y)}};
}

/// A clear colour has no hue to give.
Colour mix(Colour a, Colour b, double share) {
  const double opacity = std::lerp(a.opacity, b.opacity, share);
  const double hue = opacity > 0 ? share * b.opacity / opacity : share;
  return {std::lerp(a.red, b.red, hue), std::lerp(a.green, b.green, hue),
          std::lerp(a.blue, b.blue, hue), opacity};
}

bool are_alike(const Shape& a, const Shape& b) {
  return a.kind == b.kind && a.points.size() == b.points.size();
}

void blend_shape(const Shape& a, const Shape& b, double phase, Shape& shape) {
  for (size_t point = 0; point < shape.points.size(); ++point) {
    shape.points[point] = mix(a.points[point], b.points[point], phase);
  }
  shape.size = std::lerp(a.size, b.size, phase);
  shape.colour = mix(a.colour, b.colour, phase);
  shape.outline = mix(a.outline, b.outline, phase);
  shape.outline_width = std::lerp(a.outline_width, b.outline_width, phase);
}

/// A band along a path, which widens from nothing to `radius` on each side.
std::vector<Point> taper(const std::deque<Point>& path, double radius) {
  std::deque<Point> band = {path.front()};
  for (size_t index = 1; index < path.size(); ++index) {
    const Point here = path[index];
    const Point before = path[index - 1];
    const Point after = path[std::min(index + 1, path.size() - 1)];
    const double length = std::hypot(after.x - before.x, after.y - before.y);
    if (length <= radius / 20) continue;
    const double scale = radius * index / (path.size() - 1) / length;
    const Point side = {(before.y - after.y) * scale, (after.x - before.x) * scale};
    band.push_back({here.x + side.x, here.y + side.y});
    band.push_front({here.x - side.x, here.y - side.y});
  }
  return {band.begin(), band.end()};
}

}  // namespace

Frame blend(const Frame& before, const Frame& after, double phase) {
  Frame frame = phase < 0.5 ? before : after;
  frame.view = mix(before.view, after.view, phase);
  if (std::ranges::equal(before.shapes, after.shapes, are_alike)) {
    for (size_t index = 0; index < frame.shapes.size(); ++index) {
      blend_shape(before.shapes[index], after.shapes[index], phase, frame.shapes[index]);
    }
  }
  if (before.pose && after.pose && before.pose->positions.size() == after.pose->positions.size()) {
    std::ranges::transform(before.pose->positions, after.pose->positions,
                           frame.pose->positions.begin(),
                           [&](double a, double b) { return std::lerp(a, b, phase); });
  }
  frame.shots.clear();
  for (const Frame::Shot& shot : after.shots) {
    frame.line({shot.from, shot.to}, shot.width / 4, shot.colour.faded(0.3));
    frame.line(
        {mix(shot.from, shot.to, std::max(phase - 0.2, 0.0)), mix(shot.from, shot.to, phase)},
        shot.width, shot.colour);
  }
  return frame;
}

Animation::Animation(int fps, double speed, Screen screen)
    : fps_(fps), speed_(speed), screen_(std::move(screen)) {}

void Animation::add(Frame frame, Score score) {
  if (last_) {
    const double start = time_;
    time_ += frame.step_seconds * fps_ / speed_;
    for (; next_ <= time_ + 1e-6; ++next_) {  // The margin is for the rounding of the sum.
      const double phase = std::min((next_ - start) / (time_ - start), 1.0);
      show(blend(*last_, frame, phase), phase < 0.5 ? last_score_ : score);
    }
  } else {
    show(frame, score, kFirstRestSeconds);
  }
  last_ = std::move(frame);
  last_score_ = score;
}

void Animation::finish() { show(last_.value(), last_score_, kLastRestSeconds); }

void Animation::show(Frame frame, const Score& score, double rest_seconds) {
  const double caught_up = 1 - std::exp(-speed_ / (fps_ * kViewLagSeconds));
  view_ = frame.view = around(frame.view, mix(view_.value_or(frame.view), frame.view, caught_up));
  add_trails(frame);
  screen_(frame, score, std::max<int>(1, std::lround(rest_seconds * fps_)));
}

void Animation::add_trails(Frame& frame) {
  std::vector<Shape> trails;
  for (size_t index = 0; index < frame.shapes.size(); ++index) {
    const Shape& shape = frame.shapes[index];
    if (!shape.trails) continue;
    std::deque<Point>& path = paths_[index];
    path.push_back(shape.points[0]);
    if (path.size() > 1 + kTrailSeconds * fps_ / speed_) path.pop_front();
    trails.push_back(
        {Shape::Kind::kPolygon, taper(path, 0.4 * shape.size), 0, shape.colour.faded(0.3)});
  }
  frame.shapes.insert(std::ranges::find_if(frame.shapes, &Shape::trails), trails.begin(),
                      trails.end());
}

}  // namespace harl::render
