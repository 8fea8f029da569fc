#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <limits>
#include <string>

#include <doctest/doctest.h>

/// The expression throws `Error` with `part` in its message.
#define CHECK_FAILS(Error, expression, part) \
  CHECK_THROWS_WITH_AS(static_cast<void>(expression), doctest::Contains(part), Error)

namespace harl::testing {

/// The largest difference between two sequences; infinite if their sizes differ or one has a NaN.
template <class A, class B>
double largest_difference(const A& a, const B& b) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (std::size(a) != std::size(b)) return kInfinity;
  double largest = 0;
  for (size_t i = 0; i < std::size(a); ++i) {
    const double difference = std::abs(static_cast<double>(a[i]) - static_cast<double>(b[i]));
    if (std::isnan(difference)) return kInfinity;
    largest = std::max(largest, difference);
  }
  return largest;
}

}  // namespace harl::testing
