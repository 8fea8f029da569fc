#pragma once

#include "harl/kernels/matrix.hpp"

namespace harl {

/// Row i of `out` becomes the floats at `rows[i]`, and then zeros to the end of a panel.
void copy_rows(const float* const* rows, Matrix out);

}  // namespace harl
