// One step of some sequences on its way forward through the network, in a block's shared memory.
//
// Tiles read the weights as they are stored. The CPU folds each LayerNorm into the next layer once
// for a batch, but here that would take two more launches at every step of Adam.
#pragma once

#include "harl/models/fused_gpu/activations.hpp"
#include "harl/models/fused_gpu/plan.hpp"

namespace harl::gpu {

struct TileRow {
  Step step;
  /// 0 if the step begins an episode, and otherwise 1.
  float mask;
};

struct SharedRows {
  HARL_PORTABLE float* operator[](int row) const { return data + row * stride; }

  float* data;
  int stride;
};

struct SharedTile {
  HARL_PORTABLE SharedRows at(Region region) const {
    return {block.shared + region.offset * capacity, region.stride};
  }
  template <class T>
  HARL_PORTABLE T& at(Region region, int row) const {
    return *reinterpret_cast<T*>(at(region)[row]);
  }
  HARL_PORTABLE const TileRow& row_at(int row) const { return at<TileRow>(plan.steps, row); }

  /// Calls `visit(row, column)` for every element of a matrix.
  template <class Visit>
  HARL_PORTABLE void each_element(int width, const Visit& visit) const {
    block.each_row(rows, [&](int row, Lanes lanes) {
      lanes.each(width, [&](int column) { visit(row, column); });
    });
  }

  /// Takes the input of the steps that `step_of(row)` gives.
  template <class StepOf>
  HARL_PORTABLE void load(std::span<const TrackPlan> tracks, const StepOf& step_of) const {
    const SharedRows input = at(plan.norms[0].input);
    block.each_row(rows, [&](int row, Lanes lanes) {
      const Step step = step_of(row);
      const TrackPlan& track = tracks[step.track];
      const int64_t stored = int64_t{step.t} * track.envs + step.env;
      lanes.each(plan.observed + 1, [&](int column) {
        track.input.write(stored, plan.observed, column, input[row]);
        if (column > 0) return;
        at<TileRow>(plan.steps, row) = {step, track.masks ? track.masks[stored] : 1};
      });
    });
  }

  HARL_PORTABLE int state_width() const { return plan.gru_count * plan.gru_norm.width; }

  /// Calls `visit(row, index, value)` for each element of the recurrent states. `forward` takes
  /// them from before the step to after it.
  template <class Visit>
  HARL_PORTABLE void each_state(const Visit& visit) const {
    if (plan.gru_count == 0) return;
    const int width = plan.gru_norm.width;
    each_element(state_width(), [&](int row, int index) {
      visit(row, index, at(plan.grus[index / width].hidden)[row][index % width]);
    });
  }

  /// A row's state in the rollout, `delay` steps on. Null past the end of its array.
  HARL_PORTABLE float* stored_state(std::span<const TrackPlan> tracks, int row, int delay) const {
    const Step& step = row_at(row).step;
    const TrackPlan& track = tracks[step.track];
    if (step.t + delay >= track.state_steps) return nullptr;
    return track.states + (int64_t{step.t + delay} * track.envs + step.env) * state_width();
  }

  HARL_PORTABLE void load_states(std::span<const TrackPlan> tracks) const {
    each_state(
        [&](int row, int index, float& value) { value = stored_state(tracks, row, 0)[index]; });
  }

  HARL_PORTABLE void store_next_states(std::span<const TrackPlan> tracks) const {
    each_state([&](int row, int index, float value) {
      float* next = stored_state(tracks, row, 1);
      if (next != nullptr && !row_at(row).step.padding) next[index] = value;
    });
  }

  /// From the input to `plan.outputs`.
  HARL_PORTABLE void forward() const {
    SharedRows x = normalize(plan.norms[0]);
    for (int layer = 0; layer < plan.hidden_count; ++layer) {
      apply(plan.hidden[layer], x, at(plan.norms[layer + 1].input), plan.rounding);
      x = normalize(plan.norms[layer + 1]);
    }
    for (int layer = 0; layer < plan.gru_count; ++layer) x = step_gru(plan.grus[layer], x);
    if (plan.gru_count > 0) x = normalize(plan.gru_norm);

    SharedRows outputs = at(plan.outputs);
    for (int index = 0; index < plan.output_block_count; ++index) {
      apply(plan.output_blocks[index], x, outputs, plan.output_rounding);
      outputs.data += plan.output_blocks[index].outputs;
    }
  }

  /// A constant output is a product of no depth.
  HARL_PORTABLE void apply(const LinearPlan& linear, SharedRows x, SharedRows y,
                           Rounding rounding) const {
    const float* weights = plan.weights + (linear.weights < 0 ? 0 : linear.weights);
    multiply(block, {rows,
                     linear.outputs,
                     linear.inputs,
                     {x.data, x.stride, 1},
                     {weights, linear.inputs, 1},
                     y.data,
                     y.stride,
                     plan.weights + linear.bias,
                     0,
                     rounding});
  }

  /// Returns what the next layer reads.
  HARL_PORTABLE SharedRows normalize(const NormPlan norm) const {
    if (norm.scale < 0) return at(norm.normalized);
    const SharedRows wide = at(plan.wide);
    const float* weights = plan.weights;
    block.each_row(rows, [&](int row, Lanes lanes) {
      const float* input = at(norm.input)[row];
      float* x = at(norm.normalized)[row];
      const auto width = static_cast<float>(norm.width);
      lanes.each(norm.width, [&](int i) { x[i] = activated(norm.activation, input[i]); });
      const float mean = lanes.sum(norm.width, [&](int i) { return x[i]; }) / width;
      const float squares =
          lanes.sum(norm.width, [&](int i) { return (x[i] - mean) * (x[i] - mean); });
      const float inverse_deviation = 1 / std::sqrt(squares / width + kLayerNormEpsilon);
      lanes.each(norm.width, [&](int i) {
        x[i] = (x[i] - mean) * inverse_deviation;
        wide[row][i] = x[i] * weights[norm.scale + i] + weights[norm.shift + i];
        if (i == 0) at<RowMoments>(norm.moments, row) = {mean, inverse_deviation};
      });
    });
    return wide;
  }

  /// It leaves the three gates in `input_gates`.
  HARL_PORTABLE SharedRows step_gru(const GruPlan& gru, SharedRows x) const {
    const int width = gru.recurrent.inputs;
    const SharedRows previous = at(gru.previous);
    const SharedRows hidden = at(gru.hidden);
    const SharedRows input_gates = at(gru.input_gates);
    const SharedRows hidden_gates = at(gru.hidden_gates);
    each_element(width,
                 [&](int row, int i) { previous[row][i] = hidden[row][i] * row_at(row).mask; });
    apply(gru.input, x, input_gates, plan.rounding);
    apply(gru.recurrent, previous, hidden_gates, plan.rounding);
    each_element(width, [&](int row, int i) {
      float* gates = input_gates[row] + i;
      const float* recurrent = hidden_gates[row] + i;
      const float reset = gates[0] = sigmoid(gates[0] + recurrent[0]);
      const float update = gates[width] = sigmoid(gates[width] + recurrent[width]);
      const float candidate = gates[2 * width] =
          std::tanh(gates[2 * width] + reset * recurrent[2 * width]);
      hidden[row][i] = candidate + update * (previous[row][i] - candidate);
    });
    return hidden;
  }

  Block block;
  const NetworkPlan& plan;
  /// The rows that the memory is laid out for, and those in use.
  int capacity;
  int rows;
};

}  // namespace harl::gpu
