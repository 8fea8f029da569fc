// What recordings of the originals do not show: names, masks, time limits, shaping and saved games.
#include "envs/overcooked/rules.hpp"

#include <set>

#include "envs/rware/rules.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

using Numbers = std::vector<int>;

Stepper game_named(const std::string& family, const std::string& scenario,
                   const std::string& more = "") {
  return {family, R"({"scenario": ")" + scenario + '"' + more + "}"};
}

TEST_CASE("grid games: a name that is no task is refused, with the cause") {
  const std::vector<std::array<const char*, 3>> cases = {
      {"lbf", "8x8-2p-2f-coop", "not of the form"},
      {"lbf", "Foraging-8x8-2p-2f-v0", "v1, v2 or v3"},
      {"lbf", "Foraging-grid-8x8-2p-2f-v3", "--env gymnasium"},
      {"lbf", "Foraging-8x9-2p-2f-v3", "not square"},
      {"lbf", "Foraging-20x20-2p-2f-v3", "20 for its side, which must be from 5 to 19"},
      {"lbf", "Foraging-8x8-1p-2f-v3", "number of players"},
      {"lbf", "Foraging-8x8-2p-10f-v3", "number of foods"},
      {"lbf", "Foraging-9s-8x8-2p-2f-v3", "sight"},
      {"lbf", "Foraging-5x5-17p-1f-v1", "no room"},
      {"rware", "rware-tiny-4ag", "not of the form"},
      {"rware", "rware-tiny-4ag-v1", "only the rules of v2"},
      {"rware", "rware-tiny-20ag-v2", "from 1 to 19"},
      {"rware", "rware-tiny-1ag-hard-v2", "requests 0 of its 32 shelves"},
      {"rware", "rware-tiny-16ag-easy-v2", "requests 32 of its 32 shelves"},
      {"overcooked", "cramped", "cramped_room"},
  };
  for (const auto& [family, scenario, cause] : cases) {
    CHECK_FAILS(ConfigError, game_named(family, scenario), cause);
  }
}

TEST_CASE("grid games: a name may have its package before it, and any letter case") {
  for (const char* name : {"lbforaging:Foraging-8x8-2p-2f-v3", " foraging-8X8-2p-2f-V3 "}) {
    CHECK(game_named("lbf", name).spec().name == "Foraging-8x8-2p-2f-v3");
  }
  CHECK(game_named("rware", "rware:RWARE-tiny-4ag-v2").spec().name == "rware-tiny-4ag-v2");
}

TEST_CASE("grid games: the largest tasks start") {
  CHECK(game_named("lbf", "Foraging-19x19-19p-9f-v3").observation(18).size() == 84);
  CHECK(game_named("lbf", "Foraging-5x5-16p-9f-v1").observation(0)[2] == 0);  // No food has room.
  CHECK(game_named("rware", "rware-large-19ag-easy-v2").saved().at("shelves").bytes.size() == 464);
}

TEST_CASE("grid games: a masked action plays as waiting does, whatever the others do") {
  struct Case {
    const char* family;
    const char* scenario;
    const char* more;
    float wait;
  };
  for (const Case& task : {Case{"lbf", "Foraging-5x5-4p-2f-v3", "", 0},
                           {"rware", "rware-tiny-12ag-v2", "", 0},
                           {"overcooked", "forced_coord", R"(, "random_reset": true)", 4}}) {
    Stepper game = game_named(task.family, task.scenario, task.more);
    const int agents = game.spec().agent_count();
    const int choices = game.spec().agents[0].action.mask_width();
    RandomStream random(1);
    int masked = 0;
    for (int step = 0; step < 3000; ++step) {
      std::vector<std::vector<float>> actions(agents);
      for (std::vector<float>& action : actions) action = {1.0F * random.below(choices)};
      std::vector<std::vector<float>> waiting = actions;
      for (int agent = 0; agent < agents; ++agent) {
        if (mask_of(game, agent)[static_cast<int>(actions[agent][0])] == 0)
          waiting[agent] = {task.wait};
      }
      masked += waiting != actions ? 1 : 0;
      const StoredArrays before = game.saved();
      const RandomStream draws = game.random;
      game.step(waiting);
      const StoredArrays expected = game.saved();
      game.environment().serialize(Archive::restoring_from(before));
      game.random = draws;
      game.step(actions);
      REQUIRE_MESSAGE((game.saved() == expected), task.scenario);
      if (game.terminated[0] != 0 || game.truncated[0] != 0) game.reset();
    }
    CHECK(masked > 300);
  }
  CHECK(!game_named("lbf", "Foraging-8x8-2p-2f-v3", R"(, "mask_actions": false)")
             .spec()
             .agents[0]
             .has_action_mask);
}

TEST_CASE("grid games: the last food ends the game, and the step limit only cuts it") {
  Stepper game = game_named("lbf", "Foraging-5x5-2p-1f-coop-v3", R"(, "max_steps": 2)");
  game.set("players", Numbers{11, 13});
  game.set("player_levels", Numbers{1, 2});
  game.set("foods", Numbers{12});
  game.set("food_levels", Numbers{3});
  game.set("all_food", 3);
  CHECK(mask_of(game, 0) == std::vector<uint8_t>{1, 1, 1, 1, 0, 1});
  game.step({{5}, {0}});
  CHECK(game.rewards == std::vector<float>{0, 0});
  const StoredArrays one_step_left = game.saved();
  game.step({{5}, {5}});
  CHECK(game.rewards == std::vector<float>{1.0F / 3, 2.0F / 3});
  CHECK((game.terminated[0] == 1 && game.truncated[0] == 0));
  game.environment().serialize(Archive::restoring_from(one_step_left));
  game.step({{0}, {0}});
  CHECK((game.terminated[0] == 0 && game.truncated[0] == 1));
}

TEST_CASE("grid games: a ring of robots turns, and a new request is any other shelf") {
  using namespace rware;
  Stepper game = game_named("rware", "rware-tiny-4ag-v2");
  game.set("robots", Numbers{0, 1, 11, 10});
  game.set("headings", Numbers{kRight, kDown, kLeft, kUp});
  game.step({{kForward}, {kForward}, {kForward}, {kForward}});
  CHECK((game.observation(0)[0] == 1 && game.observation(3)[1] == 0));

  constexpr int kAboveGoal = 94;
  std::vector<uint8_t> shelves(110, kNoShelf);
  std::fill_n(shelves.begin(), 28, kIdleShelf);
  std::fill_n(shelves.begin() + 28, 3, kRequestedShelf);
  shelves[kAboveGoal] = kRequestedShelf;
  std::set<int> requested;
  for (int trial = 0; trial < 400; ++trial) {
    game.reset();
    game.set("shelves", shelves);
    game.set("robots", Numbers{kAboveGoal, 0, 1, 2});
    game.set("headings", Numbers(4, kDown));
    game.set("loaded", Numbers{1, 0, 0, 0});
    game.step({{kForward}, {kWait}, {kWait}, {kWait}});
    REQUIRE(game.rewards == std::vector<float>{1, 0, 0, 0});
    const std::vector<std::byte> after = game.saved().at("shelves").bytes;
    requested.insert(std::ranges::find(after, std::byte{kRequestedShelf}) - after.begin());
  }
  CHECK((requested.size() == 28 && *requested.rbegin() == 27));
}

TEST_CASE("grid games: a cook's hints fade as training goes, and an evaluation has none") {
  using namespace overcooked;
  Stepper game = game_named("overcooked", "cramped_room", R"(, "shaping_steps": 1000)");
  const auto reward_for_an_onion = [&] {
    game.reset();
    game.set("cooks", Numbers{7, 8});
    game.set("headings", Numbers{kUp, kUp});
    game.set("held", Numbers{kOnion, kNothing});
    game.step({{kInteract}, {kWait}});
    return game.rewards[1];
  };
  CHECK(reward_for_an_onion() == 0);
  for (const auto& [steps, reward] : {std::pair{0, 3.0}, {750, 0.75}, {1000, 0.0}, {5000, 0.0}}) {
    game.environment().note_training_steps(steps);
    CHECK(reward_for_an_onion() == reward);
  }
  const std::vector<float> state = state_of(game);
  CHECK(state.size() == 75);
  CHECK(state[14 + 3 * 2] == 1.0F / 3);
  CHECK((state[14 + 3 * 7] == 1 && state[14 + 3 * 8 + 1] == 1 && state.back() == 1.0F / 400));
}

TEST_CASE("grid games: a saved game that leaves its grid is refused") {
  Stepper kitchen = game_named("overcooked", "cramped_room");
  CHECK_FAILS(ConfigError, kitchen.set("cooks", Numbers{0, 8}), "does not fit cramped_room");
  Stepper other = game_named("overcooked", "cramped_room");
  CHECK_FAILS(ConfigError, other.set("contents", Numbers(20, 9)), "does not fit cramped_room");
  CHECK_FAILS(ConfigError, game_named("rware", "rware-tiny-2ag-v2").set("robots", Numbers{0, 110}),
              "robots");
}

}  // namespace
}  // namespace harl::testing
