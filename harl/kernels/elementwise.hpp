#pragma once

#include <span>

#include "harl/kernels/matrix.hpp"

namespace harl {

/// In place, for values up to 80. Anything under -104 gives exactly 0.
void exponentiate(std::span<float> values);
/// In place, for positive values.
void take_logarithms(std::span<float> values);

/// out[row] = in[row] * factors[row]. They may be the same matrix.
void scale_rows(ConstMatrix in, const float* factors, Matrix out);

/// Adds every row to `sums`, in order.
void add_rows(ConstMatrix rows, float* sums);

/// out = a + b, which may be either of them.
void add_matrices(ConstMatrix a, ConstMatrix b, Matrix out);

/// Writes the transpose of `rows`, which is [16][cols], as [cols][16]. It only moves bits.
void transpose_panel(ConstMatrix rows, float* out);

}  // namespace harl
