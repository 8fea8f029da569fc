#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "harl/buffers/batch.hpp"
#include "harl/core/util/function_ref.hpp"

namespace at {
class Tensor;
}  // namespace at

namespace harl {

/// The steps of a batch that a user's loss is shown, and the rows that they had.
struct KeptSteps {
  KeptSteps(std::span<const Step> all, FunctionRef<bool(const Step&)> keeps);

  /// [kept steps, width] from [all steps, width], on any device.
  at::Tensor select(const at::Tensor& outputs) const;

  std::vector<Step> steps;
  std::vector<int64_t> rows;
};

}  // namespace harl
