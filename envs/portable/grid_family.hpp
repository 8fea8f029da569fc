// What the families of games on a grid share on the host.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "envs/environment.hpp"
#include "envs/frame.hpp"
#include "envs/portable/grid.hpp"

namespace harl::portable {

/// A family lists this group, whose option `like_agents` reads.
extern OptionGroup mask_options;

/// `count` agents named agent_0, agent_1 and so on.
std::vector<AgentSpec> like_agents(const Config& config, int count, const Space& observation,
                                   int actions);

/// An entity for each cell of a grid, with `width` values from column `first` on. Its constants are
/// its row and column, counted from `origin`.
EntityKind cells_as_entities(const Grid& grid, int first, int width, Cell origin = {});

/// `EnvironmentFamily::tasks` for these values of `scenario`.
std::vector<std::string> scenario_tasks(const std::vector<std::string>& scenarios);

/// A scenario in lower case, without the `package:` that Gymnasium's names may begin with.
std::string plain_name(std::string_view scenario, std::string_view package);

/// Stores each cell as its index in the grid.
void serialize_cells(const Archive& archive, std::string_view name, std::span<Cell> cells,
                     const Grid& grid);

/// Draws the empty grid, in which a cell is a square of side 1, and looks at all of it.
void draw_grid(const Grid& grid, Frame& frame);
/// A place in a cell, by default its centre. `down` grows as rows do.
Frame::Point place_in(Cell cell, double right = 0, double down = 0);
Frame::Shape& draw_square(Cell cell, double side, Frame::Colour colour, Frame& frame);

}  // namespace harl::portable
