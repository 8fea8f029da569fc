#include "harl/models/fused/fused_linear.hpp"

#include <algorithm>
#include <array>

#include "harl/kernels/elementwise.hpp"
#include "harl/kernels/product.hpp"

namespace harl {
namespace {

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

/// y = start + x B, where B is packed in panels.
void multiply_packed(ConstMatrix x, const AlignedFloats& packed, Matrix y, const float* start,
                     std::ptrdiff_t start_stride) {
  multiply({.m = x.rows,
            .n = y.cols,
            .k = x.cols,
            .a = x.data,
            .a_row_stride = x.stride,
            .a_depth_stride = 1,
            .b = packed.data(),
            .b_depth_stride = kPanelWidth,
            .b_panel_stride = std::ptrdiff_t{kPanelWidth} * x.cols,
            .c = y.data,
            .c_stride = y.stride,
            .start = start,
            .start_stride = start_stride});
}

}  // namespace

FusedLinear::FusedLinear(const Architecture& architecture, const std::vector<Affine>& parts,
                         Affine norm, int gates) {
  const std::vector<ParameterSlot>& slots = architecture.parameters;
  inputs_ = static_cast<int>(slots[parts.front().weight].shape[1]);
  for (const Affine& part : parts) {
    const int size = static_cast<int>(slots[part.bias].size);
    for (int row = 0; row < size; ++row) {
      const int64_t weights =
          part.weight < 0 ? -1 : slots[part.weight].offset + int64_t{row} * inputs_;
      rows_.push_back({outputs_++, weights, slots[part.bias].offset + row});
      if (gates > 1 && (row + 1) % (size / gates) == 0) outputs_ = padded(outputs_);
    }
  }
  if (norm.weight >= 0) {
    norm_scale_ = slots[norm.weight].offset;
    norm_shift_ = slots[norm.bias].offset;
  }
  ones_.assign(inputs_, 1);
  zeros_.assign(inputs_, 0);
  gradient_transposed_ = int64_t{inputs_} * padded(outputs_) < int64_t{outputs_} * padded(inputs_);
  folded_.weights.resize(static_cast<size_t>(inputs_) * padded(outputs_));
  folded_.bias.resize(padded(outputs_));
  backward_weights_.resize(static_cast<size_t>(outputs_) * padded(inputs_));
}

const float* FusedLinear::scale(const float* weights) const {
  return norm_scale_ < 0 ? ones_.data() : weights + norm_scale_;
}

const float* FusedLinear::shift(const float* weights) const {
  return norm_shift_ < 0 ? zeros_.data() : weights + norm_shift_;
}

void FusedLinear::store_column(Folded& folded, int column, const float* weights, float bias) const {
  float* panel = &folded.weights[static_cast<size_t>(column / kPanelWidth) * kPanelWidth * inputs_];
  for (int i = 0; i < inputs_; ++i) panel[i * kPanelWidth + column % kPanelWidth] = weights[i];
  folded.bias[column] = bias;
}

void FusedLinear::fold(const float* weights) {
  Scratch scratch;
  float* folded = scratch.zeros(1, inputs_).data;
  const float* scales = scale(weights);
  for (const Output& output : rows_) {
    const float* row = output.weights < 0 ? zeros_.data() : weights + output.weights;
    for (int i = 0; i < inputs_; ++i) folded[i] = row[i] * scales[i];
    store_column(folded_, output.column, folded,
                 weights[output.bias] + dot(row, shift(weights), inputs_));
    for (int i = 0; i < inputs_; i += kPanelWidth) {
      std::copy_n(
          folded + i, kPanelWidth,
          &backward_weights_[static_cast<size_t>(i) * outputs_ + output.column * kPanelWidth]);
    }
  }
}

void FusedLinear::fold_direction(const float* weights, const float* direction) {
  direction_.weights.resize(folded_.weights.size());
  direction_.bias.resize(folded_.bias.size());
  Scratch scratch;
  float* folded = scratch.matrix(1, inputs_).data;
  const float* scales = scale(weights);
  const float* d_scales = norm_scale_ < 0 ? zeros_.data() : direction + norm_scale_;
  for (const Output& output : rows_) {
    const float* row = output.weights < 0 ? zeros_.data() : weights + output.weights;
    const float* d_row = output.weights < 0 ? zeros_.data() : direction + output.weights;
    for (int i = 0; i < inputs_; ++i) folded[i] = d_row[i] * scales[i] + row[i] * d_scales[i];
    store_column(direction_, output.column, folded,
                 direction[output.bias] + dot(d_row, shift(weights), inputs_) +
                     dot(row, shift(direction), inputs_));
  }
}

void FusedLinear::forward(ConstMatrix x, Matrix y) const {
  multiply_packed(x, folded_.weights, y, folded_.bias.data(), 0);
}

void FusedLinear::forward_normalized(ConstMatrix x, Matrix y) const {
  if (outputs_ > most_narrow_outputs()) return forward(x, y);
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
  return padded(outputs_) + (gradient_transposed_ ? int64_t{inputs_} * stride_for(outputs_)
                                                  : int64_t{outputs_} * stride_for(inputs_));
}

void FusedLinear::add_gradient(ConstMatrix x, ConstMatrix dy, float* folded_gradient) const {
  add_rows(dy, folded_gradient);
  float* sums = folded_gradient + padded(outputs_);
  const ConstMatrix left = gradient_transposed_ ? x : dy;
  const ConstMatrix right = gradient_transposed_ ? dy : x;
  multiply({.m = left.cols,
            .n = right.cols,
            .k = x.rows,
            .a = left.data,
            .a_row_stride = 1,
            .a_depth_stride = left.stride,
            .b = right.data,
            .b_depth_stride = right.stride,
            .b_panel_stride = kPanelWidth,
            .c = sums,
            .c_stride = stride_for(right.cols),
            .start = sums,
            .start_stride = stride_for(right.cols)});
}

void FusedLinear::unfold_gradient(const float* weights, const float* folded_gradient,
                                  float* gradient) const {
  Scratch scratch;
  const Matrix work = scratch.zeros(3, inputs_);
  float* d_scales = work[0];
  float* d_shifts = work[1];
  const float* scales = scale(weights);
  const float* shifts = shift(weights);
  const float* sums = folded_gradient + padded(outputs_);
  for (const Output& output : rows_) {
    const float d_bias = folded_gradient[output.column];
    gradient[output.bias] = d_bias;
    if (output.weights < 0) continue;
    for (int i = 0; gradient_transposed_ && i < inputs_; ++i) {
      work[2][i] = sums[int64_t{i} * stride_for(outputs_) + output.column];
    }
    const float* d_folded =
        gradient_transposed_ ? work[2] : sums + int64_t{output.column} * stride_for(inputs_);
    const float* row = weights + output.weights;
    float* d_row = gradient + output.weights;
    for (int i = 0; i < inputs_; ++i) d_row[i] = d_folded[i] * scales[i] + d_bias * shifts[i];
    for (int i = 0; i < inputs_; ++i) d_scales[i] += d_folded[i] * row[i];
    for (int i = 0; i < inputs_; ++i) d_shifts[i] += d_bias * row[i];
  }
  if (norm_scale_ < 0) return;
  std::copy_n(d_scales, inputs_, gradient + norm_scale_);
  std::copy_n(d_shifts, inputs_, gradient + norm_shift_);
}

}  // namespace harl
