#pragma once

#include <optional>
#include <vector>

#include "runners/sweep/field.hpp"

namespace harl::sweep {

/// Every point of the grid with every random draw; one empty point without either. A draw of an
/// option depends on the seed, the option's key and the draw's number alone, so more draws or more
/// options leave the others as they were.
std::vector<Settings> search_points(const std::optional<Field>& grid,
                                    const std::optional<Field>& random);

}  // namespace harl::sweep
