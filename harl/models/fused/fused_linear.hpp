#pragma once

#include <cstdint>
#include <vector>

#include "harl/core/util/range.hpp"
#include "harl/kernels/product.hpp"
#include "harl/kernels/scratch.hpp"
#include "harl/models/architecture.hpp"
#include "harl/models/fused/block_sums.hpp"

namespace harl {

/// What the factors of a layer's products are rounded to. Sums are always float32.
enum class Factors { kFloat32, kBfloat16 };

/// A linear layer together with the scale and shift of the LayerNorm before it:
///
///   W (scale * x + shift) + b  =  (W scale) x + (b + W shift)
///
/// Tiles see only the folded weights on the right. Folding them, and unfolding their gradient, is
/// done once for a batch instead of once for a row. Both go by panels, which share no sums, so any
/// thread can take any panel.
class FusedLinear {
 public:
  using Affine = Architecture::Affine;

  /// The outputs of `parts` stand side by side. With `gates` above 1, each part's rows are a cell's
  /// gates, which start at multiples of the panel width. `norm` may be empty.
  FusedLinear(const Architecture& architecture, const std::vector<Affine>& parts, Affine norm,
              int gates, Factors factors);

  int inputs() const { return inputs_; }
  int outputs() const { return outputs_; }
  int input_panels() const { return divide_up(inputs_, kPanelWidth); }
  int output_panels() const { return divide_up(outputs_, kPanelWidth); }

  /// Call for each output panel after the weights change.
  void fold(const float* weights, int panel);
  /// Call before `fold_direction`. Most algorithms never need that memory.
  void reserve_direction();
  /// Prepares an output panel of `tangent` for a change of the weights along `direction`.
  void fold_direction(const float* weights, const float* direction, int panel);

  void forward(ConstMatrix x, Matrix y) const;
  /// The same for an x that is zero past its width, as normalised rows are. Few outputs go faster.
  void forward_normalized(ConstMatrix x, Matrix y) const;
  /// The change of y, for a change of the weights and, unless it is empty, one of x.
  void tangent(ConstMatrix x, ConstMatrix dx, Matrix dy) const;
  void input_gradient(ConstMatrix dy, Matrix dx, bool accumulate) const;

  /// The floats that the folded weights' gradient takes; a multiple of the panel width.
  int64_t gradient_size() const;
  void weight_gradient(ConstMatrix x, ConstMatrix dy, float* folded_gradient,
                       bool accumulate) const;
  /// Writes some input panels' part of the gradient of this layer's and the LayerNorm's parameters.
  /// The folded gradient starts at `offset` in the rows of `sums`.
  void unfold_gradient(const float* weights, const BlockSums& sums, int64_t offset, Range panels,
                       float* gradient) const;

 private:
  /// Where the parameters of one output are. A constant output has no weights (-1), and the gap
  /// after a gate has no bias either.
  struct Output {
    int64_t weights = -1;
    int64_t bias = -1;
  };

  /// [output panel][depth of the inputs][16], and the biases.
  struct Folded {
    AlignedFloats weights;
    AlignedFloats bias;
  };

  /// The steps that a product takes to sum over `count` factors.
  int depth_of(int count) const;
  /// The rows as a product takes them that sums along each row, or across the rows.
  ConstMatrix factors_along(ConstMatrix rows, Scratch& scratch) const;
  ConstMatrix factors_across(ConstMatrix rows, Scratch& scratch) const;
  void multiply_factors(const Product& product) const;
  /// y = start + x B, where B is packed in panels.
  void multiply_packed(ConstMatrix x, const AlignedFloats& packed, Matrix y, const float* start,
                       std::ptrdiff_t start_stride) const;

  /// Both take the folded weights of an output panel, as [16][inputs].
  void pack_forward(ConstMatrix rows, int panel, Folded& folded) const;
  void pack_backward(ConstMatrix rows, int panel);

  const float* row_of(const Output& output, const float* weights) const;
  const float* scale(const float* weights) const;
  const float* shift(const float* weights) const;

  Factors factors_;
  int inputs_ = 0;
  int outputs_ = 0;
  /// One for each output, to the end of a panel.
  std::vector<Output> rows_;
  int64_t norm_scale_ = -1;
  int64_t norm_shift_ = -1;
  /// They stand in for a LayerNorm that is not there.
  std::vector<float> ones_;
  std::vector<float> zeros_;
  /// Whether the gradient is [input][output], which wastes fewer lanes on a narrow input.
  bool gradient_transposed_ = false;

  Folded folded_;
  Folded direction_;
  /// [input panel][depth of the outputs][16].
  AlignedFloats backward_weights_;
};

}  // namespace harl
