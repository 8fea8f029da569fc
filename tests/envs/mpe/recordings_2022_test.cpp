#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"

namespace harl::testing {
namespace {

void place(Stepper& game, const char* kind, const Json& positions) {
  for (size_t i = 0; i < positions.size(); ++i) {
    game.set(text("{}{}.x", kind, i), positions[i][0].get<double>());
    game.set(text("{}{}.y", kind, i), positions[i][1].get<double>());
  }
}

double observation_error(const Stepper& game, const Json& recorded) {
  double error = 0;
  for (int agent = 0; agent < game.spec().agent_count(); ++agent) {
    error = std::max(error, largest_difference(game.observation(agent), recorded[agent]));
  }
  return error;
}

/// Plays the recorded actions from the recorded start; returns the largest error.
double replay(Stepper& game, const Json& episode) {
  game.reset();
  place(game, "agent", episode["agent_positions"]);
  place(game, "landmark", episode["landmark_positions"]);
  for (int agent = 0; agent < game.spec().agent_count(); ++agent) {
    const Json& goal = episode["goal_landmarks"][agent];
    if (!goal.is_null()) game.set(text("agent{}.goal", agent), goal.get<int>());
  }
  double error = observation_error(game, episode["obs"]);
  for (const Json& step : episode["steps"]) {
    std::vector<std::vector<float>> actions;
    for (const Json& action : step["actions"]) actions.emplace_back(action.begin(), action.end());
    game.step(actions);
    error = std::max({error, observation_error(game, step["obs"]),
                      largest_difference(game.rewards, step["rewards"])});
    CHECK(game.truncated == std::vector<uint8_t>(actions.size(), step["truncated"].get<bool>()));
    CHECK(game.terminated == std::vector<uint8_t>(actions.size(), 0));
  }
  return error;
}

TEST_CASE("the 2022 particle environments match PettingZoo 1.22.2 over whole episodes") {
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(data_path("mpe_2022"))) {
    const Json recording = read_json(file.path());
    const Json env_args = {{"scenario", recording["scenario"]},
                           {"continuous_actions", recording["continuous_actions"]}};
    Stepper game("pettingzoo_mpe", env_args.dump());
    CAPTURE(game.spec().name);
    CHECK(game.spec().agent_names() == recording["agents"].get<std::vector<std::string>>());
    for (const Json& episode : recording["episodes"]) CHECK(replay(game, episode) < 1e-4);
    ++files;
  }
  CHECK(files == 6);
}

}  // namespace
}  // namespace harl::testing
