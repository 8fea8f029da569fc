#pragma once

#include <ATen/core/Tensor.h>

#include "harl/device/array_kernels.hpp"
#include "harl/device/device.hpp"
#include "harl/device/doubles.hpp"
#include "harl/models/parameters.hpp"

namespace harl {

/// The `Totals` of all the ranks, as three doubles on the device of `like`. `launch` gets the place
/// for this rank's.
inline at::Tensor totals_over_ranks(const AnyArray& like, const Ranks& ranks,
                                    FunctionRef<void(Totals*)> launch) {
  at::Tensor totals = empty_doubles(3, tensor_of(like));
  launch(static_cast<Totals*>(totals.data_ptr()));
  sum_over_ranks(totals, ranks);
  return totals;
}

}  // namespace harl
