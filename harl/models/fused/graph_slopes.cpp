#include <algorithm>
#include <functional>

#include "harl/kernels/elementwise.hpp"
#include "harl/kernels/token_layers.hpp"
#include "harl/models/fused/graph_pass.hpp"

namespace harl {
namespace {

using Kind = Layer::Kind;

Matrix copy_into(ConstMatrix from, Matrix to) {
  std::copy_n(from.data, from.rows * from.stride, to.data);
  return to;
}

}  // namespace

/// The gradient of each layer's value. Matrices that are done with serve again, while in the cache.
class GraphPass::Gradients {
 public:
  explicit Gradients(const GraphPass& pass)
      : pass_(pass),
        of_layer_(scratch_.array<Matrix>(pass.kept_.size())),
        spare_(scratch_.array<Matrix>(2 * pass.kept_.size())) {
    std::ranges::fill(of_layer_, Matrix());
  }

  bool has(int index) const { return of_layer_[index].data != nullptr; }
  Matrix of(int index) const { return of_layer_[index]; }

  /// Calls `write(the layer's gradient, whether it has begun)`, if the layer has one.
  template <class Write>
  void add_to(int index, const Write& write) {
    if (!pass_.layers_.plans[index].learns) return;
    const bool has_begun = has(index);
    if (!has_begun) of_layer_[index] = like(pass_.kept_[index].value);
    write(of_layer_[index], has_begun);
  }

  void add(int index, ConstMatrix term) {
    add_to(index, [&](Matrix sum, bool has_begun) {
      if (has_begun) return add_matrices(sum, term, sum);
      copy_into(term, sum);
    });
  }

  /// The same for a term that the caller has no more use for.
  void hand_over(int index, Matrix term) {
    if (!has(index) && pass_.layers_.plans[index].learns) {
      of_layer_[index] = term;
      return;
    }
    add(index, term);
    release(term);
  }

  Matrix like(ConstMatrix shape) {
    for (Matrix& spare : spare_.first(spare_count_)) {
      if (spare.rows == shape.rows && spare.cols == shape.cols)
        return std::exchange(spare, spare_[--spare_count_]);
    }
    return shape.cols % kPanelWidth == 0 ? scratch_.matrix(shape.rows, shape.cols)
                                         : scratch_.zeros(shape.rows, shape.cols);
  }

  void release(Matrix matrix) { spare_[spare_count_++] = matrix; }

 private:
  const GraphPass& pass_;
  Scratch scratch_;
  std::span<Matrix> of_layer_;
  std::span<Matrix> spare_;
  size_t spare_count_ = 0;
};

void GraphPass::backward(Matrix d_output, Matrix d_value, float* folded_gradient,
                         bool accumulate) const {
  Gradients gradients(*this);
  gradients.hand_over(layers_.graph->output, d_output);
  if (d_value.data != nullptr) gradients.hand_over(layers_.graph->value, d_value);
  for (int index = static_cast<int>(kept_.size()) - 1; index >= 0; --index) {
    if (gradients.has(index))
      backward(index, gradients.of(index), gradients, folded_gradient, accumulate);
  }
}

void GraphPass::backward(int index, Matrix gradient, Gradients& gradients, float* folded_gradient,
                         bool accumulate) const {
  const Layer& own = layer(index);
  const FusedLayers::Plan& plan = layers_.plans[index];
  const int first = own.inputs.front();
  switch (own.kind) {
    case Kind::kNorm:
      if (plan.scale >= 0)
        layers_.scales[plan.scale].backward(kept_[index].inner, gradient, folded_gradient,
                                            accumulate);
      normalize_backward(normalized(index), gradient);
      return gradients.hand_over(first, gradient);
    case Kind::kGelu:
      multiply_elements(gradient, kept_[index].inner, gradient);
      return gradients.hand_over(first, gradient);
    case Kind::kSum:
      gradients.add(own.inputs[1], gradient);
      return gradients.hand_over(first, gradient);
    case Kind::kLinear: {
      const FusedLinear& linear = layers_.linears[plan.linear];
      linear.weight_gradient(input(index), gradient,
                             folded_gradient + layers_.gradient_offsets[plan.linear], accumulate);
      gradients.add_to(first, [&](Matrix sum, bool has_begun) {
        linear.input_gradient(gradient, sum, has_begun);
      });
      break;
    }
    case Kind::kAttention:
      attend_backward(index, gradient, gradients);
      break;
    case Kind::kAverage:
      gradients.add_to(first, [&](Matrix sum, bool has_begun) {
        mix_queries(kept_[index].inner, tokens(gradient), 1, tokens(sum), has_begun);
      });
      break;
    default:
      for (const int part : own.inputs) {
        gradients.add_to(part, [](Matrix sum, bool has_begun) {
          if (!has_begun) std::fill_n(sum.data, sum.rows * sum.stride, 0.0F);
        });
      }
      for_each_piece(index, gradient, [&](int part, int row, std::span<float> place) {
        float* sum = gradients.of(part)[row];
        std::ranges::transform(place, std::span(sum, place.size()), sum, std::plus{});
      });
  }
  gradients.release(gradient);
}

void GraphPass::attend_backward(int index, Matrix gradient, Gradients& gradients) const {
  const Layer& own = layer(index);
  const ConstMatrix weights = kept_[index].inner;
  const Matrix d_scores = gradients.like(weights);
  match_tokens(tokens(gradient), tokens(input(index, 2)), own.heads, d_scores, false);
  softmax_slope(weights, own.score_scale(), d_scores);
  gradients.add_to(own.inputs[0], [&](Matrix sum, bool has_begun) {
    mix_keys(d_scores, tokens(input(index, 1)), own.heads, tokens(sum), has_begun);
  });
  gradients.add_to(own.inputs[1], [&](Matrix sum, bool has_begun) {
    mix_queries(d_scores, tokens(input(index, 0)), own.heads, tokens(sum), has_begun);
  });
  gradients.add_to(own.inputs[2], [&](Matrix sum, bool has_begun) {
    mix_queries(weights, tokens(gradient), own.heads, tokens(sum), has_begun);
  });
  gradients.release(d_scores);
}

Matrix GraphPass::tangent() {
  const std::span<Matrix> changes = scratch_.array<Matrix>(kept_.size());
  for (int index = 0; index <= layers_.graph->output; ++index) {
    changes[index] = layers_.plans[index].learns ? tangent_of(index, changes) : Matrix();
  }
  return changes[layers_.graph->output];
}

Matrix GraphPass::tangent_of(int index, std::span<const Matrix> changes) {
  const Layer& own = layer(index);
  const FusedLayers::Plan& plan = layers_.plans[index];
  const Kept& kept = kept_[index];
  const auto change = [&](int which) { return changes[own.inputs[which]]; };
  const Matrix out = scratch_.zeros(kept.value.rows, kept.value.cols);
  switch (own.kind) {
    case Kind::kLinear:
      layers_.linears[plan.linear].tangent(input(index), change(0), out);
      break;
    case Kind::kNorm:
      normalize_tangent(normalized(index), copy_into(change(0), out));
      if (plan.scale >= 0) layers_.scales[plan.scale].tangent(kept.inner, out);
      break;
    case Kind::kGelu:
      multiply_elements(change(0), kept.inner, out);
      break;
    case Kind::kSum:
      add_matrices(change(0), change(1), out);
      break;
    case Kind::kAttention: {
      const Matrix d_weights = scratch_.matrix(kept.inner.rows, kept.inner.cols);
      match_tokens(tokens(change(0)), tokens(input(index, 1)), own.heads, d_weights, false);
      match_tokens(tokens(input(index, 0)), tokens(change(1)), own.heads, d_weights, true);
      softmax_slope(kept.inner, own.score_scale(), d_weights);
      mix_keys(d_weights, tokens(input(index, 2)), own.heads, tokens(out), false);
      mix_keys(kept.inner, tokens(change(2)), own.heads, tokens(out), true);
      break;
    }
    case Kind::kAverage:
      mix_keys(kept.inner, tokens(change(0)), 1, tokens(out), false);
      break;
    default:
      for_each_piece(index, out, [&](int part, int row, std::span<float> place) {
        std::copy_n(changes[part][row], place.size(), place.begin());
      });
  }
  return out;
}

}  // namespace harl
