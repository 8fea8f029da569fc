#include "envs/portable/grid_family.hpp"

#include "harl/core/util/text.hpp"

namespace harl::portable {

OptionGroup mask_options("env_args");

namespace {

const Option<bool> kMaskActions(mask_options, "mask_actions", true,
                                "Mask the actions that plainly do nothing, such as a step into a "
                                "wall. The originals have no masks.");

}  // namespace

std::vector<AgentSpec> like_agents(const Config& config, int count, const Space& observation,
                                   int actions) {
  std::vector<AgentSpec> agents(count, {.observation = observation,
                                        .action = Space::discrete(actions),
                                        .has_action_mask = config[kMaskActions]});
  for (int agent = 0; agent < count; ++agent) agents[agent].name = text("agent_{}", agent);
  return agents;
}

EntityKind cells_as_entities(const Grid& grid, int first, int width, Cell origin) {
  EntityKind cells = EntityKind::in_a_row("cells", first, grid.cells(), width);
  for (int index = 0; index < grid.cells(); ++index) {
    const Cell place = grid.cell(index) - origin;
    cells.constants.push_back(static_cast<float>(place.row));
    cells.constants.push_back(static_cast<float>(place.column));
  }
  cells.position = {width, width + 1};
  return cells;
}

std::vector<std::string> scenario_tasks(const std::vector<std::string>& scenarios) {
  std::vector<std::string> tasks = scenarios;
  for (std::string& task : tasks) task = text(R"({{"scenario": "{}"}})", task);
  return tasks;
}

std::string plain_name(std::string_view scenario, std::string_view package) {
  const std::string name = lower_case(trimmed(scenario));
  const std::string prefix = text("{}:", package);
  return name.substr(name.starts_with(prefix) ? prefix.size() : 0);
}

void serialize_cells(const Archive& archive, std::string_view name, std::span<Cell> cells,
                     const Grid& grid) {
  std::vector<int> indices;
  for (const Cell cell : cells) indices.push_back(grid.index(cell));
  archive.bounded_field(name, indices, 0, grid.cells() - 1);
  for (size_t at = 0; at < cells.size(); ++at) cells[at] = grid.cell(indices[at]);
}

void draw_grid(const Grid& grid, Frame& frame) {
  constexpr double kMargin = 0.3;
  const Frame::Area area = {{0, -1.0 * grid.rows}, {1.0 * grid.columns, 0}};
  frame.view = {{-kMargin, area.low.y - kMargin}, {area.high.x + kMargin, kMargin}};
  frame.background = Frame::kMist;
  frame.rectangle(area.low, area.high, Frame::kPaper);
  frame.grid(area, 1);
}

Frame::Point place_in(Cell cell, double right, double down) {
  return {cell.column + 0.5 + right, -(cell.row + 0.5 + down)};
}

Frame::Shape& draw_square(Cell cell, double side, Frame::Colour colour, Frame& frame) {
  return frame.rectangle(place_in(cell, -side / 2, -side / 2), place_in(cell, side / 2, side / 2),
                         colour);
}

}  // namespace harl::portable
