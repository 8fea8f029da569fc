#include "harl/models/fused/fused_linear.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "harl/kernels/bfloat16.hpp"
#include "harl/kernels/elementwise.hpp"

namespace harl {
namespace {

using Panel = std::array<float, kPanelWidth>;

/// In several partial sums, which the compiler can keep in a vector.
float dot(const float* a, const float* b, int size) {
  constexpr int kParts = 8;
  std::array<float, kParts> parts{};
  int at = 0;
  for (; at + kParts <= size; at += kParts) {
    for (int part = 0; part < kParts; ++part) parts[part] += a[at + part] * b[at + part];
  }
  float sum = 0;
  for (; at < size; ++at) sum += a[at] * b[at];
  for (const float part : parts) sum += part;
  return sum;
}

/// Up to a panel of floats. A whole one has a known size, and so takes no call.
void copy_panel(const float* from, int count, float* to) {
  if (count == kPanelWidth) {
    std::memcpy(to, from, sizeof(Panel));
  } else {
    std::copy_n(from, count, to);
  }
}

Panel load_panel(const float* from, int count) {
  Panel panel{};
  copy_panel(from, count, panel.data());
  return panel;
}

}  // namespace

FusedLinear::FusedLinear(const Architecture& architecture, const std::vector<Affine>& parts,
                         Affine norm, int gates, Factors factors)
    : factors_(factors) {
  const std::vector<ParameterSlot>& slots = architecture.parameters;
  inputs_ = static_cast<int>(slots[parts.front().weight].shape[1]);
  const auto fill_panel = [&] { rows_.resize(padded(static_cast<int>(rows_.size()))); };
  for (const Affine& part : parts) {
    const int size = static_cast<int>(slots[part.weight < 0 ? part.bias : part.weight].shape[0]);
    for (int row = 0; row < size; ++row) {
      const int64_t weights =
          part.weight < 0 ? -1 : slots[part.weight].offset + int64_t{row} * inputs_;
      rows_.push_back({weights, part.bias < 0 ? -1 : slots[part.bias].offset + row});
      if (gates > 1 && (row + 1) % (size / gates) == 0) fill_panel();
    }
  }
  outputs_ = static_cast<int>(rows_.size());
  fill_panel();
  if (norm.weight >= 0) {
    norm_scale_ = slots[norm.weight].offset;
    norm_shift_ = slots[norm.bias].offset;
  }
  ones_.assign(inputs_, 1);
  zeros_.assign(inputs_, 0);
  gradient_transposed_ = int64_t{inputs_} * padded(outputs_) < int64_t{outputs_} * padded(inputs_);
  folded_.weights.resize(static_cast<size_t>(depth_of(inputs_)) * padded(outputs_));
  folded_.bias.resize(padded(outputs_));
  backward_weights_.resize(static_cast<size_t>(depth_of(outputs_)) * padded(inputs_));
}

int FusedLinear::depth_of(int count) const {
  return factors_ == Factors::kBfloat16 ? pairs_for(count) : count;
}

ConstMatrix FusedLinear::factors_along(ConstMatrix rows, Scratch& scratch) const {
  if (factors_ == Factors::kFloat32) return rows;
  const Matrix pairs = scratch.matrix(rows.rows, pairs_for(rows.cols));
  pair_columns(rows, pairs);
  return pairs;
}

ConstMatrix FusedLinear::factors_across(ConstMatrix rows, Scratch& scratch) const {
  if (factors_ == Factors::kFloat32) return rows;
  const Matrix pairs = scratch.matrix(pairs_for(rows.rows), rows.cols);
  pair_rows(rows, pairs);
  return pairs;
}

void FusedLinear::multiply_factors(const Product& product) const {
  factors_ == Factors::kBfloat16 ? multiply_pairs(product) : multiply(product);
}

void FusedLinear::multiply_packed(ConstMatrix x, const AlignedFloats& packed, Matrix y,
                                  const float* start, std::ptrdiff_t start_stride) const {
  Scratch scratch;
  const ConstMatrix left = factors_along(x, scratch);
  multiply_factors({.layout = Product::Layout::kPacked,
                    .m = left.rows,
                    .n = y.cols,
                    .k = left.cols,
                    .a = left.data,
                    .a_stride = left.stride,
                    .b = packed.data(),
                    .b_stride = std::ptrdiff_t{kPanelWidth} * left.cols,
                    .c = y.data,
                    .c_stride = y.stride,
                    .start = start,
                    .start_stride = start_stride});
}

const float* FusedLinear::row_of(const Output& output, const float* weights) const {
  return output.weights < 0 ? zeros_.data() : weights + output.weights;
}

const float* FusedLinear::scale(const float* weights) const {
  return norm_scale_ < 0 ? ones_.data() : weights + norm_scale_;
}

const float* FusedLinear::shift(const float* weights) const {
  return norm_shift_ < 0 ? zeros_.data() : weights + norm_shift_;
}

void FusedLinear::pack_forward(ConstMatrix rows, int panel, Folded& folded) const {
  Scratch scratch;
  const ConstMatrix factors = factors_along(rows, scratch);
  transpose_panel(factors,
                  &folded.weights[static_cast<size_t>(panel) * kPanelWidth * factors.cols]);
}

void FusedLinear::pack_backward(ConstMatrix rows, int panel) {
  Scratch scratch;
  const int first = panel * kPanelWidth;
  const ConstMatrix factors =
      factors_across(rows.row_block(0, std::min(kPanelWidth, outputs_ - first)), scratch);
  for (int col = 0; col < inputs_; col += kPanelWidth) {
    float* to = &backward_weights_[static_cast<size_t>(col) * depth_of(outputs_) +
                                   static_cast<size_t>(depth_of(first)) * kPanelWidth];
    // The rest of a last panel stays zero.
    const int count = std::min(kPanelWidth, inputs_ - col);
    for (int row = 0; row < factors.rows; ++row) {
      copy_panel(factors[row] + col, count, to + row * kPanelWidth);
    }
  }
}

void FusedLinear::fold(const float* weights, int panel) {
  Scratch scratch;
  const Matrix folded = scratch.matrix(kPanelWidth, inputs_);
  const float* scales = scale(weights);
  for (int lane = 0; lane < kPanelWidth; ++lane) {
    const int column = panel * kPanelWidth + lane;
    const Output& output = rows_[column];
    const float* row = row_of(output, weights);
    for (int i = 0; i < inputs_; ++i) folded[lane][i] = row[i] * scales[i];
    if (output.bias < 0) continue;
    folded_.bias[column] = weights[output.bias] + dot(row, shift(weights), inputs_);
  }
  pack_forward(folded, panel, folded_);
  pack_backward(folded, panel);
}

void FusedLinear::reserve_direction() {
  direction_.weights.resize(folded_.weights.size());
  direction_.bias.resize(folded_.bias.size());
}

void FusedLinear::fold_direction(const float* weights, const float* direction, int panel) {
  Scratch scratch;
  const Matrix folded = scratch.matrix(kPanelWidth, inputs_);
  const float* scales = scale(weights);
  const float* d_scales = norm_scale_ < 0 ? zeros_.data() : direction + norm_scale_;
  for (int lane = 0; lane < kPanelWidth; ++lane) {
    const int column = panel * kPanelWidth + lane;
    const Output& output = rows_[column];
    const float* row = row_of(output, weights);
    const float* d_row = row_of(output, direction);
    for (int i = 0; i < inputs_; ++i) folded[lane][i] = d_row[i] * scales[i] + row[i] * d_scales[i];
    if (output.bias < 0) continue;
    direction_.bias[column] = direction[output.bias] + dot(d_row, shift(weights), inputs_) +
                              dot(row, shift(direction), inputs_);
  }
  pack_forward(folded, panel, direction_);
}

void FusedLinear::forward(ConstMatrix x, Matrix y) const {
  multiply_packed(x, folded_.weights, y, folded_.bias.data(), 0);
}

void FusedLinear::forward_normalized(ConstMatrix x, Matrix y) const {
  if (factors_ != Factors::kFloat32 || outputs_ > most_narrow_outputs()) return forward(x, y);
  multiply_narrow(x, backward_weights_.data(), folded_.bias.data(), y);
}

void FusedLinear::tangent(ConstMatrix x, ConstMatrix dx, Matrix dy) const {
  multiply_packed(x, direction_.weights, dy, direction_.bias.data(), 0);
  if (dx.rows > 0) multiply_packed(dx, folded_.weights, dy, dy.data, dy.stride);
}

void FusedLinear::input_gradient(ConstMatrix dy, Matrix dx, bool accumulate) const {
  multiply_packed(dy, backward_weights_, dx, accumulate ? dx.data : nullptr, dx.stride);
}

int64_t FusedLinear::gradient_size() const {
  return padded(outputs_) + (gradient_transposed_ ? int64_t{inputs_} * padded(outputs_)
                                                  : int64_t{outputs_} * padded(inputs_));
}

void FusedLinear::weight_gradient(ConstMatrix x, ConstMatrix dy, float* folded_gradient,
                                  bool accumulate) const {
  if (!accumulate) std::fill_n(folded_gradient, padded(outputs_), 0.0F);
  add_rows(dy, folded_gradient);
  float* sums = folded_gradient + padded(outputs_);
  Scratch scratch;
  const ConstMatrix left = factors_across(gradient_transposed_ ? x : dy, scratch);
  const ConstMatrix right = factors_across(gradient_transposed_ ? dy : x, scratch);
  multiply_factors({.layout = Product::Layout::kTransposed,
                    .m = left.cols,
                    .n = right.cols,
                    .k = left.rows,
                    .a = left.data,
                    .a_stride = left.stride,
                    .b = right.data,
                    .b_stride = right.stride,
                    .c = sums,
                    .c_stride = padded(right.cols),
                    .start = accumulate ? sums : nullptr,
                    .start_stride = padded(right.cols)});
}

void FusedLinear::unfold_gradient(const float* weights, const BlockSums& sums, int64_t offset,
                                  Range panels, float* gradient) const {
  const int first = panels.begin * kPanelWidth;
  const int count = std::min(panels.end * kPanelWidth, inputs_) - first;
  const int width = padded(outputs_);
  Scratch scratch;
  const float* d_biases = sums.total({offset, 1, outputs_, width}, scratch).data;
  const ConstMatrix d_weights = sums.total(
      gradient_transposed_
          ? BlockSums::Part{offset + width + int64_t{first} * width, count, outputs_, width}
          : BlockSums::Part{offset + width + first, outputs_, count, padded(inputs_)},
      scratch);

  // These rows are zero past `count`, so the loop below can take whole panels.
  const Matrix work = scratch.zeros(5, count);
  float* scales = work[0];
  float* shifts = work[1];
  float* d_scales = work[2];
  float* d_shifts = work[3];
  float* d_column = work[4];
  std::copy_n(scale(weights) + first, count, scales);
  std::copy_n(shift(weights) + first, count, shifts);
  for (int column = 0; column < outputs_; ++column) {
    const Output& output = rows_[column];
    const float d_bias = d_biases[column];
    if (first == 0 && output.bias >= 0) gradient[output.bias] = d_bias;
    if (output.weights < 0) continue;
    for (int i = 0; gradient_transposed_ && i < count; ++i) d_column[i] = d_weights[i][column];
    const float* d_folded_row = gradient_transposed_ ? d_column : d_weights[column];
    for (int at = 0; at < count; at += kPanelWidth) {
      const int inside = std::min(kPanelWidth, count - at);
      const Panel d_folded = load_panel(d_folded_row + at, inside);
      const Panel row = load_panel(weights + output.weights + first + at, inside);
      Panel d_row;
      for (int i = 0; i < kPanelWidth; ++i) {
        d_row[i] = d_folded[i] * scales[at + i] + d_bias * shifts[at + i];
      }
      for (int i = 0; i < kPanelWidth; ++i) d_scales[at + i] += d_folded[i] * row[i];
      for (int i = 0; i < kPanelWidth; ++i) d_shifts[at + i] += d_bias * row[i];
      copy_panel(d_row.data(), inside, gradient + output.weights + first + at);
    }
  }
  if (norm_scale_ < 0) return;
  std::copy_n(d_scales, count, gradient + norm_scale_ + first);
  std::copy_n(d_shifts, count, gradient + norm_shift_ + first);
}

}  // namespace harl
