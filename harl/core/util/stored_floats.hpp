#pragma once

#include <span>

#include "harl/core/util/archive.hpp"

namespace harl {

/// The elements of an array of floats; none for an array of another type.
inline std::span<const float> floats_of(const StoredArray& array) {
  if (array.type != stored_type<float>()) return {};
  return {reinterpret_cast<const float*>(array.bytes.data()), array.bytes.size() / sizeof(float)};
}

}  // namespace harl
