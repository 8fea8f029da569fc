#pragma once

#include <cstdint>
#include <vector>

#include "harl/kernels/scratch.hpp"
#include "harl/models/architecture.hpp"

namespace harl {

/// A linear layer together with the scale and shift of the LayerNorm before it:
///
///   W (scale * x + shift) + b  =  (W scale) x + (b + W shift)
///
/// Tiles see only the folded weights on the right. Folding them, and unfolding their gradient, is
/// done once for a batch instead of once for a row.
class FusedLinear {
 public:
  using Affine = Architecture::Affine;

  /// The outputs of `parts` stand side by side. With `gates` = 3, each part's rows are a GRU's
  /// gates, which start at multiples of the panel width. `norm` may be empty.
  FusedLinear(const Architecture& architecture, const std::vector<Affine>& parts, Affine norm,
              int gates = 1);

  int inputs() const { return inputs_; }
  int outputs() const { return outputs_; }

  /// Call after the weights change.
  void fold(const float* weights);
  /// Prepares `tangent` for a change of the weights along `direction`.
  void fold_direction(const float* weights, const float* direction);

  void forward(ConstMatrix x, Matrix y) const;
  /// The same for an x that is zero past its width, as normalised rows are. Few outputs go faster.
  void forward_normalized(ConstMatrix x, Matrix y) const;
  /// The change of y, for a change of the weights and, unless it is empty, one of x.
  void tangent(ConstMatrix x, ConstMatrix dx, Matrix dy) const;
  void input_gradient(ConstMatrix dy, Matrix dx, bool accumulate) const;

  /// The floats that the folded weights' gradient takes; a multiple of the panel width.
  int64_t gradient_size() const;
  void add_gradient(ConstMatrix x, ConstMatrix dy, float* folded_gradient) const;
  /// Writes the gradient of this layer's and the LayerNorm's parameters.
  void unfold_gradient(const float* weights, const float* folded_gradient, float* gradient) const;

 private:
  /// Where the parameters of one output are. A constant output has no weights (-1).
  struct Output {
    int column;
    int64_t weights;
    int64_t bias;
  };

  /// [output panel][input][16], and the biases.
  struct Folded {
    AlignedFloats weights;
    AlignedFloats bias;
  };

  void store_column(Folded& folded, int column, const float* weights, float bias) const;
  const float* scale(const float* weights) const;
  const float* shift(const float* weights) const;

  int inputs_ = 0;
  int outputs_ = 0;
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
  /// [input panel][output][16].
  AlignedFloats backward_weights_;
};

}  // namespace harl
