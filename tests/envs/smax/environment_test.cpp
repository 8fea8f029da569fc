// What JaxMARL has no counterpart for: the spec, the FP state, saving, and bad input.
#include "envs/smax/views.hpp"
#include "envs/vector_env.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "tests/envs/smax/recording.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

TEST_CASE("SMAX: the spec names the allies, their spaces and the statistics") {
  const Stepper game("smax", R"({"map_name": "5m_vs_6m"})");
  const TaskSpec& spec = game.spec();
  CHECK(spec.name == "5m_vs_6m");
  CHECK(join(spec.agent_names()) == "ally_0, ally_1, ally_2, ally_3, ally_4");
  CHECK(spec.agents[4].observation.describe() == "Box(140)");
  CHECK(spec.agents[4].action.describe() == "Discrete(11)");
  CHECK(spec.agents[4].has_action_mask);
  CHECK(spec.state->describe() == "Box(132)");
  CHECK_FALSE(spec.state_per_agent);
  CHECK(spec.rewards_are_shared);
  CHECK(join(spec.statistics) == "win_rate, dead_allies, dead_enemies");
}

TEST_CASE("SMAX: every listed task starts") {
  const std::vector<std::string> tasks = Registry<EnvironmentFamily>::find("smax").tasks();
  CHECK(tasks.size() == 12);
  for (const std::string& task : tasks) CHECK(task.find(Stepper("smax", task).spec().name) == 14);
}

TEST_CASE("SMAX: bad options and bad saved states are refused") {
  const auto configure = [](const char* env_args) { configure_environment("smax", env_args); };
  CHECK_FAILS(ConfigError, configure(R"({"map_name": "MMM2"})"), "3m, 2s3z, 3s5z, 5m_vs_6m");
  CHECK_FAILS(ConfigError, configure(R"({"attack_mode": "weakest"})"), "closest, random");
  CHECK_FAILS(ConfigError, configure(R"({"max_steps": 0})"), "max_steps");

  Stepper game("smax", R"({"map_name": "3m"})");
  const StoredArrays good = game.saved();
  const auto restore_with = [&](const char* field, std::vector<int> values) {
    StoredArrays state = good;
    state.erase(field);
    Archive::saving_to(state).field(field, values);
    game.environment().serialize(Archive::restoring_from(state));
  };
  CHECK_FAILS(ConfigError, restore_with("kind", {0, 0, 0, 0, 0, 6}), "kind");
  CHECK_FAILS(ConfigError, restore_with("enemy_action", {0, 0, 8}), "enemy_action");
  CHECK_FAILS(ConfigError, restore_with("enemy.target", {0, 0, 3}), "enemy.target");
}

TEST_CASE("SMAX: an FP state shows what the observation hides, and only an index for the dead") {
  Stepper game("smax", R"({"map_name": "3m", "state_type": "FP", "see_enemy_actions": false})");
  REQUIRE(game.spec().state_per_agent);
  game.set("x", std::vector<float>{8, 8, 9, 11, 26, 9});
  game.set("y", std::vector<float>{16, 19, 14, 16, 7, 18});
  game.set("health", std::vector<float>{45, 45, 0, 45, 9, 0});
  game.set("enemy_action", std::vector<int>{smax::kWest, smax::kFirstAttack, smax::kNorth});

  std::vector<float> expected = game.observation(0);
  float* near_enemy = &expected[2 * smax::kOtherFeatures];
  float* far_enemy = &expected[3 * smax::kOtherFeatures];
  REQUIRE(near_enemy[0] == 1);
  REQUIRE(near_enemy[3] == 0);
  REQUIRE(far_enemy[0] == 0);
  near_enemy[3] = -1;
  std::ranges::copy(std::vector<float>{0.2, 2, -1, 0, 0, 5.0 / 7, 0, 1}, far_enemy);
  expected.insert(expected.end(), {1, 0, 0});
  CHECK(largest_difference(state_of(game, 0), expected) < 1e-6);

  std::ranges::fill(expected, 0);
  expected.back() = 1;
  CHECK(state_of(game, 2) == expected);
}

/// Each ally attacks the last enemy in range, or else takes a random available action.
std::vector<std::vector<float>> eager_actions(Stepper& game, RandomStream& random) {
  std::vector<std::vector<float>> actions;
  for (int ally = 0; ally < game.spec().agent_count(); ++ally) {
    const std::vector<uint8_t> mask = mask_of(game, ally);
    int action = random.below(smax::kFirstAttack);
    for (int attack = smax::kFirstAttack; attack < std::ssize(mask); ++attack) {
      if (mask[attack]) action = attack;
    }
    actions.push_back({static_cast<float>(action)});
  }
  return actions;
}

TEST_CASE("SMAX: a fresh copy restored at any step continues bit for bit") {
  const char* env_args = R"({"map_name": "smacv2_10_units", "attack_mode": "random"})";
  Stepper game("smax", env_args, 1);
  RandomStream random(2);
  double earned = 0;
  for (int step = 0; step < 25; ++step) {
    Stepper copy("smax", env_args, 100 + step);
    copy.environment().serialize(Archive::restoring_from(game.saved()));
    CHECK(copy.observation(0) == game.observation(0));

    const auto actions = eager_actions(game, random);
    const std::vector<std::span<const float>> views(actions.begin(), actions.end());
    for (Stepper* stepper : {&game, &copy}) {
      RandomStream same(step);
      stepper->rewards.assign(actions.size(), 0);
      stepper->terminated = stepper->truncated = std::vector<uint8_t>(actions.size());
      stepper->environment().step(
          views, {stepper->rewards, stepper->terminated, stepper->truncated}, same);
    }
    CHECK(copy.saved() == game.saved());
    CHECK(copy.rewards == game.rewards);
    earned += game.rewards[0];
  }
  CHECK(earned > 0);
}

TEST_CASE("SMAX: through VectorEnv, an ally dies at a wall and the others run out of time") {
  constexpr int kLength = 7;
  VectorEnv envs(configure_environment("smax", R"({"map_name": "3s_vs_5z", "max_steps": 6})"), 1, 0,
                 Purpose::kEpisodes);
  Trajectories out(envs.spec(), kLength, 1);
  envs.reset(out, {0, 1});
  for (int t = 0; t < kLength; ++t) {
    out.agents[0].actions(t, 0) = smax::kWest;
    out.agents[1].actions(t, 0) = out.agents[2].actions(t, 0) = smax::kStop;
    envs.step(out, t, {0, 1});
  }
  CHECK(out.agents[0].active_masks(kLength - 1, 0) == 0);
  CHECK(out.agents[1].active_masks(kLength - 1, 0) == 1);
  CHECK(out.agents[1].bad_masks(kLength, 0) == 0);
  REQUIRE(envs.finished_episodes(0).size() == 1);
  CHECK(envs.finished_episodes(0)[0].length == kLength);
  CHECK(envs.finished_episodes(0)[0].statistics == std::vector<double>{0, 1, 0});
}

}  // namespace
}  // namespace harl::testing
