#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct mjModel_;  // NOLINT(readability-identifier-naming): it is MuJoCo's.

namespace harl {

/// One moment of a game, as its environment describes it: flat shapes, a ready picture, or the pose
/// of a MuJoCo model. It is only data; `runners/render` draws it.
///
///   void draw(Frame& frame) override {
///     frame.view = {{0, 0}, {10, 10}};
///     frame.circle({x_, y_}, 0.4, Frame::palette(0));
///   }
///
/// Shapes are drawn in order, and all their lengths are in the units of `view`, with y upwards.
/// Between two steps, a shape glides from its place and colour in one frame to those in the next.
/// For that, both frames must list the same kinds of shapes in the same order: hide one by making
/// it clear, not by leaving it out.
struct Frame {
  struct Point {
    double x = 0;
    double y = 0;
  };

  struct Area {
    Point low;
    Point high;
  };

  /// Each part is in [0, 1]. The default is clear.
  struct Colour {
    double red = 0;
    double green = 0;
    double blue = 0;
    double opacity = 0;

    constexpr Colour faded(double share) const { return {red, green, blue, opacity * share}; }
  };

  struct Shape {
    enum class Kind { kCircle, kPolygon, kLine, kLabel };

    Shape& outlined(Colour ink, double width);

    Kind kind;
    /// A circle or a label has one, its centre.
    std::vector<Point> points;
    /// A circle's radius, a line's width, or a label's font size.
    double size = 0;
    Colour colour;
    Colour outline;
    double outline_width = 0;
    /// UTF-8, on one line.
    std::string words;
    /// Whether a circle leaves a trace of its last second's path.
    bool trails = false;
  };

  /// Something that flew during the step that led to this frame.
  struct Shot {
    Point from;
    Point to;
    double width = 0;
    Colour colour;
  };

  struct Picture {
    int width = 0;
    int height = 0;
    /// [height][width][3] bytes of red, green and blue, from the top row down.
    std::vector<uint8_t> pixels;
  };

  /// The camera follows the model's first body.
  struct Pose {
    std::shared_ptr<const mjModel_> model;
    /// MuJoCo's `qpos`.
    std::vector<double> positions;
    /// Empty, or one for each of the model's bodies. A clear one keeps the model's own.
    std::vector<Colour> body_colours;
  };

  /// From 0xRRGGBB.
  static constexpr Colour rgb(uint32_t code) {
    return {(code >> 16U & 255U) / 255.0, (code >> 8U & 255U) / 255.0, (code & 255U) / 255.0, 1};
  }
  /// Blue, orange, green, red and six more colours that are easy to tell apart, then those again.
  static Colour palette(int index);
  static const Colour kInk;
  static const Colour kGrey;
  static const Colour kMist;
  static const Colour kPaper;
  static const Colour kWhite;

  /// Each adds a shape, and returns it; the reference lasts until the next is added.
  Shape& circle(Point centre, double radius, Colour colour);
  Shape& rectangle(Point corner, Point opposite, Colour colour);
  Shape& polygon(std::vector<Point> corners, Colour colour);
  Shape& line(std::vector<Point> points, double width, Colour colour);
  Shape& label(Point centre, double size, std::string words, Colour colour = kInk);
  /// Adds faint lines that cut an area into squares of this side.
  void grid(Area area, double side);

  bool empty() const { return shapes.empty() && !picture && !pose; }
  /// Why it cannot be drawn; nothing if it can.
  std::optional<std::string> fault() const;

  /// How long a step lasts in a clip.
  double step_seconds = 0.1;
  /// What must be in sight. That of the first frame gives the clip its proportions.
  Area view = {{-1, -1}, {1, 1}};
  Colour background = kPaper;
  std::vector<Shape> shapes;
  std::vector<Shot> shots;
  /// Either of these takes the place of the background.
  std::optional<Picture> picture;
  std::optional<Pose> pose;
};

inline constexpr Frame::Colour Frame::kInk = rgb(0x263040);
inline constexpr Frame::Colour Frame::kGrey = rgb(0x98A2B3);
inline constexpr Frame::Colour Frame::kMist = rgb(0xE4E8EE);
inline constexpr Frame::Colour Frame::kPaper = rgb(0xF8F9FB);
inline constexpr Frame::Colour Frame::kWhite = rgb(0xFFFFFF);

}  // namespace harl
