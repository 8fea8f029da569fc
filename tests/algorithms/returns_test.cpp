#include <numbers>

#include "harl/core/util/text.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

/// Three steps with reward 1 and values 1, 2, 3, 4 (outputs 0 to 1.5, scaled). A time limit cuts
/// the episode after the second step, in a state of value 10.
std::vector<float> returns_under(const ReturnRules& rules) {
  AgentTrajectories agent({"a", Space::unbounded(1), Space::discrete(2)}, 3, 1);
  CriticBuffer buffer(agent.obs, agent.final_obs, agent, 0, 0);
  buffer.rewards.fill(1);
  agent.masks.fill(1);
  agent.bad_masks.fill(1);
  agent.masks(2, 0) = agent.bad_masks(2, 0) = 0;
  for (int t = 0; t <= 3; ++t) buffer.value_preds(t, 0) = t / 2.0;
  buffer.final_value_preds(0, 0) = 4.5;
  buffer.compute_returns(rules, {.mean = 1, .deviation = 2});
  return {buffer.returns.all().begin(), buffer.returns.all().end()};
}

TEST_CASE("returns start from the denormalised value, and treat a time limit as asked") {
  using Returns = std::vector<float>;
  CHECK(returns_under({0.5, 1, TimeLimitMode::kEnding}) == Returns{1.5, 1, 3});
  CHECK(returns_under({0.5, 1, TimeLimitMode::kBootstrap}) == Returns{4, 6, 3});
  CHECK(returns_under({0.5, 1, TimeLimitMode::kDropStep}) == Returns{2, 2, 3});
  CHECK(returns_under({0.5, 0.5, TimeLimitMode::kBootstrap}) == Returns{3, 6, 3});
}

/// Reward 1 at each of `length` steps, then a time limit. Observations never change.
EnvironmentFactory treadmill(int length, float reward = 1) {
  return toy_factory(
      {.spec = {.agents = {{"runner", Space::unbounded(2), Space::discrete(2)}}},
       .step =
           [=](const ToyState& state, Actions, const Outcome& outcome) {
             outcome.rewards[0] = reward;
             outcome.truncated[0] = state.step + 1 == length;
           },
       .observe = [](const ToyState&, int, const ObservationSlot& slot) { slot.values[0] = 1; }});
}

TEST_CASE("with reward 1 and only time limits, the value nears 1 / (1 - gamma)") {
  const auto learnt_value = [](const std::string& flags) {
    Session session(
        "algo=ppo gamma=0.8 hidden_sizes=16 episode_length=24 n_rollout_threads=4 critic_lr=0.01 "
        "num_env_steps=14400 use_linear_lr_decay=true " +
            flags,
        treadmill(5));
    session.train(150);
    AdvantageEstimator& estimator = session.run.teams[0].estimators()[0];
    const ValueScale scale = estimator.critic()->scale();
    return scale.mean + scale.deviation * estimator.buffers()[0].value_preds(7, 0);
  };
  for (const std::string flags : {"", "use_gae=false", "use_valuenorm=false",
                                  "use_recurrent_policy=true", "time_limit_mode=drop_step"}) {
    CAPTURE(flags);
    CHECK(std::abs(learnt_value(flags) - 5) < 0.15);
  }
  CHECK(learnt_value("use_proper_time_limits=false") < 3);
}

TEST_CASE("a bootstrap takes the episode's final state, with the memory that it had") {
  // Where the time limit is moved later, the same states come in the middle of an episode.
  const auto counting_game = [](int length) {
    return toy_factory(
        {.spec = {.agents = {{"a", Space::unbounded(3), Space::discrete(2)}}},
         .step = [=](const ToyState& state, Actions,
                     const Outcome& outcome) { outcome.truncated[0] = state.step + 1 == length; },
         .observe =
             [](const ToyState& state, int, const ObservationSlot& slot) {
               slot.values[0] = state.step;
               slot.values[1] = state.luck;
             }});
  };
  const std::string flags =
      "algo=ppo use_recurrent_policy=true recurrent_n=2 hidden_sizes=9 episode_length=7 "
      "n_rollout_threads=3";
  Rig cut(flags, counting_game(4));
  Rig whole(flags, counting_game(100));
  cut.collect();
  whole.collect();
  for (int env = 0; env < 3; ++env) {
    const float expected = whole.estimator().buffers()[0].value_preds(4, env);
    CHECK(cut.estimator().buffers()[0].final_value_preds(0, env) == expected);
    CHECK(cut.estimator().buffers()[0].value_preds(4, env) != expected);
  }
}

TEST_CASE("pg's advantages are the discounted rewards that are left") {
  Rig rig("algo=pg gamma=0.5 episode_length=5 n_rollout_threads=1", treadmill(3));
  rig.collect();
  rig.estimator().estimate_advantages();
  CHECK(rig.estimator().critic() == nullptr);
  CHECK(largest_difference(rig.rollout().agents[0].advantages.all(),
                           std::array{1.75, 1.5, 1.0, 1.5, 1.0}) == 0);
}

TEST_CASE("reward scaling divides by the deviation of the discounted sums") {
  // The sums are 100 and 150 in turn.
  Rig rig("algo=ppo gamma=0.5 episode_length=4 use_reward_scaling=true", treadmill(2, 100));
  rig.collect();
  CHECK(rig.estimator().buffers()[0].rewards(0, 0) == doctest::Approx(100 / 25.0));
}

TEST_CASE("the entropy reward is minus the log-probability of the action") {
  Rig rig("algo=ppo episode_length=4 gain=0 entropy_reward_coef=0.5", treadmill(2));
  rig.collect();
  CHECK(rig.estimator().buffers()[0].rewards(1, 1) == doctest::Approx(1 + 0.5 * std::numbers::ln2));
}

TEST_CASE("every step is in exactly one minibatch of an epoch, whatever the sizes") {
  RandomStream random(1);
  for (int round = 0; round < 200; ++round) {
    const int tracks = 1 + random.below(3);
    const int steps = 1 + random.below(20);
    const int envs = 1 + random.below(5);
    MinibatchSampler sampler(tracks, steps, {{0, envs}, envs}, 1 + random.below(25),
                             1 + random.below(30));
    sampler.shuffle(random);
    std::vector<int> uses(static_cast<size_t>(tracks) * steps * envs);
    for (int part = 0; part < sampler.parts(); ++part) {
      REQUIRE(!sampler.part(part).empty());
      for (const auto [track, env, start, length] : sampler.part(part)) {
        for (int t = start; t < start + length; ++t) ++uses.at((track * envs + env) * steps + t);
      }
    }
    REQUIRE(uses == std::vector<int>(uses.size(), 1));
  }
}

}  // namespace
}  // namespace harl::testing
