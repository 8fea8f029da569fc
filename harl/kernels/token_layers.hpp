// What a transformer's layers do to each row, besides products and the plain LayerNorm.
#pragma once

#include "harl/kernels/matrix.hpp"

namespace harl {

/// out = x Phi(x), the exact GELU, to within 3e-7 x. `slopes` may be x itself.
void gelu_and_slope(ConstMatrix x, Matrix out, Matrix slopes);

/// out = a * b, element by element, which may be either of them. `b` may have a stride of 0.
void multiply_elements(ConstMatrix a, ConstMatrix b, Matrix out);

/// out = x * scale + shift. Both vectors are padded.
void scale_and_shift(ConstMatrix x, const float* scale, const float* shift, Matrix out);

/// Turns the gradient of `out` into that of x, and adds to those of the two vectors.
void scale_backward(ConstMatrix x, const float* scale, Matrix gradient, float* d_scale,
                    float* d_shift);

}  // namespace harl
