#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"

namespace harl::testing {
namespace {

constexpr std::array kScenarios = {"CartPole-v1", "Pendulum-v1"};

Stepper make_game(const std::string& scenario) {
  return {"gym", Json{{"scenario", scenario}}.dump()};
}

Json recording_of(const std::string& scenario) {
  return read_json(data_path("gym") / (scenario + ".json"));
}

/// A balanced pole magnifies rounding errors, so every step starts from the recorded state.
double replay(Stepper& game, const Json& fields, const Json& episode) {
  const auto place = [&](const Json& state) {
    for (size_t i = 0; i < fields.size(); ++i) game.set(fields[i], state[i].get<double>());
  };
  game.reset();
  place(episode["start"]);
  double error = largest_difference(game.observation(0), episode["obs"]);
  for (const Json& step : episode["steps"]) {
    game.step({{step[0].get<float>()}});
    error = std::max({error, std::abs(game.rewards[0] - step[1].get<double>()),
                      largest_difference(game.observation(0), step[4])});
    CHECK(game.terminated[0] == step[2].get<bool>());
    CHECK(game.truncated[0] == step[3].get<bool>());
    place(step[5]);
  }
  return error;
}

TEST_CASE("CartPole and Pendulum match Gymnasium step by step") {
  for (const std::string scenario : kScenarios) {
    CAPTURE(scenario);
    const Json recording = recording_of(scenario);
    Stepper game = make_game(scenario);
    CHECK(game.spec().name == scenario);
    CHECK(game.spec().agent_names() == std::vector<std::string>{"agent_0"});
    double error = 0;
    for (const Json& episode : recording["episodes"]) {
      error = std::max(error, replay(game, recording["fields"], episode));
    }
    CHECK(error < 1e-5);
  }
}

TEST_CASE("CartPole and Pendulum have Gymnasium's spaces") {
  for (const std::string scenario : kScenarios) {
    const Json highs = recording_of(scenario)["obs_high"];
    const Space space = make_game(scenario).spec().agents[0].observation;
    REQUIRE(space.value_count() == highs.size());
    for (size_t i = 0; i < highs.size(); ++i) {
      CHECK(space.low()[i] == -space.high()[i]);
      CHECK((highs[i].is_null() ? std::isinf(space.high()[i])
                                : space.high()[i] == doctest::Approx(highs[i].get<double>())));
    }
  }
  CHECK(make_game("CartPole-v1").spec().agents[0].action.describe() == "Discrete(2)");
  const Space torque = make_game("Pendulum-v1").spec().agents[0].action;
  CHECK(torque.low() == std::vector<float>{-2});
  CHECK(torque.high() == std::vector<float>{2});
}

TEST_CASE("CartPole and Pendulum start from Gymnasium's distributions") {
  constexpr int kResets = 5000;
  for (const std::string scenario : kScenarios) {
    CAPTURE(scenario);
    const Json deciles = recording_of(scenario)["reset_deciles"];
    Stepper game = make_game(scenario);
    std::vector<std::vector<float>> starts(kResets);
    for (std::vector<float>& start : starts) {
      game.reset();
      start = game.observation(0);
    }
    for (size_t i = 0; i < deciles.size(); ++i) {
      for (int tenths = 0; tenths <= 10; ++tenths) {
        const float decile = deciles[i][tenths];
        const double below =
            std::ranges::count_if(starts, [&](const auto& start) { return start[i] < decile; });
        // Nearly four standard errors of the two samples' difference, at the median.
        CHECK(std::abs(below / kResets - tenths / 10.0) < 0.03);
      }
    }
  }
}

TEST_CASE("a restored CartPole or Pendulum goes on exactly, to the same time limit") {
  for (const std::string scenario : kScenarios) {
    Stepper game = make_game(scenario);
    for (int step = 0; step < 3; ++step) game.step({{1}});
    Stepper copy = make_game(scenario);
    copy.environment().serialize(Archive::restoring_from(game.saved()));
    while (!game.terminated[0] && !game.truncated[0]) {
      game.step({{0}});
      copy.step({{0}});
      REQUIRE(copy.observation(0) == game.observation(0));
      REQUIRE(copy.rewards == game.rewards);
      REQUIRE(copy.truncated == game.truncated);
    }
  }
}

TEST_CASE("gym defaults to CartPole, and lists its scenarios for an unknown one") {
  CHECK(Stepper("gym", "{}").spec().name == "CartPole-v1");
  CHECK_FAILS(ConfigError, make_game("CartPole-v9"), "Pendulum-v1");
}

}  // namespace
}  // namespace harl::testing
