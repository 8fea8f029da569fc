#include "harl/kernels/product.hpp"

#include <algorithm>
#include <array>

#include "harl/core/util/range.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harl/kernels/product.cpp"
#include <hwy/foreach_target.h>

#include "harl/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace harl::HWY_NAMESPACE {
namespace {

// A block of C stays in registers: 12 of 16, or 24 of 32.
constexpr int kBlockRows = 6;
constexpr int kBlockVectors = HWY_ARCH_ARM_A64 || kLanes == 16 ? 4 : 2;
// This many rows of a panel of B, and of a transposed A, fit in L1 together.
constexpr int kDeepest = 160;

template <int kRows, int kVectors>
HWY_NOINLINE void multiply_block(const Product& p, int row, int col) {
  std::array<std::array<Vector, kVectors>, kRows> sums;
  HWY_UNROLL(6) for (int i = 0; i < kRows; ++i) {
    HWY_UNROLL(4) for (int j = 0; j < kVectors; ++j) {
      sums[i][j] = p.start ? load(p.start + (row + i) * p.start_stride + col + j * kLanes) : all(0);
    }
  }

  const float* a = p.a + row * p.a_row_stride;
  const float* b = p.b + col / kPanelWidth * p.b_panel_stride + col % kPanelWidth;
  HWY_UNROLL(2) for (int depth = p.k; depth > 0; --depth) {
    std::array<Vector, kVectors> right;
    HWY_UNROLL(4) for (int j = 0; j < kVectors; ++j) {
      right[j] = load(b + j * kLanes / kPanelWidth * p.b_panel_stride + j * kLanes % kPanelWidth);
    }
    HWY_UNROLL(6) for (int i = 0; i < kRows; ++i) {
      const Vector left = all(a[i * p.a_row_stride]);
      HWY_UNROLL(4) for (int j = 0; j < kVectors; ++j) {
        sums[i][j] = hn::MulAdd(left, right[j], sums[i][j]);
      }
    }
    a += p.a_depth_stride;
    b += p.b_depth_stride;
  }

  float* c = p.c + row * p.c_stride + col;
  const std::ptrdiff_t c_stride = p.c_stride;
  HWY_UNROLL(6) for (int i = 0; i < kRows; ++i) {
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) store(sums[i][j], c + i * c_stride + j * kLanes);
  }
}

/// Rows are shared out evenly (25 as five blocks of 5), since a block of few rows has too few
/// independent sums to keep the multiply-add units busy.
template <int kVectors>
void multiply_columns(const Product& p, int col, int vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return multiply_columns<kVectors - 1>(p, col, vectors);
  }
  constexpr std::array kBlocks = {multiply_block<1, kVectors>, multiply_block<2, kVectors>,
                                  multiply_block<3, kVectors>, multiply_block<4, kVectors>,
                                  multiply_block<5, kVectors>, multiply_block<6, kVectors>};
  const int blocks = divide_up(p.m, kBlockRows);
  const int fewest = p.m / blocks;
  const int fuller_blocks = p.m % blocks;
  for (int block = 0, row = 0; block < blocks; ++block) {
    const int rows = fewest + (block < fuller_blocks ? 1 : 0);
    kBlocks[rows - 1](p, row, col);
    row += rows;
  }
}

void multiply_all(const Product& whole) {
  const int slices = divide_up(whole.k, kDeepest);
  Product p = whole;
  for (int slice = 0; slice < slices && whole.m > 0; ++slice) {
    const Range depth = even_part(whole.k, slices, slice);
    p.k = depth.size();
    p.a = whole.a + depth.begin * p.a_depth_stride;
    p.b = whole.b + depth.begin * p.b_depth_stride;
    for (int col = 0; col < p.n; col += kBlockVectors * kLanes) {
      multiply_columns<kBlockVectors>(p, col, divide_up(p.n - col, kLanes));
    }
    p.start = p.c;
    p.start_stride = p.c_stride;
  }
}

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

int most_narrow_outputs() { return HWY_DYNAMIC_DISPATCH(most_narrow)(); }

void multiply_narrow(ConstMatrix x, const float* weights, const float* bias, Matrix y) {
  HWY_DYNAMIC_DISPATCH(multiply_few)(x, weights, bias, y);
}

}  // namespace harl
#endif
