#pragma once

#include <cmath>
#include <string>
#include <vector>

namespace harl::report {

struct Span {
  void include(double value);

  double low = NAN;
  double high = NAN;
};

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
  /// At round numbers, which on a short axis are about `spacing` or more apart.
  std::vector<Tick> ticks(double spacing) const;

 private:
  Span span_;
  double from_ = 0;
  double to_ = 1;
};

}  // namespace harl::report
