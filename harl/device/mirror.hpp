// On a GPU, a rollout's arrays have mirrors in its memory, and those are what is computed on. The
// host's arrays keep their shapes, and get contents only through a `Transfer`.
#pragma once

#include <cstddef>
#include <vector>

#include "harl/core/spaces/step_view.hpp"
#include "harl/device/gpu/platform.hpp"

namespace harl::gpu {

/// A StepArray of floats or bytes, without its type.
struct AnyArray {
  template <class T>
    requires std::is_same_v<T, float> || std::is_same_v<T, uint8_t>
  AnyArray(const StepArray<T>& array)
      : host(array.all().data()),
        steps(array.steps()),
        envs(array.envs()),
        width(array.width()),
        element_bytes(sizeof(T)) {}

  size_t step_bytes() const { return size_t{1} * envs * width * element_bytes; }

  const void* host;
  int steps;
  int envs;
  int width;
  int element_bytes;
};

/// Owns the mirrors of some arrays. They start at zero, as the arrays do.
class Mirrors {
 public:
  Mirrors() = default;
  Mirrors(Mirrors&&) = default;
  ~Mirrors();

  void add(const AnyArray& array) { add(array, array.steps); }
  /// A mirror of the first `steps` alone.
  void add(const AnyArray& array, int steps);
  bool empty() const { return arrays_.empty(); }

 private:
  std::vector<const void*> arrays_;
};

/// While one exists, this thread computes on the host's arrays: `has_mirror` is false.
class HostSide {
 public:
  HostSide();
  ~HostSide();
  HostSide(const HostSide&) = delete;
  HostSide& operator=(const HostSide&) = delete;

 private:
  bool outer_;
};

bool has_mirror(const AnyArray& array);
/// [steps, envs, width]. An array without a mirror is a logic_error.
const at::Tensor& mirror(const AnyArray& array);
/// Gives a mirror at least `steps`. If it has to grow, its contents and its address are lost.
void reserve(const AnyArray& array, int steps);
/// These change mirrors alone. The first copies each one's last step to its first.
void carry_over(std::span<const AnyArray> arrays);
void copy(const AnyArray& from, const AnyArray& to);
void fill(const AnyArray& array, double value);
void multiply(const AnyArray& array, double factor);

template <class T>
StepView<T> view(const StepArray<T>& array) {
  return {array.empty() ? nullptr : pointer<T>(mirror(array)), array.envs(), array.width()};
}

}  // namespace harl::gpu
