#include "runners/report/draw/svg.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "harl/core/util/text.hpp"
#include "runners/report/write/escape.hpp"

namespace harl::report {
namespace {

struct Colour {
  std::string_view on_light;
  std::string_view on_dark;
};

/// Okabe and Ito's palette for colour-blind readers, less its yellow, which fades on white.
constexpr std::array<Colour, 7> kColours = {{{"#0072b2", "#3d9be0"},
                                             {"#d55e00", "#f0701f"},
                                             {"#009e73", "#1fbf92"},
                                             {"#cc79a7", "#e08fbd"},
                                             {"#e69f00", "#f5c13d"},
                                             {"#56b4e9", "#a5dcfa"},
                                             {"#333333", "#e6e6e6"}}};
constexpr Colour kInk = {"#222222", "#d9dde3"};
constexpr Colour kGrid = {"#e4e4e4", "#30353d"};

/// Paths of radius about 1. Five shapes and seven colours make 35 pairs.
constexpr std::array<std::string_view, 5> kMarkers = {
    "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0z", "M-.9-.9h1.8v1.8h-1.8z", "M0-1.25L1.2 .85H-1.2z",
    "M0-1.3L1.15 0L0 1.3L-1.15 0z", "M0 1.25L1.2-.85H-1.2z"};
constexpr std::array<std::string_view, 4> kDashes = {"", "6 3", "1.5 2.5", "7 2.5 1.5 2.5"};

constexpr std::string_view kFont = R"(font-family="Helvetica, Arial, sans-serif")";
constexpr double kSwatchWidth = 26;
constexpr double kLegendRow = 18;

std::string coloured(std::string_view name, const Colour& colour, std::string_view elements) {
  return text(R"(<g class="{}" color="{}" fill="currentColor">{}</g>)"
              "\n",
              name, colour.on_light, elements);
}

std::string swatch(int style, double x, double y) {
  return svg::in_style(
      style, "",
      svg::segment(x, y, x + kSwatchWidth, y, R"(stroke-width="1.8" )" + svg::dashes(style)) +
          svg::marker(style, x + kSwatchWidth / 2, y));
}

/// Entries flow into centred rows. `top` moves below them.
std::string legend(const std::vector<int>& styles, std::span<const std::string> names, double width,
                   double& top) {
  constexpr double kGap = 16;
  const double room = width - kSwatchWidth - 2 * kGap;
  std::string rows;
  std::string row;
  double used = 0;
  const auto end_row = [&] {
    rows += text(R"svg(<g transform="translate({:.1f} {:.1f})">{}</g>)svg",
                 (width - used + kGap) / 2, top + kLegendRow / 2, row);
    row.clear();
    used = 0;
    top += kLegendRow;
  };
  for (const int style : styles) {
    const double entry = kSwatchWidth + 5 + std::min(svg::text_width(names[style]), room) + kGap;
    if (used > 0 && used + entry > width) end_row();
    row += swatch(style, used, 0);
    row += svg::in_ink(svg::label(names[style], used + kSwatchWidth + 5, 4, "start", room));
    used += entry;
  }
  if (!row.empty()) end_row();
  return rows;
}

/// In ems, roughly as in Helvetica.
double letter_width(char32_t letter) {
  if (letter >= 0x2E80) return 1;
  if (std::u32string_view(U" .,:;!'|()[]-/fijlrtI").find(letter) != std::u32string_view::npos) {
    return 0.31;
  }
  if (letter == 'm' || letter == 'M' || letter == 'W') return 0.87;
  return letter >= 'A' && letter <= 'Z' ? 0.71 : 0.57;
}

}  // namespace

namespace svg {

std::string in_style(int style, std::string_view tooltip, std::string_view elements) {
  const size_t colour = style % kColours.size();
  const std::string title = tooltip.empty() ? "" : text("<title>{}</title>", markup_text(tooltip));
  return coloured(text("c{}", colour), kColours[colour], title + std::string(elements));
}

std::string in_ink(std::string_view elements) { return coloured("ink", kInk, elements); }

std::string in_grid_colour(std::string_view elements) { return coloured("grid", kGrid, elements); }

std::string segment(double x1, double y1, double x2, double y2, std::string_view attributes) {
  return text(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" fill="none" stroke="currentColor" {}/>)",
              x1, y1, x2, y2, attributes);
}

std::string marker(int style, double x, double y, double radius) {
  return text(R"svg(<path d="{}" transform="translate({:.1f} {:.1f}) scale({})"/>)svg",
              kMarkers[style % kMarkers.size()], x, y, radius);
}

std::string dashes(int style) {
  const std::string_view pattern = kDashes[style / kColours.size() % kDashes.size()];
  return pattern.empty() ? "" : text(R"(stroke-dasharray="{}")", pattern);
}

double text_width(std::string_view words, double size) {
  double ems = 0;
  for (const char32_t letter : characters(words)) ems += letter_width(letter);
  return ems * size;
}

std::string label(std::string_view words, double x, double y, std::string_view anchor, double room,
                  double size, std::string_view attributes) {
  constexpr double kSmallest = 9.5;
  size = std::clamp(room / std::max(text_width(words, 1), 1.0), kSmallest, size);
  const std::u32string whole = characters(words);
  std::string shown(words);
  for (size_t half = std::min<size_t>(whole.size() / 2, 100);
       half > 0 && text_width(shown, size) > room + 0.01; --half) {
    shown = to_bytes(whole.substr(0, half) + U"…" + whole.substr(whole.size() - half + 1));
  }
  return text(R"(<text x="{:.1f}" y="{:.1f}" font-size="{:.3g}" text-anchor="{}" {}>{}</text>)", x,
              y, size, anchor, attributes, markup_text(shown));
}

Axis::Axis(Span span, double margin) : span_(span) {
  if (std::isnan(span_.low)) span_ = {0, 1};
  const double size = std::max(std::abs(span_.low), std::abs(span_.high));
  double extra = margin * (span_.high - span_.low);
  if (span_.high - span_.low <= 1e-9 * size || size < 1e-30) extra = std::max(0.05 * size, 0.5);
  span_.low -= extra;
  span_.high += extra;
}

void Axis::place(double from, double to) {
  from_ = from;
  to_ = to;
}

double Axis::operator()(double value) const {
  return std::lerp(from_, to_, (value - span_.low) / (span_.high - span_.low));
}

std::vector<Axis::Tick> Axis::ticks() const {
  const double least = (span_.high - span_.low) / 6.5;
  double step = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {2., 2.5, 2.}) {
    if (step < least) step *= factor;
  }
  const int decimals = std::max(0, static_cast<int>(-std::floor(std::log10(step) + 1e-9)));
  const bool is_extreme = decimals > 6 || step >= 1e6;
  std::vector<Tick> ticks;
  const auto last = static_cast<int64_t>(std::floor(span_.high / step + 1e-9));
  for (auto index = static_cast<int64_t>(std::ceil(span_.low / step - 1e-9)); index <= last;
       ++index) {
    const double value = static_cast<double>(index) * step;
    const std::string digits =
        is_extreme ? text("{:.4g}", value) : text("{:.{}f}", value, decimals);
    ticks.push_back({value, replaced(digits, "-", "−")});
  }
  return ticks;
}

}  // namespace svg

std::vector<int> styles_of(std::span<const Panel> panels) {
  std::set<int> styles;
  for (const Panel& panel : panels) styles.insert(panel.styles.begin(), panel.styles.end());
  return {styles.begin(), styles.end()};
}

std::string inline_svg(const Panel& panel) {
  return text(R"(<svg viewBox="0 0 {} {:.0f}" role="img" aria-label="{}" {}>{}</svg>)", kPanelWidth,
              panel.height, markup_text(panel.title), kFont, panel.elements);
}

std::string inline_swatch(int style) {
  return text(R"(<svg width="{}" height="12" aria-hidden="true">{}</svg>)", kSwatchWidth,
              swatch(style, 0, 6));
}

std::string dark_plot_rules() {
  std::string rules = text(".ink{{color:{}}}.grid{{color:{}}}", kInk.on_dark, kGrid.on_dark);
  for (size_t index = 0; index < kColours.size(); ++index) {
    rules += text(".c{}{{color:{}}}", index, kColours[index].on_dark);
  }
  return rules;
}

std::string svg_file(std::span<const Panel> panels, std::span<const std::string> names) {
  const size_t columns = panels.size() == 4 ? 2 : std::min<size_t>(panels.size(), 3);
  const double width = static_cast<double>(columns) * kPanelWidth;
  std::string elements;
  double top = 0;
  double bottom = 0;
  for (size_t index = 0; index < panels.size(); ++index) {
    if (index % columns == 0) top = bottom;
    elements +=
        text(R"svg(<g transform="translate({} {:.0f})">{}</g>)svg",
             static_cast<double>(index % columns) * kPanelWidth, top, panels[index].elements);
    bottom = std::max(bottom, top + panels[index].height);
  }
  elements += legend(styles_of(panels), names, width, bottom);
  return text(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1:.0f}" viewBox="0 0 {0} {1:.0f}" {2}>
<rect width="{0}" height="{1:.0f}" fill="#ffffff"/>
{3}</svg>
)",
              width, bottom + 4, kFont, elements);
}

}  // namespace harl::report
