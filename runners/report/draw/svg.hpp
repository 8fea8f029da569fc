// The shapes, text and axes that plots are made of.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runners/report/draw/plot.hpp"

namespace harl::report::svg {

constexpr double kFontSize = 12;

/// Groups that give their elements a colour.
std::string in_style(int style, std::string_view tooltip, std::string_view elements);
std::string in_ink(std::string_view elements);
std::string in_grid_colour(std::string_view elements);

std::string segment(double x1, double y1, double x2, double y2, std::string_view attributes = "");
std::string marker(int style, double x, double y, double radius = 3.2);
/// The attribute for a style's dashes; empty for a solid line.
std::string dashes(int style);

/// An estimate, since the font is the reader's.
double text_width(std::string_view words, double size = kFontSize);
/// Text that would be wider than `room` is set smaller, and then cut short in the middle.
std::string label(std::string_view words, double x, double y, std::string_view anchor, double room,
                  double size = kFontSize, std::string_view attributes = "");

/// Maps values to a stretch of the picture.
class Axis {
 public:
  struct Tick {
    double value;
    std::string label;
  };

  /// `margin` is the share of the span that is added at each end.
  Axis(Span span, double margin);

  void place(double from, double to);
  bool shows(double value) const { return value >= span_.low && value <= span_.high; }
  double operator()(double value) const;
  /// At round numbers.
  std::vector<Tick> ticks() const;

 private:
  Span span_;
  double from_ = 0;
  double to_ = 1;
};

}  // namespace harl::report::svg
