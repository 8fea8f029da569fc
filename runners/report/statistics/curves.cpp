#include "runners/report/statistics/curves.hpp"

#include <algorithm>

namespace harl::report {

double Curve::at(double place) const {
  const auto after = std::ranges::lower_bound(x, place) - x.begin();
  if (x.at(after) == place) return y[after];
  return std::lerp(y[after - 1], y[after], (place - x[after - 1]) / (x[after] - x[after - 1]));
}

Curve curve_of(const LoggedCurve& points, Against against) {
  Curve curve;
  for (const LoggedPoint& point : points) {
    const double place = against == Against::kSteps ? point.steps : point.seconds;
    if (std::isnan(place) || place < 0 || (!curve.x.empty() && place <= curve.x.back())) continue;
    curve.x.push_back(place);
    curve.y.push_back(point.value);
  }
  return curve;
}

Curve smoothed(Curve curve, int window) {
  const std::vector<double> raw = curve.y;
  const int64_t count = std::ssize(raw);
  for (int64_t index = 0; index < count; ++index) {
    const auto reach = std::min<int64_t>({window / 2, index, count - 1 - index});
    double sum = 0;
    for (int64_t other = index - reach; other <= index + reach; ++other) sum += raw[other];
    if (2 * reach == window) sum -= (raw[index - reach] + raw[index + reach]) / 2;
    curve.y[index] = sum / static_cast<double>(std::min<int64_t>(2 * reach + 1, window));
  }
  return curve;
}

std::vector<double> common_grid(std::span<const Curve> curves) {
  double first = 0;
  double last = INFINITY;
  for (const Curve& curve : curves) {
    first = std::max(first, curve.x.front());
    last = std::min(last, curve.x.back());
  }
  if (curves.empty() || first > last) return {};
  std::vector<double> sparsest;
  for (const Curve& curve : curves) {
    std::vector<double> grid = {first};
    std::ranges::copy_if(curve.x, std::back_inserter(grid),
                         [&](double place) { return place > first && place < last; });
    if (last > first) grid.push_back(last);
    if (sparsest.empty() || grid.size() < sparsest.size()) sparsest = std::move(grid);
  }
  return sparsest;
}

std::vector<double> thinned(const std::vector<double>& places, size_t most) {
  if (places.size() <= most) return places;
  if (most == 1) return {places.back()};
  std::vector<double> kept(most);
  for (size_t index = 0; index < most; ++index) {
    kept[index] = places[index * (places.size() - 1) / (most - 1)];
  }
  return kept;
}

Estimate across_seeds(std::span<const Curve> curves, double place, Band band) {
  std::vector<double> values(curves.size());
  std::ranges::transform(curves, values.begin(),
                         [&](const Curve& curve) { return curve.at(place); });
  if (band == Band::kInterval || values.size() < 2) return estimate_mean(values);
  const double centre = mean(values);
  if (band == Band::kRange) return {centre, std::ranges::min(values), std::ranges::max(values)};
  return {centre, centre - deviation(values), centre + deviation(values)};
}

}  // namespace harl::report
