#ifdef HARL_HAS_MUJOCO

#include <set>

#include <nlohmann/json.hpp>

#include "envs/vector_env.hpp"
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

void set_up(Stepper& game, const Json& step) {
  game.reset();
  game.set("steps", step["steps"].get<int>());
  for (const auto& [field, values] : step["before"].items()) {
    game.set(field, values.get<std::vector<double>>());
  }
}

double replay(Stepper& game, const Json& step) {
  set_up(game, step);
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

/// The reward that training gets for a recorded step, whose actions pass through the vectoriser.
float reward_in_training(const std::string& family, const Json& env_args, const Json& step) {
  const EnvironmentFactory make = configure_environment(family, env_args.dump());
  Environment* played = nullptr;
  const auto make_and_keep = [&] {
    std::unique_ptr<Environment> environment = make();
    played = environment.get();
    return environment;
  };
  VectorEnv envs(make_and_keep, 1, 1, Purpose::kEpisodes);
  Trajectories out(envs.spec(), 1, 1);
  envs.reset(out, {0, 1});
  Stepper game(family, env_args.dump());
  set_up(game, step);
  const StoredArrays before = game.saved();
  played->serialize(Archive::restoring_from(before));
  for (size_t agent = 0; agent < out.agents.size(); ++agent) {
    const std::vector<float> action = step["actions"][agent];
    std::ranges::copy(action, out.agents[agent].actions.all().begin());
  }
  envs.step(out, 0, {0, 1});
  return out.agents[0].rewards(0, 0);
}

/// How far the actions lie outside their bounds.
float excess(const Json& task, const Json& step) {
  float most = 0;
  for (size_t agent = 0; agent < step["actions"].size(); ++agent) {
    const std::vector<float> action = step["actions"][agent];
    const std::vector<float> bound = task["action_bounds"][agent];
    for (size_t i = 0; i < action.size(); ++i)
      most = std::max(most, std::abs(action[i]) - bound[i]);
  }
  return most;
}

TEST_CASE("training on a v2 task is charged for actions out of range, as in HARL") {
  std::set<std::string> scenarios;
  for (const Json& task : recorded_tasks()) {
    const std::string scenario = task["env_args"]["scenario"];
    if (!scenario.ends_with("-v2")) continue;
    scenarios.insert(scenario);
    CAPTURE(task["env_args"].dump());
    const Json& wildest = *std::ranges::max_element(
        task["cases"], {}, [&](const Json& step) { return excess(task, step); });
    REQUIRE(excess(task, wildest) > 0.3);
    const float charged = reward_in_training(task["family"], task["env_args"], wildest);
    CHECK(error_of({charged}, Json::array({wildest["reward"]})) < 1e-4);

    Json lenient = task["env_args"];
    lenient["control_cost"] = "clipped";
    CHECK(reward_in_training(task["family"], lenient, wildest) > charged);
  }
  CHECK(scenarios.size() == 7);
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
