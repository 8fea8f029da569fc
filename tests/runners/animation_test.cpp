#include "runners/render/animation.hpp"

#include "tests/support/checks.hpp"

namespace harl::render {
namespace {

Frame dot_at(double x, double step_seconds = 0.1) {
  Frame frame;
  frame.step_seconds = step_seconds;
  frame.circle({x, 0}, 1, Frame::kInk);
  return frame;
}

/// Where the dot is in each frame of a clip at 20 frames a second, if it moves by 1 a step.
std::vector<double> places(int steps, double step_seconds, double speed) {
  std::vector<double> shown;
  Animation animation(20, speed, [&](const Frame& frame, const Score& score, int repeats) {
    shown.insert(shown.end(), repeats, frame.shapes[0].points[0].x);
    CHECK(std::abs(score.step - shown.back()) <= 0.5 + 1e-9);
  });
  for (int step = 0; step <= steps; ++step) animation.add(dot_at(step, step_seconds), {step});
  animation.finish();
  return shown;
}

TEST_CASE("a clip keeps the game's time, and rests on the first and the last frame") {
  struct Case {
    int steps;
    double step_seconds;
    double speed;
    int moving_frames;
  };
  for (const auto [steps, seconds, speed, moving] :
       {Case{25, 0.1, 1, 50}, Case{1000, 0.008, 1, 160}, Case{25, 0.1, 0.5, 100},
        Case{3, 0.002, 1, 0}}) {
    const std::vector<double> shown = places(steps, seconds, speed);
    REQUIRE(shown.size() == 6 + moving + 14);
    CHECK(shown[5] == 0);
    for (int frame = 1; frame <= moving; ++frame) {
      CHECK(shown[5 + frame] == doctest::Approx(frame * speed / 20 / seconds));
    }
    CHECK(shown[6 + moving] == steps);
  }
}

TEST_CASE("a shape that appears keeps its hue as it fades in") {
  Frame before;
  before.circle({0, 0}, 1, {});
  Frame after;
  after.circle({0, 0}, 3, {1, 0.5, 0, 1});
  const Frame::Shape shape = blend(before, after, 0.25).shapes[0];
  CHECK(shape.size == 1.5);
  CHECK(shape.colour.green == 0.5);
  CHECK(shape.colour.opacity == 0.25);
}

TEST_CASE("frames with other shapes change halfway") {
  Frame after = dot_at(1);
  after.label({0, 0}, 1, "won");
  CHECK(blend(dot_at(0), after, 0.4).shapes[0].points[0].x == 0);
  CHECK(blend(dot_at(0), after, 0.6).shapes[0].points[0].x == 1);
}

TEST_CASE("a shot flies during the step that it belongs to") {
  Frame after = dot_at(0);
  after.shots.push_back({{0, 0}, {8, 0}, 0.1, Frame::kInk});
  CHECK(blend(dot_at(0), after, 0.25).shapes.back().points[1].x == 2);
  CHECK(blend(after, dot_at(0), 0.25).shapes.size() == 1);
}

}  // namespace
}  // namespace harl::render
