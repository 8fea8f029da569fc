#include "harl/models/fused/fused_layers.hpp"

#include <algorithm>

#include "harl/kernels/elementwise.hpp"
#include "harl/kernels/token_layers.hpp"

namespace harl {

using Affine = Architecture::Affine;

FusedScale::FusedScale(const Architecture& architecture, Affine norm, int64_t gradient_offset)
    : width_(static_cast<int>(architecture.parameters[norm.weight].size)),
      scale_(architecture.parameters[norm.weight].offset),
      shift_(architecture.parameters[norm.bias].offset),
      gradient_offset_(gradient_offset),
      pair_(size_t{2} * padded(width_)),
      direction_(pair_.size()) {}

void FusedScale::copy_pair(const float* flat, AlignedFloats& pair) const {
  std::copy_n(flat + scale_, width_, pair.begin());
  std::copy_n(flat + shift_, width_, pair.begin() + padded(width_));
}

void FusedScale::forward(ConstMatrix x, Matrix y) const {
  scale_and_shift(x, pair_.data(), &pair_[padded(width_)], y);
}

void FusedScale::tangent(ConstMatrix x, Matrix change) const {
  Scratch scratch;
  const Matrix of_weights = scratch.matrix(x.rows, x.cols);
  scale_and_shift(x, direction_.data(), &direction_[padded(width_)], of_weights);
  multiply_elements(change, {pair_.data(), x.rows, x.cols, 0}, change);
  add_matrices(change, of_weights, change);
}

void FusedScale::backward(ConstMatrix x, Matrix gradient, float* folded_gradient,
                          bool accumulate) const {
  float* own = folded_gradient + gradient_offset_;
  if (!accumulate) std::fill_n(own, gradient_size(), 0.0F);
  scale_backward(x, pair_.data(), gradient, own, own + padded(width_));
}

void FusedScale::unfold_gradient(const BlockSums& sums, float* gradient) const {
  Scratch scratch;
  const ConstMatrix totals = sums.total({gradient_offset_, 2, width_, padded(width_)}, scratch);
  std::ranges::copy(totals.row(0), gradient + scale_);
  std::ranges::copy(totals.row(1), gradient + shift_);
}

FusedLayers::FusedLayers(const Architecture& architecture, Factors factors)
    : activation(architecture.activation),
      input_width(architecture.input.width()),
      input_is_stored(!architecture.normalizes_observations &&
                      input_width == architecture.input.observation.value_count()),
      normalizes_input(architecture.input_norm.weight >= 0),
      hidden_count(static_cast<int>(architecture.hidden.size())),
      cell_count(static_cast<int>(architecture.recurrent().size())),
      is_lstm(!architecture.lstm.empty()),
      graph(architecture.graph.get()) {
  if (!architecture.is_of_team()) add_standard_layers(architecture, factors);
  if (graph != nullptr) add_graph(architecture, factors);
}

void FusedLayers::add(FusedLinear linear) {
  gradient_offsets.push_back(std::exchange(gradient_size, gradient_size + linear.gradient_size()));
  linears.push_back(std::move(linear));
}

void FusedLayers::add_standard_layers(const Architecture& architecture, Factors factors) {
  Affine norm = architecture.input_norm;
  for (const Architecture::Hidden& layer : architecture.hidden) {
    add({architecture, {layer.linear}, norm, 1, factors});
    norm = layer.norm;
  }
  const int gates = is_lstm ? 4 : 3;
  for (const Architecture::Gru& layer : architecture.recurrent()) {
    add({architecture, {layer.input}, std::exchange(norm, {}), gates, factors});
    add({architecture, {layer.recurrent}, {}, gates, factors});
  }
  add({architecture, architecture.outputs, cell_count > 0 ? architecture.gru_norm : norm, 1,
       Factors::kFloat32});
}

void FusedLayers::add_graph(const Architecture& architecture, Factors factors) {
  using enum Layer::Kind;
  const std::vector<Layer>& layers = graph->layers;
  std::vector<std::vector<Layer::Kind>> readers(layers.size());
  for (const Layer& layer : layers) {
    for (const int input : layer.inputs) readers[input].push_back(layer.kind);
  }
  const auto is_folded = [&](int index) {
    return layers[index].kind == kNorm && readers[index] == std::vector{kLinear};
  };

  plans.resize(layers.size());
  for (int index = 0; index < std::ssize(layers); ++index) {
    const Layer& layer = layers[index];
    Plan& plan = plans[index];
    if (layer.inputs.empty()) continue;
    const int first = layer.inputs.front();
    // On the way back, a norm is the only layer that reads its own value.
    plan.overwrites_input = readers[first].size() == 1 && layers[first].kind != kNorm &&
                            layers[first].follows_actions == layer.follows_actions;
    plan.learns = std::ranges::any_of(layer.inputs, [&](int input) { return plans[input].learns; });
    if (layer.kind == kLinear) {
      plan.linear = static_cast<int>(linears.size());
      add({architecture, layer.parameters,
           is_folded(first) ? layers[first].parameters[0] : Affine(), 1,
           layer.is_output ? Factors::kFloat32 : factors});
    } else if (layer.kind == kNorm && !is_folded(index)) {
      plan.scale = static_cast<int>(scales.size());
      gradient_size +=
          scales.emplace_back(architecture, layer.parameters[0], gradient_size).gradient_size();
    }
    plan.learns |= plan.linear >= 0 || plan.scale >= 0;
  }
}

}  // namespace harl
