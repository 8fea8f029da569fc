#pragma once

#include <cstddef>

#include "harl/kernels/matrix.hpp"

namespace harl {

/// C = start + A B, where A is m x k and B is k x n.
///
/// An element of C is one chain of multiply-adds in the order of k. A row's result therefore does
/// not depend on which other rows are in the call, which is what lets any thread take any rows.
struct Product {
  int m;
  int n;
  int k;

  /// A(i, p) = a[i * a_row_stride + p * a_depth_stride], so A may be stored transposed.
  const float* a;
  std::ptrdiff_t a_row_stride;
  std::ptrdiff_t a_depth_stride;

  /// B(p, j) = b[j / 16 * b_panel_stride + p * b_depth_stride + j % 16], which covers plain rows
  /// (a panel stride of 16) and weights packed in panels (a depth stride of 16).
  const float* b;
  std::ptrdiff_t b_depth_stride;
  std::ptrdiff_t b_panel_stride;

  float* c;
  std::ptrdiff_t c_stride;

  /// Null for zero, C itself to accumulate, or a bias with a stride of 0.
  const float* start;
  std::ptrdiff_t start_stride;
};

void multiply(const Product& product);

/// The most outputs that `multiply_narrow` takes.
int most_narrow_outputs();

/// y = bias + x W', for so few outputs that `multiply` would leave most lanes empty: each is a dot
/// product along the inputs. W is [input panel][output][16]. It and x are zero past the inputs, to
/// the end of a vector.
void multiply_narrow(ConstMatrix x, const float* weights, const float* bias, Matrix y);

}  // namespace harl
