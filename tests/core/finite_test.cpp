#include "harl/core/util/finite.hpp"

#include <limits>
#include <vector>

#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

using Limits = std::numeric_limits<float>;

TEST_CASE("the first value that is not finite is found at any place, and large ones are none") {
  for (const int size : {1, 31, 32, 70}) {
    for (const float usual : {1.0F, Limits::max()}) {
      CHECK(!first_non_finite(std::vector<float>(size, usual)));
      for (int place = 0; place < size; ++place) {
        std::vector<float> values(size, usual);
        values.back() = -Limits::infinity();
        values[place] = place % 2 == 0 ? Limits::quiet_NaN() : Limits::infinity();
        CHECK(first_non_finite(values) == place);
      }
    }
  }
}

}  // namespace
}  // namespace harl::testing
