#pragma once

#include <algorithm>
#include <span>

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>

#include "harl/buffers/batch.hpp"
#include "harl/device/rows.hpp"
#include "harl/device/transfer.hpp"

namespace harl {

inline at::Tensor to_device(const at::Tensor& host, at::Device device) {
  return device.is_cpu() ? host : gpu::upload(host);
}

/// A [steps, width] tensor of the rows that `array_of(track)`, or its mirror, holds for the steps.
template <class ArrayOf>
at::Tensor gather_rows(std::span<const Step> steps, at::Device device, const ArrayOf& array_of) {
  const auto& first = array_of(steps.front().track);
  if (!device.is_cpu() && gpu::has_mirror(first)) return gpu::Rows::of(steps).gather(array_of);
  using Element = decltype(first.all())::value_type;
  const at::Tensor rows =
      at::empty({std::ssize(steps), first.width()}, c10::CppTypeToScalarType<Element>::value);
  auto* out = rows.template data_ptr<Element>();
  for (const Step& step : steps) {
    out = std::ranges::copy(array_of(step.track).row(step.t, step.env), out).out;
  }
  return to_device(rows, device);
}

/// [steps]: 0 for padding and 1 for the rest.
inline at::Tensor real_steps(std::span<const Step> steps, at::Device device) {
  if (!device.is_cpu()) return gpu::Rows::of(steps).real();
  at::Tensor real = at::empty({std::ssize(steps)}, at::kFloat);
  std::ranges::transform(steps, real.data_ptr<float>(),
                         [](const Step& step) { return !step.padding; });
  return real;
}

}  // namespace harl
