#include "harl/kernels/layer_norm.hpp"

#include <algorithm>
#include <array>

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
  if constexpr (kActivation == Activation::kHardswish) {
    return x * hn::Clamp(x + all(3), all(0), all(6)) * all(1.0F / 6);
  }
  return x;
}

/// `change` times the activation's slope, in one vector of a row.
template <Activation kActivation>
HWY_INLINE Vector times_slope(Vector change, Vector normalized, RowMoments moments,
                              [[maybe_unused]] const float* input_row, [[maybe_unused]] int col) {
  if constexpr (kActivation == Activation::kHardswish) {
    const Vector x = load(input_row + col);
    const Vector within_bend = change * hn::MulAdd(x, all(1.0F / 3), all(0.5F));
    return hn::IfThenElseZero(x > all(-3), hn::IfThenElse(x < all(3), within_bend, change));
  }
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

/// Calls `visit(col, within)` for each vector of a row. `within` zeroes the lanes past the width.
template <class Visit>
HWY_INLINE void for_each_vector(int width, const Visit& visit) {
  const auto whole = [](Vector x) HWY_ATTR { return x; };
  int col = 0;
  for (; col + 4 * kLanes <= width; col += 4 * kLanes) {
    HWY_UNROLL(4) for (int part = 0; part < 4; ++part) visit(col + part * kLanes, whole);
  }
  for (; col + kLanes <= width; col += kLanes) visit(col, whole);
  if (col == width) return;
  const auto inside = hn::FirstN(Tag(), width - col);
  visit(col, [inside](Vector x) HWY_ATTR { return hn::IfThenElseZero(inside, x); });
}

/// A number for each row of a group. Rows go in groups of as many as a vector has lanes, so that
/// one operation does the division and the root of all of them.
using PerRow = std::array<float, kLanes>;

/// Two sums over each row of a group, before their lanes are added up.
struct RowSums {
  explicit RowSums(int rows) {
    for (int row = rows; row < kLanes; ++row) first[row] = second[row] = all(0);
  }

  std::array<Vector, kLanes> first;
  std::array<Vector, kLanes> second;
};

template <Activation kActivation>
HWY_FLATTEN void forward_rows(ConstMatrix in, Matrix out, RowMoments* moments) {
  // Moments about the row's first element need one pass, and cannot cancel as those about 0 can.
  RowSums sums(out.rows);
  PerRow origins{};
  for (int row = 0; row < out.rows; ++row) {
    const float* from = in[row];
    float* to = out[row];
    const Vector origin = activate<kActivation>(all(from[0]));
    Vector sum = all(0);
    Vector squares = all(0);
    for_each_vector(out.cols, [&](int col, auto within) HWY_ATTR {
      const Vector a = activate<kActivation>(within(load(from + col)));
      store(a, to + col);
      const Vector shifted = within(a - origin);
      sum += shifted;
      squares = hn::MulAdd(shifted, shifted, squares);
    });
    origins[row] = hn::GetLane(origin);
    sums.first[row] = sum;
    sums.second[row] = squares;
  }
  const Vector per_element = all(1.0F / out.cols);
  const Vector offset = totals(sums.first) * per_element;
  const Vector variance = hn::NegMulAdd(offset, offset, totals(sums.second) * per_element);
  PerRow means;
  PerRow scales;
  store(hn::MulAdd(totals(sums.first), per_element, load(origins.data())), means.data());
  store(all(1) / hn::Sqrt(hn::Abs(variance) + all(kLayerNormEpsilon)), scales.data());
  for (int row = 0; row < out.rows; ++row) {
    moments[row] = {means[row], scales[row]};
    float* to = out[row];
    const Vector mean = all(means[row]);
    const Vector scale = all(scales[row]);
    for_each_vector(out.cols, [&](int col, auto within) HWY_ATTR {
      store(within((load(to + col) - mean) * scale), to + col);
    });
  }
}

/// The normalisation's Jacobian is symmetric, so the two directions differ only in which side of it
/// the activation's slope stands on.
template <Activation kActivation, bool kBackward>
HWY_FLATTEN void differentiate_rows(ConstMatrix saved, ConstMatrix input, Matrix change,
                                    const RowMoments* stored) {
  const auto incoming = [](Vector x, Vector normalized, RowMoments moments, const float* input_row,
                           int col) HWY_ATTR {
    return kBackward ? x : times_slope<kActivation>(x, normalized, moments, input_row, col);
  };
  RowSums sums(change.rows);
  for (int row = 0; row < change.rows; ++row) {
    const RowMoments moments = stored[row];
    Vector sum = all(0);
    Vector along = all(0);
    for_each_vector(change.cols, [&](int col, auto within) HWY_ATTR {
      const Vector normalized = load(saved[row] + col);
      const Vector x =
          within(incoming(load(change[row] + col), normalized, moments, input[row], col));
      sum += x;
      along = hn::MulAdd(x, normalized, along);
    });
    sums.first[row] = sum;
    sums.second[row] = along;
  }
  PerRow means;
  PerRow alongs;
  store(totals(sums.first) * all(1.0F / change.cols), means.data());
  store(totals(sums.second) * all(1.0F / change.cols), alongs.data());
  for (int row = 0; row < change.rows; ++row) {
    const RowMoments moments = stored[row];
    const float* kept = saved[row];
    float* to = change[row];
    const Vector scale = all(moments.inverse_deviation);
    const Vector mean = all(means[row] * moments.inverse_deviation);
    const Vector along = all(alongs[row] * moments.inverse_deviation);
    for_each_vector(change.cols, [&](int col, auto within) HWY_ATTR {
      const Vector normalized = load(kept + col);
      const Vector arrived = incoming(load(to + col), normalized, moments, input[row], col);
      const Vector x = hn::NegMulAdd(normalized, along, hn::MulSub(arrived, scale, mean));
      store(
          within(kBackward ? times_slope<kActivation>(x, normalized, moments, input[row], col) : x),
          to + col);
    });
  }
}

/// Calls `visit.operator()<activation>(first_row, rows)` on each group.
template <Activation kActivation = Activation::kHardswish, class Visit>
void for_each_group(Activation activation, int rows, const Visit& visit) {
  if constexpr (kActivation != Activation::kNone) {
    constexpr auto kPrevious = static_cast<Activation>(static_cast<int>(kActivation) - 1);
    if (activation != kActivation) return for_each_group<kPrevious>(activation, rows, visit);
  }
  for (int row = 0; row < rows; row += kLanes) {
    visit.template operator()<kActivation>(row, std::min(kLanes, rows - row));
  }
}

void forward(ConstMatrix input, const NormalizedRows& out) {
  for_each_group(out.activation, input.rows, [&]<Activation kActivation>(int row, int rows) {
    forward_rows<kActivation>(input.row_block(row, rows), out.rows.row_block(row, rows),
                              out.moments + row);
  });
}

template <bool kBackward>
void differentiate(const NormalizedRows& saved, Matrix change) {
  for_each_group(saved.activation, change.rows, [&]<Activation kActivation>(int row, int rows) {
    differentiate_rows<kActivation, kBackward>(saved.rows.row_block(row, rows),
                                               saved.input.row_block(row, rows),
                                               change.row_block(row, rows), saved.moments + row);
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
