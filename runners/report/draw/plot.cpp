#include "runners/report/draw/plot.hpp"

#include <algorithm>
#include <array>

#include "harl/core/util/text.hpp"

namespace harl::report {
namespace {

using Anchor = Label::Anchor;

constexpr double kTop = 30;
constexpr double kRightMargin = 16;
/// For the ticks and the label of the horizontal axis.
constexpr double kFoot = 44;
constexpr double kTickSize = 11;
constexpr double kLeastLineHeight = 150;
constexpr Pen kAxisPen = {0.8};
constexpr Pen kGridPen = {0.7};

/// Adds the title, and the horizontal axis with its grid lines.
void add_frame(Panel& panel, const std::string& x_label, const Axis& x, double left) {
  const double width = panel.size.width;
  const double right = width - kRightMargin;
  const double bottom = panel.size.height - kFoot;
  // Long text uses the margin too. Bold letters are a little wider than the estimate.
  const auto centre = [&](double length) {
    return length < right - left ? (left + right) / 2 : width / 2;
  };
  Layer grid{kGrid};
  Layer ink{kInk};
  const Point top = {centre(1.08 * text_width(panel.title, 13)), 19};
  ink.shapes.emplace_back(
      fitted({panel.title, top, Anchor::kMiddle, 13, Label::Manner::kBold}, (width - 12) / 1.08));
  ink.shapes.emplace_back(Segment{{left, bottom}, {right, bottom}, kAxisPen});
  ink.shapes.emplace_back(fitted(
      {x_label, {centre(text_width(x_label) - 24), bottom + 34}, Anchor::kMiddle}, width - 16));
  for (const Axis::Tick& tick : x.ticks(36)) {
    const double at = x(tick.value);
    grid.shapes.emplace_back(Segment{{at, kTop}, {at, bottom}, kGridPen});
    ink.shapes.emplace_back(Segment{{at, bottom}, {at, bottom + 4}, kAxisPen});
    ink.shapes.emplace_back(
        fitted({tick.label, {at, bottom + 17}, Anchor::kMiddle, kTickSize}, 60));
  }
  panel.layers.insert(panel.layers.begin(), std::move(grid));
  panel.layers.push_back(std::move(ink));
}

/// Returns where the axis stands, which is as far in as its ticks' labels need.
double add_vertical_axis(Panel& panel, const std::string& y_label, const Axis& y) {
  const double bottom = panel.size.height - kFoot;
  const std::vector<Axis::Tick> ticks = y.ticks(22);
  double left = 54;
  for (const Axis::Tick& tick : ticks) {
    left = std::max(left, 28 + std::min(text_width(tick.label, kTickSize), 60.0));
  }
  Layer grid{kGrid};
  Layer ink{kInk};
  ink.shapes.emplace_back(Segment{{left, kTop}, {left, bottom}, kAxisPen});
  // A long label reaches down beside the foot, and keeps clear of the title.
  Label label = fitted({y_label, {}, Anchor::kMiddle, kFontSize, Label::Manner::kUpwards},
                       panel.size.height - kTop);
  const double length = text_width(label.words, label.size);
  label.place = {15, std::max((kTop + bottom) / 2, kTop - 3 + length / 2)};
  ink.shapes.emplace_back(std::move(label));
  for (const Axis::Tick& tick : ticks) {
    const double at = y(tick.value);
    grid.shapes.emplace_back(Segment{{left, at}, {panel.size.width - kRightMargin, at}, kGridPen});
    ink.shapes.emplace_back(Segment{{left - 4, at}, {left, at}, kAxisPen});
    ink.shapes.emplace_back(fitted({tick.label, {left - 6, at + 4}, Anchor::kEnd, kTickSize}, 60));
  }
  panel.layers.push_back(std::move(grid));
  panel.layers.push_back(std::move(ink));
  return left;
}

Shape band(const Line& line, const Axis& x, const Axis& y) {
  if (line.x.size() == 1) {
    const double at = x(line.x[0]);
    return Segment{{at, y(line.y[0].low)}, {at, y(line.y[0].high)}, {6, 0.25}};
  }
  Polygon polygon{.opacity = 0.15};
  for (size_t index = 0; index < line.x.size(); ++index) {
    polygon.points.push_back({x(line.x[index]), y(line.y[index].high)});
  }
  for (size_t index = line.x.size(); index-- > 0;) {
    polygon.points.push_back({x(line.x[index]), y(line.y[index].low)});
  }
  return polygon;
}

/// The plot's span, and the ends of bands that are no further from it than it is long.
Span span_with_bands(const LinePlot& plot) {
  const auto [low, high] = plot.y_span;
  Span span = plot.y_span;
  for (const Line& line : plot.lines) {
    for (const Estimate& point : line.y) {
      if (low - point.low <= high - low) span.include(point.low);
      if (point.high - high <= high - low) span.include(point.high);
    }
  }
  return span;
}

bool is_cut(const Line& line, const Axis& y) {
  return std::ranges::any_of(line.y, [&](const Estimate& point) {
    return point.has_interval() && !(y.shows(point.low) && y.shows(point.high));
  });
}

/// A few markers tell lines apart without colour. `phase`, in [0, 1), keeps those of different
/// lines from covering each other.
Layer stroke(const Line& line, const Axis& x, const Axis& y, double phase) {
  constexpr int kMarkers = 4;
  std::vector<Point> points(line.x.size());
  for (size_t index = 0; index < points.size(); ++index) {
    points[index] = {x(line.x[index]), y(line.y[index].value)};
  }
  Layer layer{.colour = colour_of(line.style), .tooltip = line.name};
  layer.shapes.emplace_back(Polyline{points, line.is_thin ? Pen{0.8} : pen_of(line.style)});
  if (line.is_thin) {
    layer.shapes.push_back(marker_of(line.style, points.back(), 1.8));
    return layer;
  }
  for (int number = 0; number < kMarkers; ++number) {
    const auto index =
        static_cast<size_t>((number + phase) / kMarkers * static_cast<double>(points.size()));
    layer.shapes.push_back(marker_of(line.style, points[index]));
  }
  return layer;
}

Panel draw_lines(const LinePlot& plot, Size size) {
  Panel panel{plot.title, size};
  const double bottom = size.height - kFoot;
  const double right = size.width - kRightMargin;
  Span x_span{plot.x_start, plot.x_start};
  for (const Line& line : plot.lines) x_span.include(line.x.back());
  Axis x(x_span, 0);
  Axis y(span_with_bands(plot), 0.05);
  y.place(bottom, kTop);
  const double left = add_vertical_axis(panel, plot.y_label, y);
  x.place(left, right);
  add_frame(panel, plot.x_label, x, left);

  const bool has_cut_band =
      std::ranges::any_of(plot.lines, [&](const Line& line) { return is_cut(line, y); });
  for (const Line& line : plot.lines) {
    if (!line.y.front().has_interval()) continue;
    panel.layers.push_back(
        {.colour = colour_of(line.style), .shapes = {band(line, x, y)}, .is_cut = has_cut_band});
  }
  if (has_cut_band) {
    // The panel says so, since its file has no caption.
    panel.frame = Frame{{left, kTop}, {right - left + 3, bottom - kTop}};
    const Label remark{"shading is cut at the frame", {right - 4, bottom - 5}, Anchor::kEnd, 9.5};
    panel.layers.push_back({kInk, {remark}});
  }
  for (const Line& line : plot.lines) {
    const double phase =
        (static_cast<double>(panel.styles.size()) + 0.5) / static_cast<double>(plot.lines.size());
    panel.layers.push_back(stroke(line, x, y, phase));
    panel.styles.push_back(line.style);
  }
  return panel;
}

Layer interval_row(const IntervalRow& row, const Axis& x, double y) {
  const Estimate& estimate = row.estimate;
  Layer layer{.colour = colour_of(row.style),
              .tooltip = text("{}: {:.4g}", row.label, estimate.value)};
  if (estimate.has_interval()) {
    layer.tooltip += text(" [{:.4g}, {:.4g}]", estimate.low, estimate.high);
    layer.shapes.emplace_back(Segment{{x(estimate.low), y}, {x(estimate.high), y}, {14, 0.35}});
  }
  layer.shapes.emplace_back(Segment{{x(estimate.value), y - 9}, {x(estimate.value), y + 9}, {2.4}});
  for (const double dot : row.dots) layer.shapes.emplace_back(Circle{{x(dot), y}, 2.4, 1.1});
  return layer;
}

double widest_label(const IntervalPlot& plot) {
  double widest = 0;
  for (const IntervalRow& row : plot.rows) widest = std::max(widest, text_width(row.label));
  return widest;
}

/// Long labels go above their rows, where they have the whole width.
bool has_labels_above(const IntervalPlot& plot, double width) {
  return widest_label(plot) > 0.375 * width;
}

Panel draw_intervals(const IntervalPlot& plot, Size size) {
  static constexpr std::array<double, 2> kReferenceDashes = {3, 2};
  Span span;
  for (const IntervalRow& row : plot.rows) {
    for (const double value : {row.estimate.value, row.estimate.low, row.estimate.high}) {
      span.include(value);
    }
    for (const double dot : row.dots) span.include(dot);
  }
  const bool labels_above = has_labels_above(plot, size.width);
  const double left = labels_above ? 16 : widest_label(plot) + 18;
  const double right = size.width - kRightMargin;
  const double pitch = (size.height - kTop - kFoot - 4) / static_cast<double>(plot.rows.size());
  Axis x(plot.x_span.value_or(span), plot.x_span ? 0.02 : 0.06);
  x.place(left, right);

  Panel panel{plot.title, size};
  add_frame(panel, plot.x_label, x, left);
  double top = kTop;
  for (const IntervalRow& row : plot.rows) {
    const double y = top + pitch / 2 + (labels_above ? 7 : 1);
    if (labels_above) panel.layers.push_back({kGrid, {Segment{{left, top}, {right, top}, Pen()}}});
    Layer ink{kInk};
    if (plot.reference) {
      const double at = x(*plot.reference);
      ink.shapes.emplace_back(Segment{
          {at, labels_above ? y - 9 : top + 2}, {at, top + pitch}, {0.8, 1, kReferenceDashes}});
    }
    ink.shapes.emplace_back(
        labels_above ? fitted({row.label, {left, y - 13}, Anchor::kStart, 11}, right - left)
                     : fitted({row.label, {left - 8, y + 4}, Anchor::kEnd}, left - 18));
    panel.layers.push_back(std::move(ink));
    panel.layers.push_back(interval_row(row, x, y));
    top += pitch;
  }
  return panel;
}

}  // namespace

double least_height(const Plot& plot, double width) {
  const auto* intervals = std::get_if<IntervalPlot>(&plot);
  if (intervals == nullptr) return kLeastLineHeight;
  const double pitch = has_labels_above(*intervals, width) ? 38 : 26;
  return kTop + pitch * static_cast<double>(intervals->rows.size()) + 4 + kFoot;
}

Panel draw(const Plot& plot, double width, std::optional<double> height) {
  if (const auto* lines = std::get_if<LinePlot>(&plot)) {
    return draw_lines(*lines, {width, height.value_or(std::round(84 + width / 2))});
  }
  return draw_intervals(std::get<IntervalPlot>(plot),
                        {width, height.value_or(least_height(plot, width))});
}

}  // namespace harl::report
