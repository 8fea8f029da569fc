#pragma once

#include <span>
#include <vector>

#include <ATen/core/Tensor.h>

#include "harl/device/device.hpp"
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
  /// [rows, noise width or more]
  at::Tensor noise{};
  /// For a team's network: its size, and unless only values are wanted, [rows, action width] and
  /// [rows, 1].
  int team = 1;
  at::Tensor actions{};
  at::Tensor active_masks{};
};

struct ModuleOutput {
  /// [rows, output width]
  at::Tensor outputs;
  /// [rows, layers * width]: the state after each step. Undefined without memory.
  at::Tensor rnn_states;
};

struct ModuleForm {
  /// Whether the hidden layers' products are in bfloat16.
  bool bfloat16 = false;
  /// Whether each parameter has a first dimension for several networks, without images or a custom
  /// base. The rows are then one step, an equal share for each network in turn.
  bool stacked = false;
};

class CustomBase;

/// Each image of [rows, pixel count] bytes, as [rows, channels, height, width] from 0 to 1.
std::vector<at::Tensor> images_of(const at::Tensor& pixels, const Space& observation);

/// Sets the members of `input` that are rows of the tracks' arrays as they are, which `gather`
/// gives.
void gather_stored(const Architecture& architecture, std::span<const Track> tracks,
                   FunctionRef<at::Tensor(ArrayOfTrack)> gather, ModuleInput& input);

/// The standard network in LibTorch's operators. `parameters` has a tensor for each slot. `base`,
/// unless it is null, takes the place of the hidden layers.
ModuleOutput run_standard_module(const Architecture& architecture,
                                 std::span<const at::Tensor> parameters, const CustomBase* base,
                                 const ModuleInput& input, ModuleForm form);

}  // namespace harl
