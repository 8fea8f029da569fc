// The two kinds of plot, and how each is drawn at any size.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runners/report/draw/axis.hpp"
#include "runners/report/draw/shapes.hpp"
#include "runners/report/statistics/statistics.hpp"

namespace harl::report {

struct Line {
  int style;
  std::string name;
  std::vector<double> x;
  std::vector<Estimate> y;
  /// A single run beside the means.
  bool is_thin = false;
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

using Plot = std::variant<LinePlot, IntervalPlot>;

/// On a page, and in files of no given size.
constexpr double kPanelWidth = 360;

/// The height below which the plot's text would collide.
double least_height(const Plot& plot, double width);

/// Without a `height`, it gets one that suits it.
Panel draw(const Plot& plot, double width = kPanelWidth, std::optional<double> height = {});

}  // namespace harl::report
