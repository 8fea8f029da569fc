// Plots as SVG. Shapes carry their colours for a white ground as attributes, which any editor
// reads, and classes through which the page gives them others in the dark.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runners/report/statistics/statistics.hpp"

namespace harl::report {

/// One plot, as SVG elements in a box that is kPanelWidth wide.
struct Panel {
  std::string title;
  double height;
  std::string elements;
  /// The styles that a legend must explain.
  std::vector<int> styles;
  /// Whether a band goes beyond the axes.
  bool has_cut_band = false;
};

constexpr double kPanelWidth = 360;

struct Line {
  /// Each number has its own colour, marker and dashes.
  int style;
  std::string name;
  std::vector<double> x;
  std::vector<Estimate> y;
  /// A single run beside the means.
  bool is_thin = false;
};

struct Span {
  void include(double value);

  double low = NAN;
  double high = NAN;
};

struct LinePlot {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Line> lines;
  /// The values to show. The axis grows to hold the bands, unless that would flatten the lines.
  Span y_span;
  double x_start = 0;
};

struct IntervalRow {
  int style;
  std::string label;
  Estimate estimate;
  /// Single runs.
  std::vector<double> dots;
};

struct IntervalPlot {
  std::string title;
  std::string x_label;
  std::vector<IntervalRow> rows;
  /// The ends of what is measured, where it has any.
  std::optional<Span> x_span;
  /// A value to mark with a line.
  std::optional<double> reference;
};

Panel draw(const LinePlot& plot);
Panel draw(const IntervalPlot& plot);

/// The styles of all the panels, each once and in order.
std::vector<int> styles_of(std::span<const Panel> panels);

/// An <svg> element for a page.
std::string inline_svg(const Panel& panel);
/// An <svg> element that shows a style in a page's legend.
std::string inline_swatch(int style);
/// The CSS rules that recolour plots for a dark ground.
std::string dark_plot_rules();

/// A file with the panels in a grid, over one legend. `names` has one for each style.
std::string svg_file(std::span<const Panel> panels, std::span<const std::string> names);

}  // namespace harl::report
