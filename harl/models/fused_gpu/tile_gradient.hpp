// A tile's way back through the network, from `d_outputs` to its block's own gradient.
#pragma once

#include "harl/models/fused_gpu/shared_tile.hpp"

namespace harl::gpu {

/// It uses up the activations of the step that has just gone forward, and touches every parameter's
/// gradient once.
struct TileGradient {
  HARL_PORTABLE void backward() const {
    const NetworkPlan& plan = tile.plan;
    through_outputs(scaled(plan.gru_count > 0 ? plan.gru_norm : plan.norms[plan.hidden_count]));
    if (plan.gru_count > 0) through_norm(plan.gru_norm);
    for (int layer = plan.gru_count - 1; layer >= 0; --layer) through_gru(layer);

    const SharedRows slopes = tile.at(plan.slopes);
    for (int layer = plan.hidden_count; layer >= 0 && plan.norms[layer].scale >= 0; --layer) {
      through_norm(plan.norms[layer]);
      if (layer == 0) break;
      const NormPlan& below = plan.norms[layer - 1];
      add_gradient(plan.hidden[layer - 1], scaled(below), slopes, plan.rounding);
      if (below.scale < 0) break;
      pass_back(plan.hidden[layer - 1], slopes, tile.at(plan.wide), false, plan.rounding);
    }
  }

  /// What `normalize` returned.
  HARL_PORTABLE SharedRows scaled(const NormPlan norm) const {
    const SharedRows x = tile.at(norm.normalized);
    if (norm.scale < 0) return x;
    const SharedRows wide = tile.at(tile.plan.wide);
    const float* weights = tile.plan.weights;
    tile.each_element(norm.width, [&](int row, int i) {
      wide[row][i] = x[row][i] * weights[norm.scale + i] + weights[norm.shift + i];
    });
    return wide;
  }

  /// Gives the `count` parameters from `first` on the sums of `term(row, column)` over the rows.
  template <class Term>
  HARL_PORTABLE void add_columns(int first, int count, const Term& term) const {
    tile.block.each(count, [&](int column) {
      float sum = 0;
      for (int row = 0; row < tile.rows; ++row) sum += term(row, column);
      gradient[first + column] = adds ? gradient[first + column] + sum : sum;
    });
  }

  /// That of a linear layer's parameters, from its input and its output's gradient.
  HARL_PORTABLE void add_gradient(const LinearPlan& linear, SharedRows x, SharedRows dy,
                                  Rounding rounding) const {
    add_columns(linear.bias, linear.outputs, [&](int row, int i) { return dy[row][i]; });
    if (linear.weights < 0) return;
    float* sums = gradient + linear.weights;
    multiply(tile.block, {linear.outputs,
                          linear.inputs,
                          tile.rows,
                          {dy.data, 1, dy.stride},
                          {x.data, 1, x.stride},
                          sums,
                          linear.inputs,
                          adds ? sums : nullptr,
                          linear.inputs,
                          rounding});
  }

  /// That of its input.
  HARL_PORTABLE void pass_back(const LinearPlan& linear, SharedRows dy, SharedRows dx,
                               bool accumulates, Rounding rounding) const {
    multiply(tile.block, {tile.rows,
                          linear.inputs,
                          linear.outputs,
                          {dy.data, dy.stride, 1},
                          {tile.plan.weights + linear.weights, 1, linear.inputs},
                          dx.data,
                          dx.stride,
                          accumulates ? dx.data : nullptr,
                          dx.stride,
                          rounding});
  }

  /// Leaves the gradient of the features in `wide`, where they may have been.
  HARL_PORTABLE void through_outputs(SharedRows features) const {
    const NetworkPlan& plan = tile.plan;
    SharedRows dy = tile.at(plan.d_outputs);
    for (int index = 0; index < plan.output_block_count; ++index) {
      add_gradient(plan.output_blocks[index], features, dy, plan.output_rounding);
      dy.data += plan.output_blocks[index].outputs;
    }
    bool accumulates = false;
    for (int index = plan.output_block_count - 1; index >= 0; --index) {
      const LinearPlan& linear = plan.output_blocks[index];
      dy.data -= linear.outputs;
      if (linear.weights < 0) continue;
      pass_back(linear, dy, tile.at(plan.wide), accumulates, plan.output_rounding);
      accumulates = true;
    }
  }

  /// From `wide` to `slopes`. The network's own input needs no gradient.
  HARL_PORTABLE void through_norm(const NormPlan& plan_of_norm) const {
    const NormPlan norm = plan_of_norm;
    const SharedRows dy = tile.at(tile.plan.wide);
    const SharedRows x = tile.at(norm.normalized);
    add_columns(norm.scale, norm.width, [&](int row, int i) { return dy[row][i] * x[row][i]; });
    add_columns(norm.shift, norm.width, [&](int row, int i) { return dy[row][i]; });
    if (&plan_of_norm == tile.plan.norms.data()) return;

    const float* scale = tile.plan.weights + norm.scale;
    const SharedRows slopes = tile.at(tile.plan.slopes);
    tile.block.each_row(tile.rows, [&](int row, Lanes lanes) {
      const auto dx = [&](int i) { return dy[row][i] * scale[i]; };
      const auto width = static_cast<float>(norm.width);
      const float mean = lanes.sum(norm.width, dx) / width;
      const float along = lanes.sum(norm.width, [&](int i) { return dx(i) * x[row][i]; }) / width;
      const RowMoments moments = tile.at<RowMoments>(norm.moments, row);
      const float* input = tile.at(norm.input)[row];
      lanes.each(norm.width, [&](int i) {
        slopes[row][i] = (dx(i) - mean - x[row][i] * along) * moments.inverse_deviation *
                         slope_of(norm.activation, x[row][i], moments, input[i]);
      });
    });
  }

  /// From `slopes` to `slopes`, or for the first layer to `wide`.
  HARL_PORTABLE void through_gru(int layer) const {
    const NetworkPlan& plan = tile.plan;
    const GruPlan& gru = plan.grus[layer];
    const int width = gru.recurrent.inputs;
    const SharedRows slopes = tile.at(plan.slopes);
    const SharedRows previous = tile.at(gru.previous);
    const SharedRows carried = tile.at(gru.carried);
    const SharedRows input_gates = tile.at(gru.input_gates);
    const SharedRows hidden_gates = tile.at(gru.hidden_gates);
    tile.each_element(width, [&](int row, int i) {
      float* gates = input_gates[row] + i;
      float* recurrent = hidden_gates[row] + i;
      const float reset = gates[0];
      const float update = gates[width];
      const float candidate = gates[2 * width];
      const float change = slopes[row][i] + (has_later_step ? carried[row][i] : 0);
      const float d_candidate = change * (1 - update) * (1 - candidate * candidate);
      gates[0] = recurrent[0] = d_candidate * recurrent[2 * width] * reset * (1 - reset);
      gates[width] = recurrent[width] =
          change * (previous[row][i] - candidate) * update * (1 - update);
      gates[2 * width] = d_candidate;
      recurrent[2 * width] = d_candidate * reset;
      carried[row][i] = change * update;
    });

    add_gradient(gru.recurrent, previous, hidden_gates, plan.rounding);
    if (has_earlier_step) {
      pass_back(gru.recurrent, hidden_gates, carried, true, plan.rounding);
      tile.each_element(width, [&](int row, int i) { carried[row][i] *= tile.row_at(row).mask; });
    }
    const SharedRows x =
        layer > 0 ? tile.at(plan.grus[layer - 1].hidden) : scaled(plan.norms[plan.hidden_count]);
    add_gradient(gru.input, x, input_gates, plan.rounding);
    pass_back(gru.input, input_gates, layer > 0 ? slopes : tile.at(plan.wide), false,
              plan.rounding);
  }

  const SharedTile& tile;
  /// Laid out as the weights are. Without `adds` it holds nothing yet.
  float* gradient;
  bool adds;
  /// Among the steps of its sequences, which go back from the last to the first.
  bool has_earlier_step;
  bool has_later_step;
};

}  // namespace harl::gpu
