#include "runners/report/draw/axis.hpp"

#include <algorithm>

#include "harl/core/util/text.hpp"
#include "runners/report/write/escape.hpp"

namespace harl::report {

void Span::include(double value) {
  low = std::fmin(low, value);
  high = std::fmax(high, value);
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

std::vector<Axis::Tick> Axis::ticks(double spacing) const {
  const double intervals = std::clamp(std::abs(to_ - from_) / spacing, 4.0, 6.5);
  const double least = (span_.high - span_.low) / intervals;
  double step = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {2., 2.5, 2.}) {
    const double wider = step * factor;
    // One tick alone would give no scale.
    if (step >= least || std::floor(span_.high / wider) <= std::ceil(span_.low / wider)) break;
    step = wider;
  }
  const int decimals = std::max(0, static_cast<int>(-std::floor(std::log10(step) + 1e-9)));
  const bool is_extreme = decimals > 6 || step >= 1e6;
  std::vector<Tick> all;
  const auto last = static_cast<int64_t>(std::floor(span_.high / step + 1e-9));
  for (auto index = static_cast<int64_t>(std::ceil(span_.low / step - 1e-9)); index <= last;
       ++index) {
    const double value = static_cast<double>(index) * step;
    const std::string digits =
        is_extreme ? text("{:.4g}", value) : text("{:.{}f}", value, decimals);
    all.push_back({value, replaced(digits, "-", "−")});
  }
  return all;
}

}  // namespace harl::report
