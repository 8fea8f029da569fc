#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

EnvironmentFactory configure(const std::string& env_args) {
  return configure_environment("pettingzoo_mpe", env_args);
}

/// Whether the last of the `env_args` has an effect.
bool last_is_used(const std::string& env_args) {
  const EnvironmentFamily& family = Registry<EnvironmentFamily>::find("pettingzoo_mpe");
  const Settings settings = settings_from_json({{"env_args", Json::parse(env_args)}}, "test");
  const Config config(environment_options(family), settings);
  family.configure(config);
  return config.used_setting(settings.size() - 1);
}

TEST_CASE("a bad particle option is refused with what is valid") {
  CHECK_FAILS(ConfigError, configure(R"({"scenario": "simple_tag_v2"})"), "simple_tag_v4");
  CHECK_FAILS(ConfigError, configure(R"({"scenario": "simple_tag_v4", "num_good": 0})"),
              "num_good");
  CHECK_FAILS(ConfigError, configure(R"({"scenario": "simple_world_comm_v3", "num_food": 0})"),
              "num_food");
  CHECK_FAILS(ConfigError, configure(R"({"scenario": "simple_push_v3", "knn_mode": "dense"})"),
              "masked");
  CHECK_FAILS(
      ConfigError,
      configure(R"({"scenario": "simple_spread_v4", "curriculum": true, "curriculum_stage": 2})"),
      "stages 0 to 1");
}

TEST_CASE("a particle option is read only where it has an effect") {
  CHECK(last_is_used(R"({"scenario": "simple_adversary_v3", "N": 4})"));
  CHECK(!last_is_used(R"({"scenario": "simple_tag_v4", "N": 4})"));
  CHECK(!last_is_used(R"({"scenario": "simple_tag_v4", "num_forests": 4})"));
  CHECK(last_is_used(R"({"scenario": "simple_spread_v4", "radius": 1})"));
  CHECK(!last_is_used(R"({"scenario": "simple_spread_v2", "radius": 1})"));
  CHECK(last_is_used(R"({"scenario": "simple_push_v3", "radius": 1, "knn_mode": "masked"})"));
  CHECK(!last_is_used(R"({"scenario": "simple_push_v3", "knn_mode": "masked"})"));
  CHECK(!last_is_used(R"({"scenario": "simple_tag_v4", "curriculum_stage": 1})"));
}

TEST_CASE("a saved goal that is no landmark is refused") {
  for (const int goal : {-1, 2}) {
    Stepper game("pettingzoo_mpe", R"({"scenario": "simple_push_v3"})");
    CHECK_FAILS(ConfigError, game.set("agent1.goal", goal), "outside [0, 1]");
  }
}

TEST_CASE("discs on one spot stay finite") {
  Stepper game("pettingzoo_mpe", R"({"scenario": "simple_push_v3", "continuous_actions": false})");
  for (const char* field : {"agent0.x", "agent0.y", "agent1.x", "agent1.y"}) game.set(field, 0.5);
  game.step({{0}, {0}});
  CHECK(game.observation(0)[0] == 0);
  CHECK(game.observation(0)[1] == 0);
}

}  // namespace
}  // namespace harl::testing
