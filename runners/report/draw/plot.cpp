#include "runners/report/draw/plot.hpp"

#include <algorithm>

#include "harl/core/util/text.hpp"
#include "runners/report/draw/svg.hpp"

namespace harl::report {
namespace {

using svg::Axis;

constexpr double kTop = 30;
constexpr double kRight = kPanelWidth - 16;
/// For the ticks and the label of the horizontal axis.
constexpr double kFoot = 44;
constexpr double kTickSize = 11;

/// The title, and the horizontal axis with its grid lines.
std::string frame(const std::string& title, const std::string& x_label, const Axis& x, double left,
                  double bottom) {
  // A long title uses the margin too. Bold letters are a little wider than the estimate.
  const bool fits = 1.08 * svg::text_width(title, 13) < kRight - left;
  const double centre = (left + kRight) / 2;
  std::string ink = svg::label(title, fits ? centre : kPanelWidth / 2, 19, "middle",
                               (kPanelWidth - 12) / 1.08, 13, R"(font-weight="bold")");
  ink += svg::segment(left, bottom, kRight, bottom, R"(stroke-width="0.8")");
  ink += svg::label(x_label, centre, bottom + 34, "middle", kRight - left + 24);
  std::string grid;
  for (const Axis::Tick& tick : x.ticks()) {
    const double at = x(tick.value);
    grid += svg::segment(at, kTop, at, bottom, R"(stroke-width="0.7")");
    ink += svg::segment(at, bottom, at, bottom + 4, R"(stroke-width="0.8")");
    ink += svg::label(tick.label, at, bottom + 17, "middle", 60, kTickSize);
  }
  return svg::in_grid_colour(grid) + svg::in_ink(ink);
}

std::string band(const Line& line, const Axis& x, const Axis& y) {
  if (!line.y.front().has_interval()) return "";
  if (line.x.size() == 1) {
    return svg::segment(x(line.x[0]), y(line.y[0].low), x(line.x[0]), y(line.y[0].high),
                        R"(stroke-width="6" opacity="0.25")");
  }
  std::string points;
  for (size_t index = 0; index < line.x.size(); ++index) {
    points += text("{:.1f},{:.1f} ", x(line.x[index]), y(line.y[index].high));
  }
  for (size_t index = line.x.size(); index-- > 0;) {
    points += text("{:.1f},{:.1f} ", x(line.x[index]), y(line.y[index].low));
  }
  return text(R"(<polygon points="{}" opacity="0.15"/>)", points);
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

/// The panel says that it is cut, since its file has no caption.
std::string cut_to_frame(const LinePlot& plot, const std::string& bands, double left,
                         double bottom) {
  // All of a page's panels share one space of names.
  const size_t name = std::hash<std::string>()(plot.title + plot.x_label + bands);
  return text(
             R"(<clipPath id="frame-{:x}"><rect x="{:.1f}" y="{}" width="{:.1f}" height="{}"/></clipPath>)",
             name, left, kTop, kRight - left + 3, bottom - kTop) +
         text(R"svg(<g clip-path="url(#frame-{:x})">{}</g>)svg", name, bands) +
         svg::in_ink(svg::label("shading is cut at the frame", kRight - 4, bottom - 5, "end", 200,
                                9.5, R"(font-style="italic")"));
}

/// A few markers tell lines apart without colour. `phase`, in [0, 1), keeps those of different
/// lines from covering each other.
std::string stroke(const Line& line, const Axis& x, const Axis& y, double phase) {
  constexpr int kMarkers = 4;
  std::string points;
  for (size_t index = 0; index < line.x.size(); ++index) {
    points += text("{:.1f},{:.1f} ", x(line.x[index]), y(line.y[index].value));
  }
  std::string elements = text(
      R"(<polyline points="{}" fill="none" stroke="currentColor" stroke-linejoin="round" {}/>)",
      points,
      line.is_thin ? R"(stroke-width="0.8")" : R"(stroke-width="1.8" )" + svg::dashes(line.style));
  if (line.is_thin) {
    return elements + svg::marker(line.style, x(line.x.back()), y(line.y.back().value), 1.8);
  }
  for (int number = 0; number < kMarkers; ++number) {
    const auto index =
        static_cast<size_t>((number + phase) / kMarkers * static_cast<double>(line.x.size()));
    elements += svg::marker(line.style, x(line.x[index]), y(line.y[index].value));
  }
  return elements;
}

std::string interval_row(const IntervalRow& row, const Axis& x, double y) {
  const Estimate& estimate = row.estimate;
  std::string elements;
  std::string tooltip = text("{}: {:.4g}", row.label, estimate.value);
  if (estimate.has_interval()) {
    tooltip += text(" [{:.4g}, {:.4g}]", estimate.low, estimate.high);
    elements += svg::segment(x(estimate.low), y, x(estimate.high), y,
                             R"(stroke-width="14" opacity="0.35")");
  }
  elements +=
      svg::segment(x(estimate.value), y - 9, x(estimate.value), y + 9, R"(stroke-width="2.4")");
  for (const double dot : row.dots) {
    elements += text(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.4" fill="none" stroke="currentColor" )"
                     R"(stroke-width="1.1"/>)",
                     x(dot), y);
  }
  return svg::in_style(row.style, tooltip, elements);
}

}  // namespace

void Span::include(double value) {
  low = std::fmin(low, value);
  high = std::fmax(high, value);
}

Panel draw(const LinePlot& plot) {
  Panel panel{plot.title, 264};
  const double bottom = panel.height - kFoot;
  Span x_span{plot.x_start, plot.x_start};
  for (const Line& line : plot.lines) x_span.include(line.x.back());
  Axis x(x_span, 0);
  Axis y(span_with_bands(plot), 0.05);
  y.place(bottom, kTop);
  double left = 54;
  for (const Axis::Tick& tick : y.ticks()) {
    left = std::max(left, 28 + std::min(svg::text_width(tick.label, kTickSize), 60.0));
  }
  x.place(left, kRight);

  std::string grid;
  std::string ink = svg::segment(left, kTop, left, bottom, R"(stroke-width="0.8")");
  ink += svg::label(plot.y_label, -(kTop + bottom) / 2, 15, "middle", bottom - kTop + 30,
                    svg::kFontSize, R"svg(transform="rotate(-90)")svg");
  for (const Axis::Tick& tick : y.ticks()) {
    const double at = y(tick.value);
    grid += svg::segment(left, at, kRight, at, R"(stroke-width="0.7")");
    ink += svg::segment(left - 4, at, left, at, R"(stroke-width="0.8")");
    ink += svg::label(tick.label, left - 6, at + 4, "end", 60, kTickSize);
  }
  panel.elements = svg::in_grid_colour(grid) + frame(plot.title, plot.x_label, x, left, bottom) +
                   svg::in_ink(ink);
  std::string bands;
  for (const Line& line : plot.lines) {
    bands += svg::in_style(line.style, "", band(line, x, y));
    panel.has_cut_band = panel.has_cut_band || is_cut(line, y);
  }
  panel.elements += panel.has_cut_band ? cut_to_frame(plot, bands, left, bottom) : bands;
  for (const Line& line : plot.lines) {
    const double phase =
        (static_cast<double>(panel.styles.size()) + 0.5) / static_cast<double>(plot.lines.size());
    panel.elements += svg::in_style(line.style, line.name, stroke(line, x, y, phase));
    panel.styles.push_back(line.style);
  }
  return panel;
}

Panel draw(const IntervalPlot& plot) {
  double widest = 0;
  Span span;
  for (const IntervalRow& row : plot.rows) {
    widest = std::max(widest, svg::text_width(row.label));
    for (const double value : {row.estimate.value, row.estimate.low, row.estimate.high}) {
      span.include(value);
    }
    for (const double dot : row.dots) span.include(dot);
  }
  // Long labels go above their rows, where they have the whole width.
  const bool labels_above = widest > 135;
  const double left = labels_above ? 16 : widest + 18;
  const double pitch = labels_above ? 38 : 26;
  const double bottom = kTop + pitch * static_cast<double>(plot.rows.size()) + 4;
  Axis x(plot.x_span.value_or(span), plot.x_span ? 0.02 : 0.06);
  x.place(left, kRight);

  Panel panel{plot.title, bottom + kFoot, frame(plot.title, plot.x_label, x, left, bottom)};
  double y = kTop - 12;
  for (const IntervalRow& row : plot.rows) {
    y += pitch;
    if (labels_above) {
      panel.elements += svg::in_grid_colour(svg::segment(left, y - 26, kRight, y - 26));
    }
    if (plot.reference) {
      const double at = x(*plot.reference);
      panel.elements += svg::in_ink(svg::segment(at, y - (labels_above ? 9 : 12), at, y + 12,
                                                 R"(stroke-width="0.8" stroke-dasharray="3 2")"));
    }
    panel.elements += interval_row(row, x, y);
    panel.elements +=
        svg::in_ink(labels_above ? svg::label(row.label, left, y - 13, "start", kRight - left, 11)
                                 : svg::label(row.label, left - 8, y + 4, "end", widest));
  }
  return panel;
}

}  // namespace harl::report
