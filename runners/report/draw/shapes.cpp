#include "runners/report/draw/shapes.hpp"

#include <algorithm>
#include <array>

#include "runners/report/write/escape.hpp"

namespace harl::report {
namespace {

/// Okabe and Ito's palette for colour-blind readers, less its yellow, which fades on white.
constexpr std::array<Colour, 7> kColours = {{{"c0", 0x0072b2, 0x3d9be0},
                                             {"c1", 0xd55e00, 0xf0701f},
                                             {"c2", 0x009e73, 0x1fbf92},
                                             {"c3", 0xcc79a7, 0xe08fbd},
                                             {"c4", 0xe69f00, 0xf5c13d},
                                             {"c5", 0x56b4e9, 0xa5dcfa},
                                             {"c6", 0x333333, 0xe6e6e6}}};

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

std::span<const Colour> style_colours() { return kColours; }

Colour colour_of(int style) { return kColours[style % kColours.size()]; }

Shape marker_of(int style, Point centre, double radius) {
  // Of radius about 1; the first is a disc. Five shapes and seven colours make 35 pairs.
  static const std::vector<std::vector<Point>> outlines = {
      std::vector<Point>(),
      {{-0.9, -0.9}, {0.9, -0.9}, {0.9, 0.9}, {-0.9, 0.9}},
      {{0.0, -1.25}, {1.2, 0.85}, {-1.2, 0.85}},
      {{0.0, -1.3}, {1.15, 0.0}, {0.0, 1.3}, {-1.15, 0.0}},
      {{0.0, 1.25}, {1.2, -0.85}, {-1.2, -0.85}}};
  Marker marker{outlines[style % outlines.size()]};
  if (marker.corners.empty()) return Circle{centre, radius};
  for (Point& corner : marker.corners) {
    corner = {centre.x + radius * corner.x, centre.y + radius * corner.y};
  }
  return marker;
}

Pen pen_of(int style) {
  static const std::vector<std::vector<double>> patterns = {
      std::vector<double>(), {6.0, 3.0}, {1.5, 2.5}, {7.0, 2.5, 1.5, 2.5}};
  return {.width = 1.8, .dashes = patterns[style / kColours.size() % patterns.size()]};
}

Layer swatch_of(int style, Point start) {
  return {colour_of(style),
          {Segment{start, {start.x + kSwatchWidth, start.y}, pen_of(style)},
           marker_of(style, {start.x + kSwatchWidth / 2, start.y})}};
}

double text_width(std::string_view words, double size) {
  double ems = 0;
  for (const char32_t letter : characters(words)) ems += letter_width(letter);
  return ems * size;
}

Label fitted(Label label, double room) {
  constexpr double kSmallest = 9.5;
  label.size = std::clamp(room / std::max(text_width(label.words, 1), 1.0), kSmallest, label.size);
  const std::u32string whole = characters(label.words);
  label.words = to_bytes(whole);
  for (size_t half = std::min<size_t>(whole.size() / 2, 100);
       half > 0 && text_width(label.words, label.size) > room + 0.01; --half) {
    label.words = to_bytes(whole.substr(0, half) + U"…" + whole.substr(whole.size() - half + 1));
  }
  return label;
}

}  // namespace harl::report
