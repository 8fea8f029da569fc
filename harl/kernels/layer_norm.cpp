#include "harl/kernels/layer_norm.hpp"

#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harl/kernels/layer_norm.cpp"
#include <hwy/foreach_target.h>

#include "harl/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace harl::HWY_NAMESPACE {
namespace {

constexpr float kSeluScale = 1.0507009873554805F;
constexpr float kSeluFloor = kSeluScale * 1.6732632423543772F;

template <Activation kActivation>
HWY_INLINE Vector activate(Vector x) {
  if constexpr (kActivation == Activation::kRelu) return hn::Max(all(0), x);
  if constexpr (kActivation == Activation::kTanh) return hyperbolic_tangent(x);
  if constexpr (kActivation == Activation::kSigmoid) return sigmoid(x);
  if constexpr (kActivation == Activation::kLeakyRelu) return hn::Max(x * all(kLeakySlope), x);
  if constexpr (kActivation == Activation::kSelu) {
    return hn::IfThenElse(x > all(0), x * all(kSeluScale),
                          (bounded_exp(x) - all(1)) * all(kSeluFloor));
  }
  return x;
}

/// `change` times the activation's slope.
template <Activation kActivation>
HWY_INLINE Vector times_slope(Vector change, Vector normalized, RowMoments moments) {
  // An activation of exactly 0 was normalised to exactly this value.
  const auto positive = normalized > all(-moments.mean * moments.inverse_deviation);
  if constexpr (kActivation == Activation::kRelu) return hn::IfThenElseZero(positive, change);
  if constexpr (kActivation == Activation::kLeakyRelu) {
    return hn::IfThenElse(positive, change, change * all(kLeakySlope));
  }
  const Vector a = hn::MulAdd(normalized, all(1 / moments.inverse_deviation), all(moments.mean));
  if constexpr (kActivation == Activation::kTanh) return change * hn::NegMulAdd(a, a, all(1));
  if constexpr (kActivation == Activation::kSigmoid) return change * hn::NegMulAdd(a, a, a);
  if constexpr (kActivation == Activation::kSelu) {
    return change * hn::IfThenElse(positive, all(kSeluScale), a + all(kSeluFloor));
  }
  return change;
}

/// Calls `visit(row, col, within)` for each vector of `kRows` rows, which go together so that their
/// sums overlap in time. `within` zeroes the lanes past the width.
template <int kRows, class Visit>
HWY_INLINE void for_each_vector(int width, const Visit& visit) {
  int col = 0;
  for (; col + kLanes <= width; col += kLanes) {
    HWY_UNROLL(4) for (int row = 0; row < kRows; ++row) {
      visit(row, col, [](Vector x) HWY_ATTR { return x; });
    }
  }
  if (col == width) return;
  const auto inside = hn::FirstN(Tag(), width - col);
  HWY_UNROLL(4) for (int row = 0; row < kRows; ++row) {
    visit(row, col, [inside](Vector x) HWY_ATTR { return hn::IfThenElseZero(inside, x); });
  }
}

template <int kRows>
HWY_INLINE std::array<Vector, kRows> zeros() {
  std::array<Vector, kRows> vectors;
  HWY_UNROLL(4) for (int row = 0; row < kRows; ++row) vectors[row] = all(0);
  return vectors;
}

template <Activation kActivation, int kRows>
HWY_FLATTEN void forward_rows(ConstMatrix in, Matrix out, RowMoments* moments) {
  const float per_element = 1.0F / out.cols;
  std::array<Vector, kRows> mean = zeros<kRows>();
  for_each_vector<kRows>(out.cols, [&](int row, int col, auto within) HWY_ATTR {
    const Vector a = within(activate<kActivation>(load(in[row] + col)));
    store(a, out[row] + col);
    mean[row] += a;
  });
  HWY_UNROLL(4) for (int row = 0; row < kRows; ++row) {
    moments[row].mean = total(mean[row]) * per_element;
    mean[row] = all(moments[row].mean);
  }
  std::array<Vector, kRows> scale = zeros<kRows>();
  for_each_vector<kRows>(out.cols, [&](int row, int col, auto within) HWY_ATTR {
    const Vector centred = within(load(out[row] + col) - mean[row]);
    scale[row] = hn::MulAdd(centred, centred, scale[row]);
  });
  HWY_UNROLL(4) for (int row = 0; row < kRows; ++row) {
    const float variance = total(scale[row]) * per_element;
    moments[row].inverse_deviation = 1 / std::sqrt(variance + kLayerNormEpsilon);
    scale[row] = all(moments[row].inverse_deviation);
  }
  for_each_vector<kRows>(out.cols, [&](int row, int col, auto within) HWY_ATTR {
    store(within((load(out[row] + col) - mean[row]) * scale[row]), out[row] + col);
  });
}

/// The normalisation's Jacobian is symmetric, so the two directions differ only in which side of it
/// the activation's slope stands on.
template <Activation kActivation, int kRows, bool kBackward>
HWY_FLATTEN void differentiate_rows(ConstMatrix saved, Matrix change, const RowMoments* stored) {
  const float per_element = 1.0F / change.cols;
  std::array<RowMoments, kRows> moments;
  HWY_UNROLL(4) for (int row = 0; row < kRows; ++row) moments[row] = stored[row];
  const auto incoming = [&](int row, int col, Vector normalized) HWY_ATTR {
    const Vector x = load(change[row] + col);
    return kBackward ? x : times_slope<kActivation>(x, normalized, moments[row]);
  };
  std::array<Vector, kRows> mean = zeros<kRows>();
  std::array<Vector, kRows> along = zeros<kRows>();
  for_each_vector<kRows>(change.cols, [&](int row, int col, auto within) HWY_ATTR {
    const Vector normalized = load(saved[row] + col);
    const Vector x = within(incoming(row, col, normalized));
    mean[row] += x;
    along[row] = hn::MulAdd(x, normalized, along[row]);
  });
  HWY_UNROLL(4) for (int row = 0; row < kRows; ++row) {
    mean[row] = all(total(mean[row]) * per_element);
    along[row] = all(total(along[row]) * per_element);
  }
  for_each_vector<kRows>(change.cols, [&](int row, int col, auto within) HWY_ATTR {
    const Vector normalized = load(saved[row] + col);
    const Vector x =
        hn::NegMulAdd(normalized, along[row], incoming(row, col, normalized) - mean[row]) *
        all(moments[row].inverse_deviation);
    store(within(kBackward ? times_slope<kActivation>(x, normalized, moments[row]) : x),
          change[row] + col);
  });
}

/// Calls `visit.operator()<activation, rows>(first_row)` on groups of four rows, then on single
/// ones.
template <Activation kActivation = Activation::kSelu, class Visit>
void for_each_group(Activation activation, int rows, const Visit& visit) {
  if constexpr (kActivation != Activation::kNone) {
    constexpr auto kPrevious = static_cast<Activation>(static_cast<int>(kActivation) - 1);
    if (activation != kActivation) return for_each_group<kPrevious>(activation, rows, visit);
  }
  int row = 0;
  for (; row + 4 <= rows; row += 4) visit.template operator()<kActivation, 4>(row);
  for (; row < rows; ++row) visit.template operator()<kActivation, 1>(row);
}

void forward(ConstMatrix input, const NormalizedRows& out) {
  for_each_group(out.activation, input.rows, [&]<Activation kActivation, int kRows>(int row) {
    forward_rows<kActivation, kRows>(input.row_block(row, kRows), out.rows.row_block(row, kRows),
                                     out.moments + row);
  });
}

template <bool kBackward>
void differentiate(const NormalizedRows& saved, Matrix change) {
  for_each_group(saved.activation, change.rows, [&]<Activation kActivation, int kRows>(int row) {
    differentiate_rows<kActivation, kRows, kBackward>(
        saved.rows.row_block(row, kRows), change.row_block(row, kRows), saved.moments + row);
  });
}

void backward(const NormalizedRows& saved, Matrix change) { differentiate<true>(saved, change); }
void push_forward(const NormalizedRows& saved, Matrix change) {
  differentiate<false>(saved, change);
}

}  // namespace
}  // namespace harl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harl {

HWY_EXPORT(forward);
HWY_EXPORT(backward);
HWY_EXPORT(push_forward);

void activate_and_normalize(ConstMatrix input, const NormalizedRows& out) {
  HWY_DYNAMIC_DISPATCH(forward)(input, out);
}

void normalize_backward(const NormalizedRows& saved, Matrix gradient) {
  HWY_DYNAMIC_DISPATCH(backward)(saved, gradient);
}

void normalize_tangent(const NormalizedRows& saved, Matrix tangent) {
  HWY_DYNAMIC_DISPATCH(push_forward)(saved, tangent);
}

}  // namespace harl
#endif
