#ifdef HARL_HAS_MUJOCO

#include <set>

#include <nlohmann/json.hpp>

#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"

namespace harl::testing {
namespace {

const std::vector<Json>& recorded_tasks() {
  static const std::vector<Json> tasks = [] {
    std::vector<Json> all;
    for (const auto& file : std::filesystem::directory_iterator(data_path("mujoco"))) {
      for (Json& task : read_json(file.path())) all.push_back(std::move(task));
    }
    return all;
  }();
  return tasks;
}

/// The largest error once the recorded values are floats too. Contact forces reach thousands, where
/// floats are more than 1e-4 apart, so a value may be the next float instead.
double error_of(const std::vector<float>& values, const Json& recorded) {
  std::vector<float> expected = recorded;
  for (size_t i = 0; i < std::min(values.size(), expected.size()); ++i) {
    if (std::abs(expected[i]) > 1024) expected[i] = std::nextafter(expected[i], values[i]);
  }
  return largest_difference(values, expected);
}

double replay(Stepper& game, const Json& step) {
  game.reset();
  game.set("steps", step["steps"].get<int>());
  for (const auto& [field, values] : step["before"].items()) {
    game.set(field, values.get<std::vector<double>>());
  }
  game.step(step["actions"]);

  const size_t agents = step["obs"].size();
  CHECK(game.terminated == std::vector<uint8_t>(agents, step["terminated"].get<bool>()));
  CHECK(game.truncated == std::vector<uint8_t>(agents, step["truncated"].get<bool>()));
  double error = error_of(game.rewards, std::vector<double>(agents, step["reward"]));
  for (size_t agent = 0; agent < agents; ++agent) {
    error = std::max(error, error_of(game.observation(agent), step["obs"][agent]));
  }
  if (!step["state"].is_null()) {
    std::vector<float> state(game.spec().state.value().value_count());
    game.environment().observe_state(0, {state, {}});
    error = std::max(error, error_of(state, step["state"]));
  }
  return error;
}

TEST_CASE("MuJoCo tasks match their originals, one step from each recorded state") {
  for (const Json& task : recorded_tasks()) {
    Stepper game(task["family"], task["env_args"].dump());
    CAPTURE(game.spec().name);
    REQUIRE(game.spec().agents.size() == task["action_bounds"].size());
    for (int agent = 0; agent < game.spec().agent_count(); ++agent) {
      const Space& action = game.spec().agents[agent].action;
      std::vector<float> bounds = task["action_bounds"][agent];
      CHECK(action.high() == bounds);
      for (float& bound : bounds) bound = -bound;
      CHECK(action.low() == bounds);
    }
    double error = 0;
    for (const Json& step : task["cases"]) error = std::max(error, replay(game, step));
    CHECK(error < 1e-4);
  }
}

TEST_CASE("the MuJoCo recordings cover every task, and each body's contacts and endings") {
  std::set<std::string> recorded;
  for (const Json& task : recorded_tasks()) {
    recorded.insert(task["env_args"].dump());
    if (task["family"] != "gym") continue;
    const std::string scenario = task["env_args"]["scenario"];
    CAPTURE(scenario);
    const auto some_step_has = [&](const char* key) {
      return std::ranges::any_of(
          task["cases"], [&](const Json& step) { return step[key] != 0 && step[key] != false; });
    };
    const bool swims = scenario.starts_with("Swimmer");
    const bool falls =
        !swims && !scenario.starts_with("Half") && !scenario.starts_with("HumanoidS");
    CHECK(some_step_has("contacts") == !swims);
    CHECK(some_step_has("terminated") == falls);
    CHECK(some_step_has("truncated"));
  }
  for (const std::string& env_args : Registry<EnvironmentFamily>::find("mamujoco").tasks()) {
    CAPTURE(env_args);
    CHECK(recorded.contains(Json::parse(env_args).dump()));
  }
}

TEST_CASE("MuJoCo tasks start from their originals' distributions") {
  constexpr int kResets = 1000;
  constexpr std::array kShares = {0.02, 0.25, 0.75, 0.98};
  for (const Json& task : recorded_tasks()) {
    if (!task.contains("reset_quantiles")) continue;
    Stepper game("gym", task["env_args"].dump());
    CAPTURE(game.spec().name);
    // [share][element]. They were rounded, and some elements never vary.
    const std::vector<std::vector<float>> quantiles = task["reset_quantiles"];
    std::vector<std::vector<float>> starts(quantiles[0].size());
    for (int reset = 0; reset < kResets; ++reset) {
      game.reset();
      const std::vector<float> start = game.observation(0);
      for (size_t i = 0; i < starts.size(); ++i) starts[i].push_back(start.at(i));
    }
    for (size_t i = 0; i < starts.size(); ++i) {
      for (size_t k = 0; k < kShares.size(); ++k) {
        const auto share_below = [&](double margin) {
          const double bound = quantiles[k][i] + margin;
          int count = 0;
          for (const float value : starts[i]) count += value < bound;
          return static_cast<double>(count) / kResets;
        };
        // Five standard errors of the difference from a sample of 2,000.
        const double slack = 5 * std::sqrt(kShares[k] * (1 - kShares[k]) * 1.5 / kResets);
        CAPTURE(i);
        CHECK(share_below(-2e-6) < kShares[k] + slack);
        CHECK(share_below(2e-6) > kShares[k] - slack);
      }
    }
  }
}

}  // namespace
}  // namespace harl::testing

#endif
