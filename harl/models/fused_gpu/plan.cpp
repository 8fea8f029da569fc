#include "harl/models/fused_gpu/plan.hpp"

#include <algorithm>
#include <utility>

#include "harl/models/architecture.hpp"
#include "harl/models/fused_gpu/shared_tile.hpp"

namespace harl::gpu {
namespace {

using Affine = Architecture::Affine;

class Planner {
 public:
  explicit Planner(const Architecture& architecture) : architecture_(architecture) {}

  NetworkPlan plan() {
    plan_.parameter_count = static_cast<int>(architecture_.parameter_count());
    plan_.observed = architecture_.input.observation.value_count();
    plan_.sums = numbers(NetworkPlan::kMostFigures * sizeof(double));
    plan_.steps = numbers(sizeof(TileRow));

    int widest = 0;
    plan_.norms[0] = norm(architecture_.input_norm, architecture_.input.width(), Activation::kNone);
    for (const Architecture::Hidden& layer : architecture_.hidden) {
      const LinearPlan& sums = plan_.hidden[plan_.hidden_count++] = linear(layer.linear);
      plan_.norms[plan_.hidden_count] = norm(layer.norm, sums.outputs, architecture_.activation);
      widest = std::max(widest, sums.outputs);
    }
    add_grus();
    for (const Affine& block : architecture_.outputs) {
      plan_.output_blocks[plan_.output_block_count++] = linear(block);
    }

    const int outputs = plan_.output_width = architecture_.output_width;
    plan_.outputs = matrix(outputs);
    plan_.d_outputs = matrix(outputs);
    plan_.wide = matrix(std::max({widest, architecture_.input.width(), 4 * outputs + 2}));
    plan_.slopes = matrix(std::max(widest, architecture_.feature_width));
    return plan_;
  }

 private:
  Region take(int stride) {
    return {std::exchange(plan_.row_floats, plan_.row_floats + stride), stride};
  }
  Region numbers(size_t bytes) { return take(static_cast<int>(bytes / sizeof(float))); }
  /// An odd multiple of 4 puts the 8 x 4 floats that a warp reads at once in different banks.
  Region matrix(int width) { return take(((width + 3) / 4 | 1) * 4); }

  int offset(int slot) const {
    return slot < 0 ? -1 : static_cast<int>(architecture_.parameters[slot].offset);
  }

  LinearPlan linear(Affine layer) const {
    const std::vector<ParameterSlot>& slots = architecture_.parameters;
    return {offset(layer.weight), offset(layer.bias),
            layer.weight < 0 ? 0 : static_cast<int>(slots[layer.weight].shape[1]),
            static_cast<int>(slots[layer.bias].size)};
  }

  NormPlan norm(Affine layer, int width, Activation activation) {
    const Region normalized = matrix(width);
    return {offset(layer.weight),
            offset(layer.bias),
            width,
            activation,
            slope_needs_input(activation) ? matrix(width) : normalized,
            normalized,
            numbers(sizeof(RowMoments))};
  }

  void add_grus() {
    if (architecture_.gru.empty()) return;
    const int width = architecture_.feature_width;
    for (const Architecture::Gru& layer : architecture_.gru) {
      plan_.grus[plan_.gru_count++] = {
          linear(layer.input), linear(layer.recurrent), matrix(3 * width), matrix(3 * width),
          matrix(width),       matrix(width),           matrix(width)};
    }
    plan_.gru_norm = norm(architecture_.gru_norm, width, Activation::kNone);
    plan_.gru_norm.input = plan_.grus[plan_.gru_count - 1].hidden;
  }

  const Architecture& architecture_;
  NetworkPlan plan_;
};

}  // namespace

std::optional<NetworkPlan> NetworkPlan::of(const Architecture& architecture, int shared_bytes) {
  if (architecture.hidden.size() > kMostHidden || architecture.gru.size() > kMostGrus ||
      architecture.outputs.size() > kMostOutputBlocks ||
      std::max(architecture.input.width(), architecture.output_width) > shared_bytes) {
    return std::nullopt;
  }
  NetworkPlan plan = Planner(architecture).plan();
  // Tensor cores take 16 rows at a time, and beyond 64 a batch would have too few blocks.
  const int room = shared_bytes / plan.shared_bytes(1);
  if (room < 8) return std::nullopt;
  plan.most_rows = std::clamp(room / 16 * 16, 8, 64);
  return plan;
}

}  // namespace harl::gpu
