// The family `rware`: the multi-robot warehouse, by the names of the package rware 2.0.0.
#include <map>
#include <regex>

#include "envs/portable/environment.hpp"
#include "envs/portable/grid_family.hpp"
#include "envs/rware/rules.hpp"
#include "harl/core/util/text.hpp"

namespace harl::rware {
namespace {

OptionGroup options("env_args");
const Option<std::string> kScenario(
    options, "scenario", "rware-tiny-4ag-v2",
    "The task, as rware-tiny-4ag[-easy|-hard]-v2. The size is tiny, small, medium or large. Each "
    "robot has one request, or two if easy, or half of one if hard.");
const Option<int> kMaxSteps(options, "max_steps", 500, "The steps in an episode.",
                            between(1, 1'000'000));

class Warehouse final : public portable::RulesEnvironment<Rules> {
 public:
  using RulesEnvironment::RulesEnvironment;

  void draw(Frame& frame) override {
    frame.step_seconds = 0.12;
    portable::draw_grid(rules().grid, frame);
    for (int which = 0; which < Rules::kGoals; ++which) {
      portable::draw_square(rules().goal(which), 1, Frame::kInk, frame);
      frame.label(portable::place_in(rules().goal(which)), 0.5, "G", Frame::kWhite);
    }
    // A load is drawn with its robot, so that it glides along.
    auto standing = state().shelves;
    for (int robot = 0; robot < rules().robots; ++robot) {
      if (state().loaded[robot] != 0)
        standing[rules().grid.index(state().robots[robot])] = kNoShelf;
    }
    for (int index = 0; index < rules().grid.cells(); ++index) {
      const Cell cell = rules().grid.cell(index);
      if (!rules().is_aisle(cell)) draw_shelf(cell, standing[index], frame);
    }
    for (int robot = 0; robot < rules().robots; ++robot) draw_robot(robot, frame);
  }

 private:
  static void draw_shelf(Cell cell, uint8_t shelf, Frame& frame) {
    const Frame::Colour colour = shelf == kRequestedShelf ? Frame::palette(2) : Frame::kGrey;
    portable::draw_square(cell, 0.86, colour.faded(shelf == kNoShelf ? 0 : 1), frame);
  }

  void draw_robot(int robot, Frame& frame) {
    const Cell cell = state().robots[robot];
    const bool is_loaded = state().loaded[robot] != 0;
    const Cell ahead = portable::up_down_left_right(state().headings[robot]);
    draw_shelf(cell, is_loaded ? state().shelves[rules().grid.index(cell)] : uint8_t{kNoShelf},
               frame);
    frame.circle(portable::place_in(cell), 0.33, Frame::palette(is_loaded ? 3 : 1))
        .outlined(Frame::kWhite, 0.05);
    frame.line(
        {portable::place_in(cell), portable::place_in(cell, 0.33 * ahead.column, 0.33 * ahead.row)},
        0.1, Frame::kInk);
  }

  void serialize_state(const Archive& archive) override {
    Rules::State& floor = state();
    const auto of_robots = [&](auto& all) { return std::span(all).first(rules().robots); };
    portable::serialize_cells(archive, "robots", of_robots(floor.robots), rules().grid);
    archive.bounded_field("headings", of_robots(floor.headings), 0, kHeadingCount - 1);
    archive.bounded_field("loaded", of_robots(floor.loaded), 0, 1);
    archive.field("shelves", std::span(floor.shelves).first(rules().grid.cells()));
  }
};

Rules rules_of(const std::string& scenario) {
  const auto refuse = [&](const std::string& reason) {
    throw ConfigError(text("the warehouse scenario {} {}", in_quotes(scenario), reason));
  };
  static const std::regex kName(R"(rware-(tiny|small|medium|large)-(\d{1,4})ag(-easy|-hard)?-v2)");
  if (scenario.ends_with("-v1")) refuse("is of version 1, and only the rules of v2 are native");
  std::smatch parts;
  if (!std::regex_match(scenario, parts, kName)) {
    refuse(
        "is not of the form rware-tiny-4ag[-easy|-hard]-v2, with a size of tiny, small, medium or "
        "large; for the package's other tasks, use --env gymnasium");
  }
  const std::map<std::string, portable::Grid> racks_of_size = {
      {"tiny", {1, 3}}, {"small", {2, 3}}, {"medium", {2, 5}}, {"large", {3, 5}}};
  const portable::Grid racks = racks_of_size.at(parts[1]);
  const int robots = std::stoi(parts[2]);
  if (robots < 1 || robots > Rules::kMostAgents) {
    refuse(text("has {} robots, and must have from 1 to {}", robots, Rules::kMostAgents));
  }
  Rules rules{.grid = {racks.rows * (Rules::kRackLength + 1) + 2, racks.columns * 3 + 1},
              .robots = robots,
              .shelves = (racks.cells() - 1) * 2 * Rules::kRackLength,
              .requests = robots};
  if (parts[3].matched) rules.requests = parts[3] == "-easy" ? 2 * robots : robots / 2;
  if (rules.requests < 1 || rules.requests >= rules.shelves) {
    refuse(text("requests {} of its {} shelves, and must request some but not all", rules.requests,
                rules.shelves));
  }
  return rules;
}

EnvironmentFactory configure(const Config& config) {
  const std::string name = portable::plain_name(config[kScenario], "rware");
  Rules rules = rules_of(name);
  rules.max_steps = config[kMaxSteps];
  const EntityKind window =
      portable::cells_as_entities({3, 3}, Rules::kOwnFeatures, Rules::kCellFeatures, {1, 1});
  const Space observation = Space::unbounded(Rules::kObservationSize)
                                .with_entities({.kinds = {window}, .are_relative = true});
  const TaskSpec spec{
      .name = name,
      .agents = portable::like_agents(config, rules.robots, observation, kActionCount),
      .settled_options = {{"scenario", name}}};
  return [rules, spec] { return std::make_unique<Warehouse>(rules, spec); };
}

std::vector<std::string> tasks() {
  return portable::scenario_tasks({"rware-tiny-2ag-v2", "rware-tiny-4ag-v2", "rware-small-4ag-v2"});
}

const Registration<EnvironmentFamily> registration({
    .name = "rware",
    .help = "The multi-robot warehouse: robots deliver the shelves that are requested.",
    .options = {&options, &portable::mask_options},
    .configure = configure,
    .tasks = tasks,
});

}  // namespace
}  // namespace harl::rware
