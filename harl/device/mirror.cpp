#include "harl/device/mirror.hpp"

#include <mutex>
#include <unordered_map>
#include <utility>

#include <ATen/core/Tensor.h>
#include <ATen/ops/zeros.h>

#include "harl/device/gpu/copy_kernels.hpp"
#include "harl/device/gpu/device_vector.hpp"

namespace harl::gpu {
namespace {

/// By the address of the host's memory, which stays when an array is moved.
std::unordered_map<const void*, at::Tensor> mirrors;
std::mutex mirrors_mutex;
thread_local bool on_host_side = false;

void make_mirror(const AnyArray& array, int steps) {
  const at::ScalarType type = array.element_bytes == 1 ? at::kByte : at::kFloat;
  at::Tensor zeros = at::zeros({steps, array.envs, array.width}, at::device(device()).dtype(type));
  const std::scoped_lock lock(mirrors_mutex);
  mirrors[array.host] = std::move(zeros);
}

}  // namespace

std::shared_ptr<void> allocate(size_t bytes) {
  const auto owner = std::make_shared<at::Tensor>(
      at::zeros({static_cast<int64_t>(bytes)}, at::device(device()).dtype(at::kByte)));
  return {owner, address(*owner)};
}

Mirrors::~Mirrors() {
  if (empty()) return;
  const std::scoped_lock lock(mirrors_mutex);
  for (const void* array : arrays_) mirrors.erase(array);
}

void Mirrors::add(const AnyArray& array, int steps) {
  arrays_.push_back(array.host);
  make_mirror(array, steps);
}

HostSide::HostSide() : outer_(std::exchange(on_host_side, true)) {}
HostSide::~HostSide() { on_host_side = outer_; }

bool has_mirror(const AnyArray& array) {
  if (on_host_side) return false;
  const std::scoped_lock lock(mirrors_mutex);
  return mirrors.contains(array.host);
}

const at::Tensor& mirror(const AnyArray& array) {
  const std::scoped_lock lock(mirrors_mutex);
  const auto found = mirrors.find(array.host);
  if (found == mirrors.end()) throw std::logic_error("an array has no mirror on the GPU");
  return found->second;
}

void reserve(const AnyArray& array, int steps) {
  if (mirror(array).size(0) < steps) make_mirror(array, steps);
}

void carry_over(std::span<const AnyArray> arrays) {
  std::vector<Copy> copies;
  for (const AnyArray& array : arrays) {
    if (array.width == 0) continue;
    auto* first = pointer<std::byte>(mirror(array));
    copies.push_back({first + (array.steps - 1) * array.step_bytes(), first, array.step_bytes()});
  }
  launch_copies(queue(), copies);
}

void copy(const AnyArray& from, const AnyArray& to) { mirror(to).copy_(mirror(from)); }
void fill(const AnyArray& array, double value) { mirror(array).fill_(value); }
void multiply(const AnyArray& array, double factor) { mirror(array).mul_(factor); }

}  // namespace harl::gpu
