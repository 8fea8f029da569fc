#pragma once

#include <cstddef>

#include "harl/kernels/matrix.hpp"

namespace harl {

/// C = start + A B, where A is m x k and B is k x n.
///
/// An element of C is one chain of multiply-adds in the order of k. A row's result therefore does
/// not depend on which other rows are in the call, which is what lets any thread take any rows.
struct Product {
  enum class Layout {
    /// Rows times weights that are packed in panels:
    /// A(i, p) = a[i * a_stride + p], and B(p, j) = b[j / 16 * b_stride + p * 16 + j % 16].
    kPacked,
    /// A sum over the rows of two matrices:
    /// A(i, p) = a[p * a_stride + i], and B(p, j) = b[p * b_stride + j].
    kTransposed,
  };

  Layout layout;
  int m;
  int n;
  int k;

  const float* a;
  std::ptrdiff_t a_stride;
  const float* b;
  std::ptrdiff_t b_stride;
  float* c;
  std::ptrdiff_t c_stride;

  /// Null for zero, C itself to accumulate, or a bias with a stride of 0.
  const float* start;
  std::ptrdiff_t start_stride;
};

void multiply(const Product& product);

/// The most steps along k that a product takes in one pass over `columns` columns of C, so that
/// their part of B stays in L1. It has no effect on the result.
int deepest_slice(int columns);

/// The most outputs that `multiply_narrow` takes.
int most_narrow_outputs();

/// y = bias + x W', for so few outputs that `multiply` would leave most lanes empty: each is a dot
/// product along the inputs. W is [input panel][output][16]. It and x are zero past the inputs, to
/// the end of a vector.
void multiply_narrow(ConstMatrix x, const float* weights, const float* bias, Matrix y);

}  // namespace harl
