#include "runners/report/draw/svg.hpp"

#include <array>

#include "harl/core/util/text.hpp"
#include "runners/report/write/escape.hpp"

namespace harl::report {
namespace {

constexpr std::string_view kFont = R"(font-family="Helvetica, Arial, sans-serif")";

std::string coordinates(std::span<const Point> points) {
  std::string list;
  for (const Point& point : points) list += text("{:.1f},{:.1f} ", point.x, point.y);
  return list;
}

std::string attributes_of(const Pen& pen) {
  std::string all = text(R"(fill="none" stroke="currentColor" stroke-width="{}")", pen.width);
  if (pen.opacity < 1) all += text(R"( opacity="{}")", pen.opacity);
  std::vector<std::string> dashes;
  for (const double length : pen.dashes) dashes.push_back(text("{}", length));
  return dashes.empty() ? all : text(R"({} stroke-dasharray="{}")", all, join(dashes, " "));
}

std::string element(const Segment& segment) {
  return text(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" {}/>)", segment.from.x, segment.from.y,
              segment.to.x, segment.to.y, attributes_of(segment.pen));
}

std::string element(const Polyline& line) {
  return text(R"(<polyline points="{}" stroke-linejoin="round" {}/>)", coordinates(line.points),
              attributes_of(line.pen));
}

std::string element(const Polygon& polygon) {
  return text(R"(<polygon points="{}" opacity="{}"/>)", coordinates(polygon.points),
              polygon.opacity);
}

std::string element(const Circle& circle) {
  return text(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" {}/>)", circle.centre.x, circle.centre.y,
              circle.radius, circle.line_width > 0 ? attributes_of({circle.line_width}) : "");
}

std::string element(const Marker& marker) {
  return text(R"(<path d="M{}z"/>)", coordinates(marker.corners));
}

std::string element(const Label& label) {
  // Both are in the order of their enumerations.
  constexpr std::array<std::string_view, 3> kAnchors = {"start", "middle", "end"};
  constexpr std::array<std::string_view, 3> kManners = {"", R"( font-weight="bold")",
                                                        R"svg( transform="rotate(-90)")svg"};
  const Point place =
      label.manner == Label::Manner::kUpwards ? Point{-label.place.y, label.place.x} : label.place;
  return text(R"(<text x="{:.1f}" y="{:.1f}" font-size="{:.3g}" text-anchor="{}"{}>{}</text>)",
              place.x, place.y, label.size, kAnchors.at(static_cast<size_t>(label.anchor)),
              kManners.at(static_cast<size_t>(label.manner)), markup_text(label.words));
}

std::string group(const Layer& layer, std::string_view frame_name = "") {
  std::string all = text(R"(<g class="{}" color="#{:06x}" fill="currentColor")", layer.colour.name,
                         layer.colour.on_light);
  all += layer.is_cut ? text(R"svg( clip-path="url(#{})">)svg", frame_name) : ">";
  if (!layer.tooltip.empty()) all += text("<title>{}</title>", markup_text(layer.tooltip));
  for (const Shape& shape : layer.shapes) {
    all += std::visit([](const auto& one) { return element(one); }, shape);
  }
  return all + "</g>\n";
}

std::string elements_of(const Panel& panel) {
  const auto groups = [&](std::string_view frame_name) {
    std::string all;
    for (const Layer& layer : panel.layers) all += group(layer, frame_name);
    return all;
  };
  if (!panel.frame) return groups("");
  // All of a page's panels share one space of names.
  const std::string name = text("frame-{:x}", std::hash<std::string>()(panel.title + groups("")));
  const auto& [corner, size] = *panel.frame;
  return text(R"(<clipPath id="{}"><rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)"
              "</clipPath>{}",
              name, corner.x, corner.y, size.width, size.height, groups(name));
}

}  // namespace

std::string inline_svg(const Panel& panel) {
  return text(R"(<svg viewBox="0 0 {:.0f} {:.0f}" role="img" aria-label="{}" {}>{}</svg>)",
              panel.size.width, panel.size.height, markup_text(panel.title), kFont,
              elements_of(panel));
}

std::string inline_swatch(int style) {
  return text(R"(<svg width="{}" height="12" aria-hidden="true">{}</svg>)", kSwatchWidth,
              group(swatch_of(style, {0, 6})));
}

std::string dark_plot_rules() {
  const auto rule = [](const Colour& colour) {
    return text(".{}{{color:#{:06x}}}", colour.name, colour.on_dark);
  };
  std::string rules = rule(kInk) + rule(kGrid);
  for (const Colour& colour : style_colours()) rules += rule(colour);
  return rules;
}

std::string svg_file(const Sheet& sheet) {
  std::string elements;
  for (const Panel& panel : sheet.panels) {
    elements += text(R"svg(<g transform="translate({:.1f} {:.1f})">{}</g>)svg", panel.origin.x,
                     panel.origin.y, elements_of(panel));
  }
  const auto [width, height] = sheet.size;
  return text(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0:.6g}" height="{1:.6g}" viewBox="0 0 {2:.6g} {3:.6g}" {4}>
<rect width="{2:.6g}" height="{3:.6g}" fill="#ffffff"/>
{5}</svg>
)",
              width * sheet.scale, height * sheet.scale, width, height, kFont, elements);
}

}  // namespace harl::report
