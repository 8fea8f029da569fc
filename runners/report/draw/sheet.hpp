// Lays plots out for a file: in a grid, over one legend.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runners/report/draw/plot.hpp"
#include "runners/report/request.hpp"

namespace harl::report {

/// The styles of all the panels, each once and in order.
std::vector<int> styles_of(std::span<const Panel> panels);

/// `names` has one for each style, and `note` is small print below the legend. Text has the same
/// size whatever `size` is, unless the plots would not fit; then all is scaled down.
Sheet lay_out(std::span<const Plot> plots, std::span<const std::string> names,
              const std::string& note, const FigureSize& size);

}  // namespace harl::report
