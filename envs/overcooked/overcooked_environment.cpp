// The family `overcooked`: the five classic kitchens, by the names of JaxMARL 0.2.0.
#include "envs/overcooked/drawing.hpp"
#include "envs/overcooked/rules.hpp"
#include "envs/portable/environment.hpp"
#include "envs/portable/grid_family.hpp"
#include "harl/core/util/text.hpp"

namespace harl::overcooked {
namespace {

struct Layout {
  std::string_view name;
  /// Rows of `Fixture`s between slashes, with 1 and 2 where the cooks start.
  std::string_view rows;
};

constexpr std::array<Layout, 5> kLayouts = {{
    {"cramped_room", "##P##/o1 2o/#   #/#d#S#"},
    {"asymm_advantages", "#########/o #S#o# S/#   P   #/# 1 P2  #/###d#d###"},
    {"coord_ring", "###P#/# 1 P/d2# #/o   #/#oS##"},
    {"forced_coord", "###P#/o #2P/o1# #/d # #/###S#"},
    {"counter_circuit", "###PP###/# 1    #/d #### S/#     2#/###oo###"},
}};

std::vector<std::string> layout_names() {
  std::vector<std::string> names(kLayouts.size());
  std::ranges::transform(kLayouts, names.begin(), &Layout::name);
  return names;
}

OptionGroup options("env_args");
const Option<std::string> kScenario(options, "scenario", "cramped_room", "The kitchen.",
                                    one_of(layout_names));
const Option<int> kMaxSteps(options, "max_steps", 400, "The steps in an episode.",
                            between(1, 1'000'000));
const Option<bool> kRandomReset(options, "random_reset", false,
                                "Draw the cooks' places and items and the pots' states anew for "
                                "each episode. Otherwise only the cooks' headings are drawn.");
const Option<int64_t> kShapingSteps(
    options, "shaping_steps", 2'500'000,
    "In training, onions in a pot, plates and soups are rewarded too, with a weight that falls in "
    "a line from 1 to 0 over this many steps. Evaluations and `score` count only served soups.",
    at_least(0));

class Kitchen final : public portable::RulesEnvironment<Rules> {
 public:
  Kitchen(const Rules& terms, const TaskSpec& task, int64_t shaping_steps)
      : RulesEnvironment(terms, task), shaping_steps_(shaping_steps) {
    state().cooks = terms.starts;
  }

  void note_training_steps(int64_t steps) override {
    const auto left = static_cast<double>(shaping_steps_ - steps);
    rules().hint_weight =
        left > 0 ? static_cast<float>(left / static_cast<double>(shaping_steps_)) : 0;
  }

  void draw(Frame& frame) override { draw_kitchen(rules(), state(), frame); }

 private:
  void serialize_state(const Archive& archive) override {
    Rules::State& now = state();
    const portable::Grid& grid = rules().grid;
    archive.bounded_field("served", now.served, 0, 2 * rules().max_steps);
    portable::serialize_cells(archive, "cooks", now.cooks, grid);
    archive.bounded_field("headings", now.headings, 0, kHeadingCount - 1);
    archive.bounded_field("held", now.held, 0, kItemCount - 1);
    archive.bounded_field("contents", std::span(now.contents).first(grid.cells()), 0,
                          Rules::kReady);

    // The rules index by these.
    for (int index = 0; index < grid.cells(); ++index) {
      const char fixture = rules().fixtures[index];
      const bool has_cook = std::ranges::count(now.cooks, grid.cell(index)) > 0;
      if ((has_cook && fixture != kFloor) ||
          (fixture != kPot && now.contents[index] >= kItemCount)) {
        throw ConfigError(text("the saved kitchen does not fit {} in cell {}", spec().name, index));
      }
    }
  }

  int64_t shaping_steps_;
};

Rules rules_of(const Layout& layout) {
  const std::vector<std::string> rows = split(layout.rows, '/');
  Rules rules{.grid = {static_cast<int>(rows.size()), static_cast<int>(rows[0].size())}};
  for (int index = 0; index < rules.grid.cells(); ++index) {
    const Cell cell = rules.grid.cell(index);
    const char mark = rows[cell.row][cell.column];
    const bool is_start = mark == '1' || mark == '2';
    if (is_start) rules.starts[mark - '1'] = cell;
    rules.fixtures.at(index) = is_start ? char{kFloor} : mark;
  }
  return rules;
}

EnvironmentFactory configure(const Config& config) {
  const std::string name = config[kScenario];
  Rules rules = rules_of(*std::ranges::find(kLayouts, name, &Layout::name));
  rules.starts_at_random = config[kRandomReset];
  rules.max_steps = config[kMaxSteps];
  const Space observation =
      Space::box(rules.observation_size(), 0, Rules::kReady - Rules::kRecipe)
          .with_entities({{portable::cells_as_entities(rules.grid, 0, kPlaneCount)}});
  const int first_cell = Rules::kMostAgents * Rules::kCookFeatures;
  const TaskSpec spec{
      .name = name,
      .agents = portable::like_agents(config, Rules::kMostAgents, observation, kActionCount),
      .state = Space::box(rules.state_size(), 0, 1)
                   .with_entities({{portable::cells_as_entities(rules.grid, first_cell, 3)}}),
      .rewards_are_shared = true,
      .statistics = {"score"}};
  return [rules, spec, shaping_steps = config[kShapingSteps]] {
    return std::make_unique<Kitchen>(rules, spec, shaping_steps);
  };
}

const Registration<EnvironmentFamily> registration({
    .name = "overcooked",
    .help = "Overcooked: two cooks make onion soup in a small kitchen, as in JaxMARL.",
    .options = {&options, &portable::mask_options},
    .configure = configure,
    .tasks = [] { return portable::scenario_tasks(layout_names()); },
});

}  // namespace
}  // namespace harl::overcooked
