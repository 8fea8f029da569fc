#include "harl/kernels/attention.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harl/kernels/attention.cpp"
#include <hwy/foreach_target.h>

#include "harl/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace harl::HWY_NAMESPACE {
namespace {

/// The dot products of one row with `kCount` others, which share the work of adding up lanes.
template <int kCount>
HWY_INLINE Vector dots(const float* query, const float* keys, std::ptrdiff_t stride, int width) {
  std::array<Vector, kCount> sums;
  HWY_UNROLL(4) for (int key = 0; key < kCount; ++key) sums[key] = all(0);
  int col = 0;
  for (; col + kLanes <= width; col += kLanes) {
    const Vector own = load(query + col);
    HWY_UNROLL(4)
    for (int key = 0; key < kCount; ++key)
      sums[key] = hn::MulAdd(own, load(keys + key * stride + col), sums[key]);
  }
  for (int key = 0; col < width && key < kCount; ++key) {
    sums[key] = hn::MulAdd(hn::LoadN(Tag(), query + col, width - col),
                           hn::LoadN(Tag(), keys + key * stride + col, width - col), sums[key]);
  }
  return totals(sums);
}

template <int kCount = std::min(kLanes, 4)>
HWY_INLINE void match_row(const float* query, const float* keys, std::ptrdiff_t stride, int count,
                          int width, float* out, bool accumulate) {
  for (; count >= kCount; count -= kCount, keys += kCount * stride, out += kCount) {
    const Vector before = accumulate ? hn::LoadN(Tag(), out, kCount) : all(0);
    hn::StoreN(before + dots<kCount>(query, keys, stride, width), Tag(), out, kCount);
  }
  if constexpr (kCount > 1)
    match_row<kCount - 1>(query, keys, stride, count, width, out, accumulate);
}

HWY_FLATTEN void match_all(const Tokens& queries, const Tokens& keys, int heads, Matrix weights,
                           bool accumulate) {
  const int width = keys.rows.cols / heads;
  const int groups = keys.groups();
  for (int group = 0, row = 0; group < groups; ++group) {
    for (int col = 0; col < keys.rows.cols; col += width) {
      for (int query = 0; query < queries.used.size(); ++query, ++row) {
        match_row(queries.at(group, query) + col, keys.at(group, 0) + col, keys.rows.stride,
                  keys.used.size(), width, weights[row], accumulate);
      }
    }
  }
}

/// Lanes past the row's end hold `beyond`.
HWY_INLINE Vector load_within(ConstMatrix matrix, int row, int col, float beyond) {
  return hn::IfThenElse(hn::FirstN(Tag(), matrix.cols - col), load(matrix[row] + col), all(beyond));
}

HWY_FLATTEN void softmax_all(Matrix scores, float scale) {
  for (int row = 0; row < scores.rows; ++row) {
    Vector largest = all(kUnseenScore);
    for (int col = 0; col < scores.cols; col += kLanes)
      largest = hn::Max(largest, load_within(scores, row, col, kUnseenScore));
    largest = hn::MaxOfLanes(Tag(), largest);
    Vector sum = all(0);
    for (int col = 0; col < scores.cols; col += kLanes) {
      const Vector score = load_within(scores, row, col, kUnseenScore);
      const Vector weight = hn::IfThenZeroElse(score == all(kUnseenScore),
                                               bounded_exp((score - largest) * all(scale)));
      store(weight, scores[row] + col);
      sum += weight;
    }
    const Vector share = all(1 / total(sum));
    for (int col = 0; col < scores.cols; col += kLanes)
      store(load(scores[row] + col) * share, scores[row] + col);
  }
}

HWY_FLATTEN void softmax_slope_all(ConstMatrix weights, float scale, Matrix change) {
  for (int row = 0; row < weights.rows; ++row) {
    Vector sum = all(0);
    for (int col = 0; col < weights.cols; col += kLanes)
      sum = hn::MulAdd(load(weights[row] + col), load_within(change, row, col, 0), sum);
    const Vector mean = all(total(sum));
    for (int col = 0; col < weights.cols; col += kLanes) {
      store(load(weights[row] + col) * all(scale) * (load_within(change, row, col, 0) - mean),
            change[row] + col);
    }
  }
}

/// A weighted sum of `count` rows.
struct Mixture {
  const float* weights;
  std::ptrdiff_t weight_stride;
  const float* rows;
  std::ptrdiff_t row_stride;
  int count;
};

template <int kVectors>
HWY_INLINE void mix_columns(const Mixture& mix, int col, float* out, bool accumulate) {
  std::array<Vector, kVectors> sums;
  HWY_UNROLL(4)
  for (int j = 0; j < kVectors; ++j) sums[j] = accumulate ? load(out + col + j * kLanes) : all(0);
  for (int index = 0; index < mix.count; ++index) {
    const Vector weight = all(mix.weights[index * mix.weight_stride]);
    const float* row = mix.rows + index * mix.row_stride + col;
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j)
      sums[j] = hn::MulAdd(weight, load(row + j * kLanes), sums[j]);
  }
  HWY_UNROLL(4) for (int j = 0; j < kVectors; ++j) store(sums[j], out + col + j * kLanes);
}

HWY_INLINE void mix_row(const Mixture& mix, int width, float* out, bool accumulate) {
  int col = 0;
  for (; col + 4 * kLanes <= width; col += 4 * kLanes) mix_columns<4>(mix, col, out, accumulate);
  for (; col + kLanes <= width; col += kLanes) mix_columns<1>(mix, col, out, accumulate);
  if (col == width) return;
  const int left = width - col;
  Vector sum = accumulate ? hn::LoadN(Tag(), out + col, left) : all(0);
  for (int index = 0; index < mix.count; ++index) {
    sum = hn::MulAdd(all(mix.weights[index * mix.weight_stride]),
                     hn::LoadN(Tag(), mix.rows + index * mix.row_stride + col, left), sum);
  }
  hn::StoreN(sum, Tag(), out + col, left);
}

HWY_FLATTEN void mix_all(ConstMatrix weights, bool by_key, const Tokens& from, int heads,
                         const Tokens& to, bool accumulate) {
  const int width = from.rows.cols / heads;
  const int queries = (by_key ? from : to).used.size();
  const std::ptrdiff_t between_sums = by_key ? 1 : weights.stride;
  const int groups = from.groups();
  for (int group = 0, row = 0; group < groups; ++group) {
    for (int col = 0; col < from.rows.cols; col += width, row += queries) {
      for (int token = 0; token < to.used.size(); ++token) {
        const Mixture mix{weights[row] + token * between_sums, by_key ? weights.stride : 1,
                          from.at(group, 0) + col, from.rows.stride, from.used.size()};
        mix_row(mix, width, to.at(group, token) + col, accumulate);
      }
    }
  }
}

}  // namespace
}  // namespace harl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harl {

HWY_EXPORT(match_all);
HWY_EXPORT(softmax_all);
HWY_EXPORT(softmax_slope_all);
HWY_EXPORT(mix_all);

void match_tokens(const Tokens& queries, const Tokens& keys, int heads, Matrix weights,
                  bool accumulate) {
  HWY_DYNAMIC_DISPATCH(match_all)(queries, keys, heads, weights, accumulate);
}

void softmax_rows(Matrix scores, float scale) { HWY_DYNAMIC_DISPATCH(softmax_all)(scores, scale); }

void softmax_slope(ConstMatrix weights, float scale, Matrix change) {
  HWY_DYNAMIC_DISPATCH(softmax_slope_all)(weights, scale, change);
}

void mix_keys(ConstMatrix weights, const Tokens& keys, int heads, const Tokens& queries,
              bool accumulate) {
  HWY_DYNAMIC_DISPATCH(mix_all)(weights, false, keys, heads, queries, accumulate);
}

void mix_queries(ConstMatrix weights, const Tokens& queries, int heads, const Tokens& keys,
                 bool accumulate) {
  HWY_DYNAMIC_DISPATCH(mix_all)(weights, true, queries, heads, keys, accumulate);
}

}  // namespace harl
#endif
