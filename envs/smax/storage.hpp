// Where the arrays of a battle live. The rules are templates over this, so that the host and a GPU
// run the same code.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "harl/core/system/portable.hpp"

namespace harl::smax {

/// Each array is a vector, which starts at zero.
struct OwnStorage {
  template <class T>
  using Array = std::vector<T>;

  template <class T>
  Array<T> take(int count) {
    bytes_taken += count * static_cast<int>(sizeof(T));
    return Array<T>(count);
  }

  int bytes_taken = 0;
};

/// The arrays lie one after another in given memory, and hold what is there.
struct BorrowedStorage {
  template <class T>
  using Array = std::span<T>;

  template <class T>
  HARL_PORTABLE Array<T> take(int count) {
    static_assert(alignof(T) == alignof(float), "nothing pads the arrays");
    const Array<T> array(reinterpret_cast<T*>(memory + bytes_taken), count);
    bytes_taken += count * static_cast<int>(sizeof(T));
    return array;
  }

  std::byte* memory;
  int bytes_taken = 0;
};

/// `std::ranges::fill`, which a GPU cannot call.
template <class Array>
HARL_PORTABLE void set_all(Array& array, typename Array::value_type value) {
  for (auto& element : array) element = value;
}

}  // namespace harl::smax
