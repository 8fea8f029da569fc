#pragma once

#include <c10/core/ScalarType.h>

#include "harl/device/device.hpp"

namespace harl {

/// What a tensor of the array holds. Elements of any other size are taken as their bytes.
inline at::ScalarType element_type(const AnyArray& array) {
  if (array.element_bytes == sizeof(float)) return at::kFloat;
  return array.element_bytes == sizeof(double) ? at::kDouble : at::kByte;
}

/// The elements of that type in a row.
inline int64_t row_elements(const AnyArray& array) {
  return static_cast<int64_t>(array.row_bytes() / c10::elementSize(element_type(array)));
}

}  // namespace harl
