#include "harl/models/initialization.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <ATen/ops/empty.h>
#include <ATen/ops/linalg_qr.h>

#include "harl/core/util/function_ref.hpp"

namespace harl {
namespace {

at::Tensor draw(int64_t rows, int64_t cols, FunctionRef<double()> element) {
  at::Tensor matrix = at::empty({rows, cols}, at::kDouble);
  std::generate_n(matrix.data_ptr<double>(), rows * cols, element);
  return matrix;
}

/// Uniform over matrices with orthonormal rows or columns (Saxe et al., 2014).
at::Tensor orthogonal(int64_t rows, int64_t cols, RandomStream& random) {
  const auto [q, r] = at::linalg_qr(
      draw(std::max(rows, cols), std::min(rows, cols), [&] { return random.normal(); }));
  const at::Tensor tall = q.mul(r.diagonal().sign());
  return rows < cols ? tall.t() : tall;
}

at::Tensor unit_gain_weights(const ParameterSlot& slot, const std::string& method,
                             RandomStream& random) {
  const int64_t rows = slot.shape[0];
  const int64_t fan_in = slot.size / rows;
  if (method == "orthogonal_") return orthogonal(rows, fan_in, random);
  const int64_t fan_out = slot.size / slot.shape[1];
  const double deviation = std::sqrt(2.0 / (fan_in + fan_out));
  const bool uniform = method == "xavier_uniform_";
  return draw(rows, fan_in, [&] {
    return deviation * (uniform ? std::numbers::sqrt3 * random.uniform(-1, 1) : random.normal());
  });
}

}  // namespace

at::Tensor initial_weights(const Architecture& architecture, RandomStream& random) {
  at::Tensor weights = at::empty({architecture.parameter_count()}, at::kFloat);
  for (const ParameterSlot& slot : architecture.parameters) {
    const at::Tensor part = weights.narrow(0, slot.offset, slot.size);
    if (slot.gain) {
      part.copy_(
          unit_gain_weights(slot, architecture.initialization, random).mul(*slot.gain).flatten());
    } else {
      part.fill_(slot.initial_value);
    }
  }
  return weights;
}

}  // namespace harl
