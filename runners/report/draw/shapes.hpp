// A picture as plain shapes, from which each file format is written. Units are 1/96 inch, from the
// top left.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace harl::report {

constexpr double kUnitsPerInch = 96;
constexpr double kFontSize = 12;

struct Point {
  double x = 0;
  double y = 0;
};

struct Size {
  double width = 0;
  double height = 0;
};

struct Pen {
  double width = 1;
  double opacity = 1;
  /// The lengths of dashes and gaps in turn; empty for a solid line.
  std::span<const double> dashes;
};

struct Segment {
  Point from;
  Point to;
  Pen pen;
};

struct Polyline {
  std::vector<Point> points;
  Pen pen;
};

struct Polygon {
  std::vector<Point> points;
  double opacity;
};

struct Circle {
  Point centre;
  double radius;
  /// With 0 it is filled.
  double line_width = 0;
};

struct Marker {
  std::vector<Point> corners;
};

struct Label {
  enum class Anchor { kStart, kMiddle, kEnd };
  enum class Manner { kPlain, kBold, kUpwards };

  std::string words;
  /// On the baseline.
  Point place;
  Anchor anchor = Anchor::kStart;
  double size = kFontSize;
  Manner manner = Manner::kPlain;
};

using Shape = std::variant<Segment, Polyline, Polygon, Circle, Marker, Label>;

struct Colour {
  /// The class through which a page recolours it.
  std::string_view name;
  /// As 0xRRGGBB.
  unsigned on_light;
  unsigned on_dark;
};

constexpr Colour kInk = {"ink", 0x222222, 0xd9dde3};
constexpr Colour kGrid = {"grid", 0xe4e4e4, 0x30353d};

/// Shapes of one colour.
struct Layer {
  Colour colour;
  std::vector<Shape> shapes;
  std::string tooltip;
  /// Whether it is cut at its panel's frame.
  bool is_cut = false;
};

struct Frame {
  Point corner;
  Size size;
};

/// One plot, or a legend.
struct Panel {
  std::string title;
  Size size;
  std::vector<Layer> layers;
  /// The styles that a legend must explain.
  std::vector<int> styles;
  /// Only if a band goes beyond the axes.
  std::optional<Frame> frame;
  /// Its place on a sheet.
  Point origin;
};

/// What one file shows.
struct Sheet {
  Size size;
  /// The file's size is `size` times this.
  double scale = 1;
  std::vector<Panel> panels;
};

// Each style, numbered from 0, has its own colour, marker and dashes.
std::span<const Colour> style_colours();
Colour colour_of(int style);
Shape marker_of(int style, Point centre, double radius = 3.2);
Pen pen_of(int style);

constexpr double kSwatchWidth = 26;
/// A style's line and marker, to the right of `start`.
Layer swatch_of(int style, Point start);

/// An estimate, since the font of an SVG file is the reader's.
double text_width(std::string_view words, double size = kFontSize);
/// Text that would be wider than `room` is set smaller, and then cut short in the middle.
Label fitted(Label label, double room);

}  // namespace harl::report
