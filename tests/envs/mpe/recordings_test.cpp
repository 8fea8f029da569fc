// The current versions against what tools/record/mpe.py recorded from mpe2.
#include <cmath>
#include <cstring>

#include <nlohmann/json.hpp>

#include "envs/vector_env.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"

namespace harl::testing {
namespace {

constexpr double kTolerance = 1e-4;

const std::vector<Json>& recordings() {
  static const std::vector<Json> all = [] {
    std::vector<Json> files;
    for (const auto& file : std::filesystem::directory_iterator(data_path("mpe"))) {
      files.push_back(read_json(file.path()));
    }
    return files;
  }();
  REQUIRE(all.size() == 9);
  return all;
}

void set_start(Stepper& game, const Json& episode) {
  game.reset();
  for (const auto& [field, value] : episode["start"].items()) {
    if (value.is_number_integer()) {
      game.set(field, value.get<int>());
    } else {
      game.set(field, value.get<double>());
    }
  }
}

std::vector<float> joined_observations(const Stepper& game) {
  std::vector<float> joined;
  for (int agent = 0; agent < game.spec().agent_count(); ++agent) {
    std::ranges::copy(game.observation(agent), std::back_inserter(joined));
  }
  return joined;
}

void check_agents(const TaskSpec& spec, const Json& agents) {
  REQUIRE(spec.agents.size() == agents.size());
  const bool has_teams = agents[0]["adversary"];
  for (size_t i = 0; i < agents.size(); ++i) {
    const AgentSpec& agent = spec.agents[i];
    const std::string side = agents[i]["adversary"] ? "adversaries" : "agents";
    CHECK(agent.name == agents[i]["name"].get<std::string>());
    CHECK(agent.observation.describe() == agents[i]["observation"].get<std::string>());
    CHECK(agent.action.describe() == agents[i]["action"].get<std::string>());
    CHECK(agent.team == (has_teams ? side : AgentSpec().team));
  }
}

void check_episode(Stepper& game, const Json& episode) {
  set_start(game, episode);
  double observation_error = largest_difference(joined_observations(game), episode["state"]);
  double reward_error = 0;
  for (const Json& step : episode["steps"]) {
    game.step(step["actions"].get<std::vector<std::vector<float>>>());
    observation_error =
        std::max(observation_error, largest_difference(joined_observations(game), step["state"]));
    reward_error = std::max(reward_error, largest_difference(game.rewards, step["rewards"]));
    CHECK(game.terminated == step["terminated"].get<std::vector<uint8_t>>());
    CHECK(game.truncated == step["truncated"].get<std::vector<uint8_t>>());
  }
  CHECK(observation_error < kTolerance);
  CHECK(reward_error < kTolerance);
}

/// The largest error in the states that a critic would get in an episode with a time limit.
double state_error(const std::string& env_args, const Json& episode) {
  Stepper game("pettingzoo_mpe", env_args);
  set_start(game, episode);
  VectorEnv copies(configure_environment("pettingzoo_mpe", env_args), 1, 0, Purpose::kEpisodes);
  const int length = static_cast<int>(episode["steps"].size());
  Trajectories out(copies.spec(), length, 1);
  copies.reset(out, {0, 1});
  StoredArrays saved;
  game.environment().serialize(Archive::saving_to(saved).scope("0.game"));
  StoredArrays rest;
  copies.serialize(Archive::saving_to(rest));
  saved.merge(rest);
  copies.serialize(Archive::restoring_from(saved));

  double error = 0;
  for (int t = 0; t < length; ++t) {
    const Json& step = episode["steps"][t];
    for (size_t agent = 0; agent < out.agents.size(); ++agent) {
      std::ranges::copy(step["actions"][agent].get<std::vector<float>>(),
                        out.agents[agent].actions.row(t, 0).begin());
    }
    copies.step(out, t, {0, 1});
    const ObservationSlot state =
        t + 1 < length ? out.states[0].slot(t + 1, 0) : out.final_states[0].slot(0, 0);
    error = std::max(error, largest_difference(state.values, step["state"]));
  }
  return error;
}

/// A coordinate or a goal.
double number(const StoredArray& stored) {
  const auto as = [&](auto value) {
    std::memcpy(&value, stored.bytes.data(), sizeof value);
    return static_cast<double>(value);
  };
  return stored.type == "F64" ? as(double{}) : as(int{});
}

TEST_CASE("the particle environments match mpe2 over whole episodes") {
  for (const Json& recording : recordings()) {
    for (const Json& variant : recording["cases"]) {
      const std::string env_args = variant["env_args"].dump();
      CAPTURE(env_args);
      Stepper game("pettingzoo_mpe", env_args);
      check_agents(game.spec(), variant["agents"]);
      for (const Json& episode : variant["episodes"]) check_episode(game, episode);
    }
  }
}

TEST_CASE("the particle environments' states match mpe2, the last before a time limit too") {
  for (const Json& recording : recordings()) {
    for (const int kind : {0, 1}) {  // The default options, discrete and continuous.
      const Json& variant = recording["cases"][kind];
      const std::string env_args = variant["env_args"].dump();
      CAPTURE(env_args);
      CHECK(state_error(env_args, variant["episodes"][0]) < kTolerance);
    }
  }
}

TEST_CASE("the particle environments start as mpe2's do") {
  constexpr int kSamples = 3000;
  for (const Json& recording : recordings()) {
    Stepper game("pettingzoo_mpe", Json{{"scenario", recording["scenario"]}}.dump());
    std::map<std::string, std::vector<double>> columns;
    for (const Json& start : recording["starts"]) columns.try_emplace(start["field"]);
    for (int sample = 0; sample < kSamples; ++sample) {
      game.reset();
      const StoredArrays saved = game.saved();
      for (auto& [field, values] : columns) values.push_back(number(saved.at(field)));
    }

    const double variance_scale = 1.0 / kSamples + 1 / recording["start_samples"].get<double>();
    for (const Json& start : recording["starts"]) {
      const std::string quantity = game.spec().name + " " + start.dump();
      CAPTURE(quantity);
      std::vector<double> values = columns.at(start["field"]);
      if (!start["minus"].is_null()) {
        std::ranges::transform(values, columns.at(start["minus"]), values.begin(), std::minus{});
      }
      for (size_t point = 0; point < start["shares"].size(); ++point) {
        const double limit = start["at_most"][point];
        const double share = start["shares"][point];
        const double count = std::ranges::count_if(values, [&](double x) { return x <= limit; });
        // Some 1,400 shares are compared. By chance, one of them is 4.5 standard errors off for
        // about one seed in a hundred.
        CHECK(std::abs(count / kSamples - share) <=
              4.5 * std::sqrt(share * (1 - share) * variance_scale));
      }
    }
  }
}

}  // namespace
}  // namespace harl::testing
