#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

namespace harl {

/// Floats in a cache line, and in the widest vector. Kernels read and write whole vectors, so every
/// row that they touch has room for `padded(cols)` floats.
constexpr int kPanelWidth = 16;

constexpr int padded(int cols) { return (cols + kPanelWidth - 1) / kPanelWidth * kPanelWidth; }

/// An odd number of cache lines, so that the rows of a column fall in different cache sets.
constexpr int stride_for(int cols) { return ((padded(cols) / kPanelWidth) | 1) * kPanelWidth; }

/// Rows of floats that belong to someone else.
template <class T>
struct MatrixView {
  T* data = nullptr;
  int rows = 0;
  int cols = 0;
  std::ptrdiff_t stride = 0;

  T* operator[](int row) const { return data + row * stride; }
  std::span<T> row(int index) const { return {(*this)[index], static_cast<size_t>(cols)}; }
  MatrixView row_block(int first, int count) const { return {(*this)[first], count, cols, stride}; }
  /// Its rows start at no panel and have no room of their own, so it is not for the kernels.
  MatrixView column_block(int first, int count) const {
    return {data + first, rows, count, stride};
  }

  operator MatrixView<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, cols, stride};
  }
};

using Matrix = MatrixView<float>;
using ConstMatrix = MatrixView<const float>;

}  // namespace harl
