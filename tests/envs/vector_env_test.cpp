#include "envs/vector_env.hpp"

#include <cmath>
#include <set>

#include "harl/core/system/thread_pool.hpp"
#include "harl/core/util/errors.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/toy_game.hpp"

namespace harl::testing {
namespace {

/// Agents observe the step. `mortal` dies in the second; a time limit comes after the third.
ToyRules duo() {
  const Space seen = Space::unbounded(1);
  return {.spec = {.agents = {{"mortal", seen, Space::discrete(2), true},
                              {"driver", seen, Space::box(1, -1, 1)}}},
          .step =
              [](const ToyState& state, Actions actions, const Outcome& outcome) {
                outcome.rewards[1] = actions[1][0];
                outcome.terminated[0] = state.step == 1;
                outcome.truncated[1] = state.step == 2;
              },
          .observe = [](const ToyState& state, int,
                        const ObservationSlot& slot) { slot.values[0] = state.step; },
          .mask =
              [](const ToyState& state, int, std::span<uint8_t> mask) {
                mask[0] = 0;
                mask[1] = state.step < 2;
              }};
}

Trajectories play(const EnvironmentFactory& make, int steps, float action = 0) {
  VectorEnv envs(make, 1, 1, Purpose::kEpisodes);
  Trajectories out(envs.spec(), steps, 1);
  out.agents[1].actions.fill(action);
  envs.reset(out, {0, 1});
  for (int t = 0; t < steps; ++t) envs.step(out, t, {0, 1});
  return out;
}

template <class T>
std::vector<float> values(const StepArray<T>& array) {
  return {array.all().begin(), array.all().end()};
}

TEST_CASE("the vectoriser resets, keeps the final state, and writes HARL's masks") {
  using Values = std::vector<float>;
  const Trajectories out = play(toy_factory(duo()), 4);
  CHECK(values(out.agents[0].obs.values) == Values{0, 1, 2, 0, 1});
  CHECK(values(out.agents[0].masks) == Values{0, 1, 1, 0, 1});
  CHECK(values(out.agents[0].bad_masks) == Values{1, 1, 1, 0, 1});
  CHECK(values(out.agents[0].active_masks) == Values{1, 1, 0, 1, 1});
  CHECK(values(out.agents[1].active_masks) == Values{1, 1, 1, 1, 1});
  CHECK(values(out.agents[0].available_actions) == Values{0, 1, 0, 1, 1, 0, 0, 1, 0, 1});
  CHECK(out.agents[1].final_obs.values(0, 0) == 3);
  CHECK(largest_difference(out.final_states[0].values.row(0, 0), Values{3, 3}) == 0);
}

TEST_CASE("a limit on episodes cuts them as a time limit does") {
  VectorEnv envs(toy_factory(duo()), 1, 1, Purpose::kEpisodes);
  envs.limit_episodes(2);
  Trajectories out(envs.spec(), 4, 1);
  envs.reset(out, {0, 1});
  for (int t = 0; t < 4; ++t) envs.step(out, t, {0, 1});
  CHECK(values(out.agents[1].obs.values) == std::vector<float>{0, 1, 0, 1, 0});
  CHECK(values(out.agents[1].bad_masks) == std::vector<float>{1, 1, 0, 1, 0});
  REQUIRE(envs.finished_episodes(0).size() == 2);
  CHECK(envs.finished_episodes(0)[1].length == 2);
}

TEST_CASE("an ending on the last step is no time limit") {
  ToyRules rules = duo();
  rules.step = [](const ToyState&, Actions, const Outcome& outcome) {
    std::ranges::fill(outcome.terminated, 1);
    std::ranges::fill(outcome.truncated, 1);
  };
  CHECK(play(toy_factory(rules), 1).agents[0].bad_masks(1, 0) == 1);
}

TEST_CASE("the environment gets clipped actions, and the buffer keeps the raw ones") {
  const Trajectories out = play(toy_factory(duo()), 1, -7);
  CHECK(out.agents[1].rewards(0, 0) == -1);
  CHECK(out.agents[1].actions(0, 0) == -7);
}

TEST_CASE("a bad value or an empty mask is an error that names the agent and the step") {
  ToyRules rules = duo();
  rules.observe = [](const ToyState& state, int agent, const ObservationSlot& slot) {
    slot.values[0] = state.step == 2 && agent == 1 ? NAN : 0;
  };
  CHECK_FAILS(NonFiniteError, play(toy_factory(rules), 3),
              "the observation of driver is nan at step 2 of episode 0 in environment 0");
  rules = duo();
  rules.step = [](const ToyState&, Actions, const Outcome& outcome) {
    outcome.rewards[0] = INFINITY;
  };
  CHECK_FAILS(NonFiniteError, play(toy_factory(rules), 1), "the reward of mortal is inf at step 0");
  rules.step = [](const ToyState&, Actions, const Outcome&) {};
  CHECK_FAILS(RunError, play(toy_factory(rules), 3),
              "mortal is alive but has no available action at step 2");
  CHECK_FAILS(NonFiniteError, play(toy_factory(duo()), 1, NAN), "the action of driver is nan");
}

Trajectories play_spread(uint64_t seed, Purpose purpose, int threads) {
  VectorEnv envs(configure_environment("pettingzoo_mpe", R"({"max_cycles": 1})"), 12, seed,
                 purpose);
  Trajectories out(envs.spec(), 30, 12);
  ThreadPool(threads).run(threads, [&](int block) {
    const Range own = even_part(12, threads, block);
    envs.reset(out, own);
    for (int t = 0; t < 30; ++t) envs.step(out, t, own);
  });
  return out;
}

TEST_CASE("threads that take blocks of environments write what one thread does") {
  CHECK(values(play_spread(1, Purpose::kEpisodes, 4).states[0].values) ==
        values(play_spread(1, Purpose::kEpisodes, 1).states[0].values));
}

TEST_CASE("no two seeds, environments, episodes or purposes share a start") {
  std::set<std::vector<float>> starts;
  for (const uint64_t seed : {1, 2, 3}) {
    for (const Purpose purpose : {Purpose::kEpisodes, Purpose::kEvaluationEpisodes}) {
      const Trajectories out = play_spread(seed, purpose, 1);
      for (int start = 0; start < 31 * 12; ++start) {
        const auto seen = out.agents[0].obs.values.row(start / 12, start % 12);
        starts.emplace(seen.begin(), seen.end());
      }
    }
  }
  CHECK(starts.size() == 3 * 2 * 31 * 12);
}

}  // namespace
}  // namespace harl::testing
