// Pictures as SVG. Shapes carry their colours for a white ground as attributes, which any editor
// reads, and classes through which the page gives them others in the dark.
#pragma once

#include <string>

#include "runners/report/draw/shapes.hpp"

namespace harl::report {

/// An <svg> element for a page.
std::string inline_svg(const Panel& panel);
/// An <svg> element that shows a style in a page's legend.
std::string inline_swatch(int style);
/// The CSS rules that recolour plots for a dark ground.
std::string dark_plot_rules();

std::string svg_file(const Sheet& sheet);

}  // namespace harl::report
