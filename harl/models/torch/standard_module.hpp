#pragma once

#include <span>

#include <ATen/core/Tensor.h>

#include "harl/models/architecture.hpp"

namespace harl {

/// Rows are in [step][sequence] order.
struct ModuleInput {
  /// [rows, input width]
  at::Tensor values;
  /// [rows, pixel count], uint8.
  at::Tensor pixels;
  /// [rows]
  at::Tensor masks;
  /// [sequences, layers * width]
  at::Tensor rnn_states;
};

struct ModuleOutput {
  /// [rows, output width]
  at::Tensor outputs;
  /// [rows, layers * width]: the state after each step. Undefined without a GRU.
  at::Tensor rnn_states;
};

/// The standard network in LibTorch's operators. `parameters` has a tensor for each slot.
ModuleOutput run_standard_module(const Architecture& architecture,
                                 std::span<const at::Tensor> parameters, const ModuleInput& input);

}  // namespace harl
