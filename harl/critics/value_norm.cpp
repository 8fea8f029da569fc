#include "harl/critics/value_norm.hpp"

#include "harl/device/array_kernels.hpp"

namespace harl {
namespace {

struct UpdateKernel {
  HARL_PORTABLE void operator()(int64_t /*index*/) const {
    normalizer->update(totals->mean(), totals->squares / totals->count);
    *scale = normalizer->scale();
  }

  ValueNorm* normalizer;
  const Totals* totals;
  ValueScale* scale;
};

}  // namespace

void launch_update(const Queue& queue, ValueNorm* normalizer, const Totals* totals,
                   ValueScale* scale) {
  launch(queue, 1, UpdateKernel{normalizer, totals, scale});
}

}  // namespace harl
