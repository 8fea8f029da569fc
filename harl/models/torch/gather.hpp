#pragma once

#include <algorithm>
#include <span>

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>

#include "harl/buffers/batch.hpp"

namespace harl {

/// A [steps, width] tensor of the rows that `array_of(track)` holds for the steps.
template <class ArrayOf>
at::Tensor gather_rows(std::span<const Step> steps, at::Device device, const ArrayOf& array_of) {
  const auto& first = array_of(steps.front().track);
  using Element = decltype(first.all())::value_type;
  const at::Tensor rows =
      at::empty({std::ssize(steps), first.width()}, c10::CppTypeToScalarType<Element>::value);
  auto* out = rows.template data_ptr<Element>();
  for (const Step& step : steps) {
    out = std::ranges::copy(array_of(step.track).row(step.t, step.env), out).out;
  }
  return rows.to(device);
}

/// A [steps] tensor of `value_of(step)`.
template <class ValueOf>
at::Tensor gather_values(std::span<const Step> steps, at::Device device, const ValueOf& value_of) {
  const at::Tensor values = at::empty({std::ssize(steps)}, at::kFloat);
  std::ranges::transform(steps, values.data_ptr<float>(), value_of);
  return values.to(device);
}

}  // namespace harl
