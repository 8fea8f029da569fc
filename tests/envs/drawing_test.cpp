#include <algorithm>
#include <cmath>

#include "envs/frame.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

using Kind = Frame::Shape::Kind;

Frame frame_of(Stepper& game) {
  Frame frame;
  game.environment().draw(frame);
  return frame;
}

bool same_colour(Frame::Colour a, Frame::Colour b) {
  return a.red == b.red && a.green == b.green && a.blue == b.blue;
}

TEST_CASE("every task draws, with the same kinds of shapes before and after a step") {
  for (const EnvironmentFamily& family : Registry<EnvironmentFamily>::entries()) {
    for (const std::string& task : family.tasks()) {
      CAPTURE(task);
      Stepper game(family.name, task);
      game.reset();
      const Frame before = frame_of(game);
      std::vector<std::vector<float>> actions;
      for (const AgentSpec& agent : game.spec().agents)
        actions.emplace_back(agent.action.action_width());
      game.step(actions);
      CHECK(!before.empty());
      CHECK(std::ranges::equal(before.shapes, frame_of(game).shapes, {}, &Frame::Shape::kind,
                               &Frame::Shape::kind));
    }
  }
}

TEST_CASE("a listener is drawn where it is, in its goal's colour, and the word that was said") {
  Stepper game("pettingzoo_mpe",
               R"({"scenario": "simple_speaker_listener_v4", "continuous_actions": false})");
  game.reset();
  game.step({{2}, {0}});
  const Frame frame = frame_of(game);
  const std::vector<float> colour = game.observation(0);
  const int goal = std::ranges::max_element(colour) - colour.begin();
  const Frame::Shape& listener = std::ranges::find_if(frame.shapes, &Frame::Shape::trails)[1];
  CHECK(same_colour(listener.colour, Frame::palette(goal)));

  const Frame::Shape& landmark =
      *std::ranges::find_if(frame.shapes, [&](const Frame::Shape& shape) {
        return shape.kind == Kind::kCircle && same_colour(shape.colour, Frame::palette(goal));
      });
  const double distance = std::hypot(landmark.points[0].x - listener.points[0].x,
                                     landmark.points[0].y - listener.points[0].y);
  CHECK(-distance * distance == doctest::Approx(game.rewards[0]));

  std::string lit;
  for (const Frame::Shape& shape : frame.shapes) {
    if (same_colour(shape.colour, Frame::kWhite)) lit += shape.words;
  }
  CHECK(lit == "C");
}

TEST_CASE("a battle shows a shot for each hit") {
  Stepper game("smax", R"({"map_name": "3m"})");
  game.reset();
  CHECK(frame_of(game).shots.empty());
  game.set("x", std::vector<float>{14, 14, 14, 17, 17, 17});
  game.set("y", std::vector<float>{14, 16, 18, 14, 16, 18});
  game.step({{5}, {4}, {7}});  // The middle marine holds its fire.
  const auto allied = [](const Frame::Shot& shot) {
    return same_colour(shot.colour, Frame::palette(0));
  };
  std::vector<Frame::Shot> shots = frame_of(game).shots;
  REQUIRE(std::ranges::count_if(shots, allied) == 2);
  CHECK(game.rewards[0] == doctest::Approx(2 * 9.0 / 45 / 3));
  CHECK(shots[1].from.y == 18);
  CHECK(shots[1].to.x > shots[1].from.x);

  game.step({{4}, {4}, {4}});
  shots = frame_of(game).shots;
  CHECK(std::ranges::count_if(shots, allied) == 0);
}

#ifdef HARL_HAS_MUJOCO
TEST_CASE("a robot's limbs have the colours of their agents") {
  Stepper game("mamujoco", R"({"scenario": "HalfCheetah-v5", "agent_conf": "2x3"})");
  game.reset();
  const Frame frame = frame_of(game);
  CHECK(frame.step_seconds == doctest::Approx(0.05));
  // The world and the torso, then the back leg and the front leg.
  REQUIRE(frame.pose->body_colours.size() == 8);
  for (int body = 2; body < 8; ++body) {
    CHECK(same_colour(frame.pose->body_colours[body], Frame::palette(body < 5 ? 0 : 1)));
  }
}
#endif

}  // namespace
}  // namespace harl::testing
