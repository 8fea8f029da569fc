#include "harl/critics/value_norm.hpp"

namespace harl {
namespace {

struct UpdateKernel {
  HARL_PORTABLE void operator()(int64_t /*index*/) const {
    normalizer->update(totals[0] / count, totals[1] / count);
    *scale = normalizer->scale();
  }

  ValueNorm* normalizer;
  const double* totals;
  double count;
  ValueScale* scale;
};

}  // namespace

void launch_update(const Queue& queue, ValueNorm* normalizer, const double* totals, double count,
                   ValueScale* scale) {
  launch(queue, 1, UpdateKernel{normalizer, totals, count, scale});
}

}  // namespace harl
