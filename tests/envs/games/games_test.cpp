#include "harl/core/util/errors.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

using Values = std::vector<float>;

TEST_CASE("a matrix game pays from its table, with agent 0 outermost") {
  Stepper game("matrix_game", R"({"payoff": [[1, 2, 3], [4, 5, 6]], "rounds": 2})");
  CHECK(game.observation(0) == Values{1, 0, 0, 0, 0, 0});
  game.step({{1}, {0}});
  CHECK(game.rewards == Values{4, 4});
  CHECK(game.observation(1) == Values{1, 0, 1, 1, 0, 0});
  CHECK(game.terminated[0] == 0);
  game.step({{0}, {2}});
  CHECK(game.rewards == Values{3, 3});
  CHECK(game.terminated[0] == 1);

  Stepper duel("matrix_game", R"({"agent_payoffs": [[[3, 0], [5, 1]], [[3, 5], [0, 1]]]})");
  duel.step({{1}, {0}});
  CHECK(duel.rewards == Values{5, 0});
}

TEST_CASE("a malformed payoff table is refused at its fault") {
  CHECK_FAILS(ConfigError, Stepper("matrix_game", R"({"payoff": [[1, 2], [3]]})"),
              "env_args.payoff[1] is '[3]'; it must be a list of 2");
  CHECK_FAILS(ConfigError, Stepper("matrix_game", R"({"payoff": [[1, "x"]]})"), "payoff[0][1]");
  CHECK_FAILS(ConfigError, Stepper("matrix_game", R"({"payoff": 3})"),
              "nested once for each agent");
  CHECK_FAILS(ConfigError, Stepper("matrix_game", R"({"agent_payoffs": [[[1]]]})"),
              "a table for each agent");
}

TEST_CASE("the memory task shows one agent the cue only at the start") {
  Stepper game("memory", R"({"cues": 3, "delay": 1})");
  game.set("cue", 2);
  CHECK(game.observation(0) == Values{0, 0, 1, 0});
  game.step({{2}, {2}});
  CHECK(game.rewards == Values{0, 0});
  CHECK(game.observation(0) == Values{0, 0, 0, 1});
  CHECK(game.observation(1) == Values{0, 0, 1, 1});
  game.step({{2}, {2}});
  CHECK(game.rewards == Values{1, 1});
  CHECK(game.terminated[1] == 1);
}

}  // namespace
}  // namespace harl::testing
