#pragma once

#include <cstdint>
#include <span>

#include "harl/core/spaces/step_array.hpp"
#include "harl/core/system/portable.hpp"

namespace harl {

/// A `StepArray` as kernels see it, in the memory of the host or of a GPU.
template <class T>
struct StepView {
  T* data = nullptr;
  int envs = 0;
  int width = 0;

  HARL_PORTABLE bool empty() const { return data == nullptr; }
  /// Null if the view is empty.
  HARL_PORTABLE T* at(int t, int env) const {
    return empty() ? nullptr : data + (int64_t{t} * envs + env) * width;
  }
  /// The element of an array of width 1.
  HARL_PORTABLE T& operator()(int t, int env) const { return data[int64_t{t} * envs + env]; }

  operator StepView<const T>() const { return {data, envs, width}; }
};

template <class T>
StepView<T> host_view(StepArray<T>& array) {
  return {array.empty() ? nullptr : array.all().data(), array.envs(), array.width()};
}

}  // namespace harl
