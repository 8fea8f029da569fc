// Learning curves of several seeds, on one grid.
#pragma once

#include <span>
#include <vector>

#include "runners/report/read/run.hpp"
#include "runners/report/statistics/statistics.hpp"

namespace harl::report {

/// `x` increases.
struct Curve {
  /// Linear between points. `place` is within the curve.
  double at(double place) const;

  std::vector<double> x;
  std::vector<double> y;
};

enum class Against { kSteps, kSeconds };

/// Empty if the points have no such places.
Curve curve_of(const LoggedCurve& points, Against against);

/// Each value becomes the mean of the `window` around it; the two outermost of an even window count
/// half. Near the ends the window narrows on both sides, so that a steady rise stays as it is.
Curve smoothed(Curve curve, int window);

/// Places within the span that all the curves cover, so that none is extrapolated: the span's ends
/// and the points of the curve that has the fewest. Empty if they share no span.
std::vector<double> common_grid(std::span<const Curve> curves);

/// At most `most` of the places, evenly spread. The last is always kept.
std::vector<double> thinned(const std::vector<double>& places, size_t most);

/// The curves' mean at a place, and the band around it.
Estimate across_seeds(std::span<const Curve> curves, double place, Band band);

}  // namespace harl::report
