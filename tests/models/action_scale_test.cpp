#include "harl/models/action_scale.hpp"

#include <cmath>
#include <cstdlib>
#include <limits>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

constexpr float kLargest = std::numeric_limits<float>::max();

std::vector<ActionScale> scales_of(const Space& action, const std::string& flags = "") {
  return action_scales(action, {OptionGroup::all(Applies::kToEveryTeam), settings_of(flags)});
}

TEST_CASE("a Box that the head serves as it is gets no scale") {
  // MPE's, MuJoCo's and Pendulum's come first.
  for (const auto& [low, high] : std::vector<std::pair<float, float>>{{0, 1},
                                                                      {-1, 1},
                                                                      {-0.4F, 0.4F},
                                                                      {-2, 2},
                                                                      {-8, 8},
                                                                      {0, 0.5F},
                                                                      {0, 0},
                                                                      {0, INFINITY},
                                                                      {-INFINITY, 30},
                                                                      {-INFINITY, INFINITY},
                                                                      {-kLargest, kLargest},
                                                                      {0, 0x1p31F}}) {
    const Space box = Space::box(2, low, high);
    CAPTURE(box.high()[0]);
    CHECK(scales_of(box).empty());
  }
  CHECK(scales_of(Space::multi_binary(2)).empty());
  CHECK(scales_of(Space::box(1, 16, 28), "action_scaling=false").empty());
}

TEST_CASE("any other dimension is centred, and stretched if its width needs that") {
  const Space box = Space::box({16, 0, -600, 0, 100, -INFINITY, 7, -1, 5},
                               {28, 10, 600, 0.375F, INFINITY, -5, 7, 1, kLargest});
  const std::vector<ActionScale> expected = {
      {22, 1}, {5, 1}, {0, 200}, {0.1875F, 0.0625F}, {101, 1}, {-6, 1}, {7, 1}, {0, 1}, {6, 1}};
  CHECK(scales_of(box) == expected);
}

/// One step, whose best action is `unit` below or above `centre`, as a cue says. The reward is
/// minus the miss in those units.
EnvironmentFactory aiming_game(const Space& action, float centre, float unit) {
  ToyRules rules{.spec = {.agents = {{"a", Space::discrete(2), action}}}};
  rules.step = [=](const ToyState& state, Actions actions, const Outcome& outcome) {
    outcome.rewards[0] = -std::abs((actions[0][0] - centre) / unit - (2 * state.cue - 1));
    outcome.terminated[0] = state.step == 2;
  };
  rules.observe = [](const ToyState& state, int, const ObservationSlot& slot) {
    slot.values[state.cue] = 1;
  };
  return toy_factory(rules);
}

TEST_CASE("a scaled Box trains as it would if the environment scaled it") {
  for (const std::string flags :
       {"algo=ppo backend=fused", "algo=ppo backend=torch device=cpu",
        "algo=trpo backend=fused cg_steps=2", "algo=trpo backend=torch device=cpu cg_steps=2"}) {
    CAPTURE(flags);
    const auto weights = [&](const EnvironmentFactory& game) {
      Session session(
          flags +
              " hidden_sizes=8 activation_func=tanh episode_length=20 n_rollout_threads=4 "
              "use_previous_action=true entropy_reward_coef=0.1 lr=0.01",
          game);
      session.train(2);
      return session.trainer.weights();
    };
    CHECK(largest_weight_difference(weights(aiming_game(Space::box(1, 64, 448), 256, 64)),
                                    weights(aiming_game(Space::box(1, -3, 3), 0, 1))) < 1e-4);
  }
}

TEST_CASE("Boxes that are far from 0, very wide, very narrow or half bounded are learnt") {
  const char* seed = std::getenv("HARL_TEST_SEED");
  const std::string flags = text(
      "seed={} algo=ppo hidden_sizes=16 episode_length=18 n_rollout_threads=8 num_env_steps=14400 "
      "lr=0.002 critic_lr=0.005 eval_episodes=40 torch_threads=1",
      seed ? seed : "1");
  struct Case {
    float low;
    float high;
    float centre;
    float unit;
  };
  for (const Case& box : std::vector<Case>{{16, 28, 22, 2},
                                           {-3000, 3000, 0, 1000},
                                           {0, 0.006F, 0.003F, 0.001F},
                                           {100, INFINITY, 102, 1},
                                           {-INFINITY, -40, -42, 1}}) {
    CAPTURE(box.centre);
    const EnvironmentFactory game =
        aiming_game(Space::box(1, box.low, box.high), box.centre, box.unit);
    // Three steps, each of which costs at least 1 if the cue is ignored.
    CHECK(Session(flags, game).final_return() > -0.6);
    CHECK(Session(flags + " action_scaling=false", game).final_return() < -2);
  }
}

TEST_CASE("agents that need different scales do not share an actor") {
  const Space seen = Space::unbounded(3);
  const auto pair = [&](const Space& second) {
    return noisy_game({{"a", seen, Space::box(1, -1, 1)}, {"b", seen, second}});
  };
  const std::string flags = "hidden_sizes=4 episode_length=4 n_rollout_threads=2 share_param=true";
  CHECK_FAILS(ConfigError, Session(flags, pair(Space::box(1, 16, 28))),
              "a and b would share weights, but the bounds of their actions need different scales");
  CHECK(Session(flags, pair(Space::box(1, 0, 2))).run.roster.groups(0).size() == 1);
  CHECK(Session(flags + " action_scaling=false", pair(Space::box(1, 16, 28)))
            .run.roster.groups(0)
            .size() == 1);
}

}  // namespace
}  // namespace harl::testing
