// The family `lbf`: level-based foraging, by the names and versions of the package lbforaging.
#include <regex>

#include "envs/lbf/rules.hpp"
#include "envs/portable/environment.hpp"
#include "envs/portable/grid_family.hpp"
#include "harl/core/util/text.hpp"

namespace harl::lbf {
namespace {

constexpr int kSmallestSide = 5;
constexpr int kLargestSide = 19;
constexpr int kHighestFoodLevel = Rules::kLargestParty * Rules::kHighestPlayerLevel;

OptionGroup options("env_args");
const Option<std::string> kScenario(
    options, "scenario", "Foraging-8x8-2p-2f-coop-v3",
    "The task, as Foraging[-2s]-8x8-2p-2f[-coop]-v3: sight, size, players, foods and version. v1 "
    "and v2 have the lighter food of 2021.");
const Option<int> kMaxSteps(options, "max_steps", 50, "The most steps in an episode.",
                            between(1, 1'000'000));

class Foraging final : public portable::RulesEnvironment<Rules> {
 public:
  using RulesEnvironment::RulesEnvironment;

  int shortest_episode() const override { return 1; }

  void draw(Frame& frame) override {
    const Rules::State& field = state();
    frame.step_seconds = 0.25;
    portable::draw_grid(rules().grid, frame);
    const auto add = [&](Cell cell, int level, Frame::Colour colour) {
      frame.circle(portable::place_in(cell), 0.38, colour);
      frame.label(portable::place_in(cell), 0.5, level > 0 ? std::to_string(level) : "",
                  Frame::kWhite.faded(colour.opacity));
    };
    for (int food = 0; food < rules().foods; ++food) {
      const int level = field.food_levels[food];
      add(field.foods[food], level, Frame::palette(3).faded(level > 0 ? 1 : 0));
    }
    for (int player = 0; player < rules().players; ++player) {
      add(field.players[player], field.player_levels[player], Frame::palette(0));
    }
  }

 private:
  void serialize_state(const Archive& archive) override {
    Rules::State& field = state();
    const auto of_players = [&](auto& all) { return std::span(all).first(rules().players); };
    const auto of_foods = [&](auto& all) { return std::span(all).first(rules().foods); };
    archive.bounded_field("all_food", field.all_food, 0, rules().foods * kHighestFoodLevel);
    portable::serialize_cells(archive, "players", of_players(field.players), rules().grid);
    archive.bounded_field("player_levels", of_players(field.player_levels), 0,
                          Rules::kHighestPlayerLevel);
    portable::serialize_cells(archive, "foods", of_foods(field.foods), rules().grid);
    archive.bounded_field("food_levels", of_foods(field.food_levels), 0, kHighestFoodLevel);
  }
};

Rules rules_of(const std::string& scenario) {
  const auto refuse = [&](const std::string& reason) {
    throw ConfigError(text("the foraging scenario {} {}", in_quotes(scenario), reason));
  };
  static const std::regex kName(
      R"(Foraging(?:-(\d{1,4})s)?-(\d{1,4})x(\d{1,4})-(\d{1,4})p-(\d{1,4})f(-coop)?-v([123]))");
  std::smatch parts;
  if (!std::regex_match(scenario, parts, kName)) {
    refuse(
        "is not of the form Foraging[-2s]-8x8-2p-2f[-coop]-v3, with a version of v1, v2 or v3; "
        "for the package's other tasks, use --env gymnasium");
  }
  const auto number = [&](int part, std::string_view what, int low, int high) {
    const int value = std::stoi(parts[part]);
    if (value < low || value > high) {
      refuse(text("has {} for its {}, which must be from {} to {}", value, what, low, high));
    }
    return value;
  };
  const int side = number(2, "side", kSmallestSide, kLargestSide);
  if (std::stoi(parts[3]) != side) refuse("is not square");
  const Rules rules{.grid = {side, side},
                    .players = number(4, "number of players", 2, Rules::kMostAgents),
                    .foods = number(5, "number of foods", 1, Rules::kMostFoods),
                    .sight = parts[1].matched ? number(1, "sight", 1, side) : side,
                    .cooperative = parts[6].matched,
                    .start_side = parts[7] == "1" ? side - 1 : side,
                    .draws_highest_level = parts[7] == "3"};
  if (rules.players > rules.start_side * rules.start_side) refuse("has no room for its players");
  return rules;
}

/// Each entry is a row, a column and a level. The observer's own comes between the two kinds.
Entities entities_of(const Rules& rules) {
  const int own = 3 * rules.foods;
  Entities entities{.kinds = {EntityKind::in_a_row("foods", 0, rules.foods, 3),
                              EntityKind::in_a_row("players", own + 3, rules.players - 1, 3)},
                    .own_position = {own, own + 1}};
  for (EntityKind& kind : entities.kinds) {
    kind.present_if = {2};
    kind.position = {0, 1};
  }
  return entities;
}

EnvironmentFactory configure(const Config& config) {
  std::string name = portable::plain_name(config[kScenario], "lbforaging");
  if (name.starts_with("foraging")) name[0] = 'F';
  Rules rules = rules_of(name);
  rules.max_steps = config[kMaxSteps];
  std::vector<float> low;
  std::vector<float> high;
  for (int entry = 0; entry < rules.foods + rules.players; ++entry) {
    const auto edge = static_cast<float>(rules.grid.rows - 1);
    const float level = entry < rules.foods ? kHighestFoodLevel : Rules::kHighestPlayerLevel;
    low.insert(low.end(), {-1, -1, 0});
    high.insert(high.end(), {edge, edge, level});
  }
  const Space observation = Space::box(low, high).with_entities(entities_of(rules));
  const TaskSpec spec{
      .name = name,
      .agents = portable::like_agents(config, rules.players, observation, kActionCount),
      .settled_options = {{"scenario", name}}};
  return [rules, spec] { return std::make_unique<Foraging>(rules, spec); };
}

/// Those of the 2021 benchmark that have configs, and two of them by today's rules.
std::vector<std::string> tasks() {
  return portable::scenario_tasks(
      {"Foraging-8x8-2p-2f-coop-v1", "Foraging-2s-8x8-2p-2f-coop-v1", "Foraging-10x10-3p-3f-v1",
       "Foraging-2s-10x10-3p-3f-v1", "Foraging-15x15-3p-5f-v1", "Foraging-15x15-4p-3f-v1",
       "Foraging-15x15-4p-5f-v1", "Foraging-8x8-2p-2f-coop-v3", "Foraging-15x15-3p-5f-v3"});
}

const Registration<EnvironmentFamily> registration({
    .name = "lbf",
    .help = "Level-based foraging: players with levels load food together.",
    .options = {&options, &portable::mask_options},
    .configure = configure,
    .tasks = tasks,
});

}  // namespace
}  // namespace harl::lbf
