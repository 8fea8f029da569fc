#include "harl/kernels/product.hpp"

#include <algorithm>
#include <array>

#include <unistd.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harl/kernels/product.cpp"
#include <hwy/foreach_target.h>

#include "harl/kernels/product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace harl::HWY_NAMESPACE {
namespace {

struct FloatStep {
  HWY_INLINE static Vector add(Vector left, Vector right, Vector sum) {
    return hn::MulAdd(left, right, sum);
  }
};

void multiply_all(const Product& product) { multiply_by<FloatStep>(product); }

constexpr int kMostNarrow = std::min(kLanes, 8);

template <int kRows, int kOutputs>
HWY_INLINE void dot_rows(ConstMatrix x, const float* weights, const float* bias, Matrix y,
                         int row) {
  std::array<std::array<Vector, kOutputs>, kRows> sums;
  HWY_UNROLL(4) for (int i = 0; i < kRows; ++i) {
    HWY_UNROLL(8) for (int j = 0; j < kOutputs; ++j) sums[i][j] = all(0);
  }
  const size_t width = x.cols;  // Unsigned, so that the division below is a shift.
  for (size_t col = 0; col < width; col += kLanes) {
    const float* panel = weights + col / kPanelWidth * kPanelWidth * kOutputs + col % kPanelWidth;
    HWY_UNROLL(8) for (int j = 0; j < kOutputs; ++j) {
      const Vector right = load(panel + j * kPanelWidth);
      HWY_UNROLL(4) for (int i = 0; i < kRows; ++i) {
        sums[i][j] = hn::MulAdd(load(x[row + i] + col), right, sums[i][j]);
      }
    }
  }
  HWY_UNROLL(4) for (int i = 0; i < kRows; ++i) store(totals(sums[i]) + load(bias), y[row + i]);
}

template <int kOutputs = kMostNarrow>
void dot_all(ConstMatrix x, const float* weights, const float* bias, Matrix y) {
  if constexpr (kOutputs > 1) {
    if (y.cols < kOutputs) return dot_all<kOutputs - 1>(x, weights, bias, y);
  }
  constexpr int kRows = std::clamp(kBlockRows * kBlockVectors / kOutputs, 1, 4);
  int row = 0;
  for (; row + kRows <= x.rows; row += kRows) dot_rows<kRows, kOutputs>(x, weights, bias, y, row);
  for (; row < x.rows; ++row) dot_rows<1, kOutputs>(x, weights, bias, y, row);
}

void multiply_few(ConstMatrix x, const float* weights, const float* bias, Matrix y) {
  dot_all(x, weights, bias, y);
}

int most_narrow() { return kMostNarrow; }

}  // namespace
}  // namespace harl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harl {

HWY_EXPORT(multiply_all);
HWY_EXPORT(multiply_few);
HWY_EXPORT(most_narrow);

void multiply(const Product& product) { HWY_DYNAMIC_DISPATCH(multiply_all)(product); }

int deepest_slice(int columns) {
  constexpr int64_t kUsualCacheBytes = 32 << 10;
  // However narrow B is, a transposed A takes a line of the cache for each step.
  constexpr int64_t kDeepest = 160;
  int64_t bytes = kUsualCacheBytes;
#ifdef _SC_LEVEL1_DCACHE_SIZE
  bytes = std::max<int64_t>(bytes, sysconf(_SC_LEVEL1_DCACHE_SIZE));
#endif
  // A quarter is left for A and C.
  return static_cast<int>(std::min(bytes * 3 / 4 / (columns * int64_t{sizeof(float)}), kDeepest));
}

int most_narrow_outputs() { return HWY_DYNAMIC_DISPATCH(most_narrow)(); }

void multiply_narrow(ConstMatrix x, const float* weights, const float* bias, Matrix y) {
  HWY_DYNAMIC_DISPATCH(multiply_few)(x, weights, bias, y);
}

}  // namespace harl
#endif
