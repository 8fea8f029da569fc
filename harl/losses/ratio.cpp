#include "harl/losses/ratio.hpp"

namespace harl {

void launch_ratios(const Queue& queue, int64_t steps, const RatioKernel& kernel) {
  launch(queue, steps, kernel);
}

}  // namespace harl
