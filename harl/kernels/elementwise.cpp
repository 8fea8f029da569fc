#include "harl/kernels/elementwise.hpp"

#include <algorithm>
#include <array>

#include "harl/kernels/copy_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harl/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>
// It must follow the above.
#include <hwy/contrib/math/math-inl.h>

#include "harl/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace harl::HWY_NAMESPACE {
namespace {

/// Every element takes the one code path, so its result does not depend on its position.
template <class Function>
HWY_INLINE void transform(std::span<float> values, const Function& function) {
  for (size_t at = 0; at < values.size(); at += kLanes) {
    const size_t left = values.size() - at;
    float* place = values.data() + at;
    const Vector result =
        function(left >= kLanes ? load(place) : hn::LoadNOr(all(1), Tag(), place, left));
    left >= kLanes ? store(result, place) : hn::StoreN(result, Tag(), place, left);
  }
}

void exp_all(std::span<float> values) {
  transform(values, [](Vector x) HWY_ATTR { return hn::Exp(Tag(), x); });
}

void log_all(std::span<float> values) {
  transform(values, [](Vector x) HWY_ATTR { return hn::Log(Tag(), x); });
}

void scale_all(ConstMatrix in, const float* factors, Matrix out) {
  for (int row = 0; row < in.rows; ++row) {
    const Vector factor = all(factors[row]);
    for (int col = 0; col < in.cols; col += kLanes) {
      store(load(in[row] + col) * factor, out[row] + col);
    }
  }
}

void copy_all(const float* const* rows, Matrix out) {
  const int whole = out.cols / kLanes * kLanes;
  for (int row = 0; row < out.rows; ++row) {
    for (int col = 0; col < whole; col += kLanes) store(load(rows[row] + col), out[row] + col);
    for (int col = whole; col < padded(out.cols); col += kLanes) {
      store(col < out.cols ? hn::LoadN(Tag(), rows[row] + col, out.cols - col) : all(0),
            out[row] + col);
    }
  }
}

template <int kVectors>
HWY_INLINE void add_columns(ConstMatrix rows, int col, float* sums) {
  std::array<Vector, kVectors> totals;
  HWY_UNROLL(8) for (int j = 0; j < kVectors; ++j) totals[j] = load(sums + col + j * kLanes);
  for (int row = 0; row < rows.rows; ++row) {
    HWY_UNROLL(8)
    for (int j = 0; j < kVectors; ++j) totals[j] += load(rows[row] + col + j * kLanes);
  }
  HWY_UNROLL(8) for (int j = 0; j < kVectors; ++j) store(totals[j], sums + col + j * kLanes);
}

void add_all(ConstMatrix rows, float* sums) {
  int col = 0;
  for (; col + 8 * kLanes <= rows.cols; col += 8 * kLanes) add_columns<8>(rows, col, sums);
  for (; col < rows.cols; col += kLanes) add_columns<1>(rows, col, sums);
}

void add_both(ConstMatrix a, ConstMatrix b, Matrix out) {
  for (int row = 0; row < out.rows; ++row) {
    for (int col = 0; col < out.cols; col += kLanes) {
      store(load(a[row] + col) + load(b[row] + col), out[row] + col);
    }
  }
}

/// Each round moves the lowest bit of an element's lane to the top of its vector's number, and the
/// lowest bit of that number to the top of the lane. When all bits have moved, the two are swapped.
template <int kLeft = kLanes>
HWY_INLINE std::array<Vector, kLanes> transposed(const std::array<Vector, kLanes>& square) {
  if constexpr (kLeft == 1) {
    return square;
  } else {
    std::array<Vector, kLanes> dealt;
    HWY_UNROLL(8) for (int i = 0; i < kLanes / 2; ++i) {
      dealt[i] = hn::ConcatEven(Tag(), square[2 * i + 1], square[2 * i]);
      dealt[i + kLanes / 2] = hn::ConcatOdd(Tag(), square[2 * i + 1], square[2 * i]);
    }
    return transposed<kLeft / 2>(dealt);
  }
}

void transpose_all(ConstMatrix rows, float* out) {
  for (int row = 0; row < kPanelWidth; row += kLanes) {
    for (int col = 0; col < rows.cols; col += kLanes) {
      std::array<Vector, kLanes> square;
      HWY_UNROLL(16) for (int i = 0; i < kLanes; ++i) square[i] = load(rows[row + i] + col);
      square = transposed(square);
      for (int i = 0; i < std::min(kLanes, rows.cols - col); ++i) {
        store(square[i], out + (col + i) * kPanelWidth + row);
      }
    }
  }
}

}  // namespace
}  // namespace harl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harl {

HWY_EXPORT(exp_all);
HWY_EXPORT(log_all);
HWY_EXPORT(scale_all);
HWY_EXPORT(add_all);
HWY_EXPORT(copy_all);
HWY_EXPORT(add_both);
HWY_EXPORT(transpose_all);

void exponentiate(std::span<float> values) { HWY_DYNAMIC_DISPATCH(exp_all)(values); }

void take_logarithms(std::span<float> values) { HWY_DYNAMIC_DISPATCH(log_all)(values); }

void scale_rows(ConstMatrix in, const float* factors, Matrix out) {
  HWY_DYNAMIC_DISPATCH(scale_all)(in, factors, out);
}

void copy_rows(const float* const* rows, Matrix out) { HWY_DYNAMIC_DISPATCH(copy_all)(rows, out); }

void add_rows(ConstMatrix rows, float* sums) { HWY_DYNAMIC_DISPATCH(add_all)(rows, sums); }

void add_matrices(ConstMatrix a, ConstMatrix b, Matrix out) {
  HWY_DYNAMIC_DISPATCH(add_both)(a, b, out);
}

void transpose_panel(ConstMatrix rows, float* out) {
  HWY_DYNAMIC_DISPATCH(transpose_all)(rows, out);
}

}  // namespace harl
#endif
