#include "harl/models/initialization.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <ATen/ops/empty.h>
#include <ATen/ops/linalg_qr.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include "harl/core/util/function_ref.hpp"

namespace harl {
namespace {

using at::Tensor;

/// A linear layer's weights are [outputs, inputs], and a convolution's [outputs, inputs, k, k].
int64_t fan_in(const ParameterSlot& slot) { return slot.size / slot.shape[0]; }
int64_t fan_out(const ParameterSlot& slot) { return slot.size / slot.shape[1]; }

Tensor draw(int64_t rows, int64_t cols, FunctionRef<double()> element) {
  Tensor matrix = at::empty({rows, cols}, at::kDouble);
  std::generate_n(matrix.data_ptr<double>(), rows * cols, element);
  return matrix;
}

Tensor draw(const ParameterSlot& slot, FunctionRef<double()> element) {
  return draw(slot.shape[0], fan_in(slot), element);
}

/// Uniform over matrices with orthonormal rows or columns (Saxe et al., 2014).
Tensor orthogonal(const ParameterSlot& slot, RandomStream& random) {
  const int64_t rows = slot.shape[0];
  const int64_t cols = fan_in(slot);
  const auto [q, r] = at::linalg_qr(
      draw(std::max(rows, cols), std::min(rows, cols), [&] { return random.normal(); }));
  const Tensor tall = q.mul(r.diagonal().sign());
  return rows < cols ? tall.t() : tall;
}

/// Output i copies input i, and in a convolution its middle pixel.
Tensor identity(const ParameterSlot& slot, RandomStream& /*random*/) {
  Tensor weights = at::zeros(slot.shape, at::kDouble);
  Tensor matrix = weights;
  while (matrix.dim() > 2) matrix = matrix.select(2, matrix.size(2) / 2);
  matrix.diagonal().fill_(1);
  return weights;
}

Tensor zeros(const ParameterSlot& slot, RandomStream& /*random*/) {
  return at::zeros({slot.size}, at::kDouble);
}

Tensor ones(const ParameterSlot& slot, RandomStream& /*random*/) {
  return at::ones({slot.size}, at::kDouble);
}

// An element is a number of one of these four kinds, times one of the three spreads below.

double normal(RandomStream& random) { return random.normal(); }
double up_to_one(RandomStream& random) { return random.uniform(); }
double uniform_of_variance_one(RandomStream& random) {
  return std::numbers::sqrt3 * random.uniform(-1, 1);
}
double normal_within_two(RandomStream& random) {
  double value = random.normal();
  while (std::abs(value) > 2) value = random.normal();
  return value;
}

double one(const ParameterSlot& /*slot*/) { return 1; }
double xavier(const ParameterSlot& slot) { return std::sqrt(2.0 / (fan_in(slot) + fan_out(slot))); }
double kaiming(const ParameterSlot& slot) { return std::sqrt(1.0 / fan_in(slot)); }

template <auto kNumber, auto kSpread>
Tensor independent(const ParameterSlot& slot, RandomStream& random) {
  const double spread = kSpread(slot);
  return draw(slot, [&] { return spread * kNumber(random); });
}

struct Method {
  std::string_view name;
  /// Doubles in the order of the slot's elements, for a gain of 1.
  Tensor (*weights)(const ParameterSlot&, RandomStream&);
};

/// All of `torch.nn.init` but `constant_` and `sparse_`, which need a number that no key gives.
constexpr auto kMethods = std::to_array<Method>({
    {"orthogonal", orthogonal},
    {"xavier_uniform", independent<uniform_of_variance_one, xavier>},
    {"xavier_normal", independent<normal, xavier>},
    {"kaiming_uniform", independent<uniform_of_variance_one, kaiming>},
    {"kaiming_normal", independent<normal, kaiming>},
    {"uniform", independent<up_to_one, one>},
    {"normal", independent<normal, one>},
    {"trunc_normal", independent<normal_within_two, one>},
    {"eye", identity},
    {"dirac", identity},
    {"zeros", zeros},
    {"ones", ones},
});

const Method& find_method(std::string_view name) {
  if (name.ends_with('_')) name.remove_suffix(1);
  return kMethods.at(std::ranges::find(kMethods, name, &Method::name) - kMethods.begin());
}

}  // namespace

std::vector<std::string> initialization_methods() {
  std::vector<std::string> names;
  // PyTorch's earlier names lack the underscore.
  for (const char* ending : {"_", ""}) {
    for (const Method& method : kMethods) names.push_back(std::string(method.name) + ending);
  }
  return names;
}

Tensor initial_weights(const Architecture& architecture, RandomStream& random) {
  const Method& method = find_method(architecture.initialization);
  Tensor weights = at::empty({architecture.parameter_count()}, at::kFloat);
  for (const ParameterSlot& slot : architecture.parameters) {
    const Tensor part = weights.narrow(0, slot.offset, slot.size);
    if (slot.gain) {
      part.copy_(method.weights(slot, random).mul(*slot.gain).flatten());
    } else {
      part.fill_(slot.initial_value);
    }
  }
  return weights;
}

}  // namespace harl
