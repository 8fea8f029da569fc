#include "harl/device/torch_scope.hpp"

#include <mutex>
#include <vector>

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/InferenceMode.h>

#include "harl/core/config/registry.hpp"

namespace harl {
namespace {

/// All that `seed_torch` seeds, whichever device a run is on.
std::vector<at::Generator> generators() {
  if (!has_foreign_code()) return {};
  at::Context& context = at::globalContext();
  std::vector<at::Generator> all = {context.defaultGenerator(at::kCPU)};
  const int gpus = at::hasCUDA() ? at::detail::getCUDAHooks().deviceCount() : 0;
  for (int index = 0; index < gpus; ++index) {
    all.push_back(context.defaultGenerator({at::kCUDA, static_cast<c10::DeviceIndex>(index)}));
  }
  return all;
}

/// Gives LibTorch this state, and returns the one that it had.
Compute::TorchState exchange_state(const Compute& compute, const Compute::TorchState& next) {
  at::Context& context = at::globalContext();
  Compute::TorchState last{.generators = std::make_shared<std::vector<at::Tensor>>()};
  for (at::Generator& generator : generators()) {
    const std::scoped_lock lock(generator.mutex());
    const size_t index = last.generators->size();
    last.generators->push_back(generator.get_state());
    if (next.generators && index < next.generators->size())
      generator.set_state(next.generators->at(index));
  }
  if (compute.device == "cpu") return last;
  last.tf32_products = context.allowTF32CuBLAS();
  last.tf32_convolutions = context.allowTF32CuDNN(at::Float32Op::CONV);
  last.deterministic = context.deterministicCuDNN();
  context.setAllowTF32CuBLAS(next.tf32_products);
  context.setAllowTF32CuDNN(next.tf32_convolutions);
  context.setDeterministicCuDNN(next.deterministic);
  return last;
}

std::unique_lock<std::recursive_mutex> take_turn(const Compute& compute) {
  static std::recursive_mutex turn;
  // Ranks wait for each other inside their scopes.
  if (compute.ranks.size() > 1 || (!has_foreign_code() && compute.device == "cpu")) return {};
  return std::unique_lock(turn);
}

}  // namespace

struct TorchScope::Outside {
  std::unique_lock<std::recursive_mutex> turn;
  Compute::TorchState state;
  caffe2::TypeMeta default_type = c10::get_default_dtype();
  /// This also turns gradients on.
  c10::InferenceMode no_inference_mode{false};
};

TorchScope::TorchScope(Compute& compute)
    : compute_(compute), outside_(std::make_unique<Outside>(take_turn(compute))) {
  outside_->state = exchange_state(compute, compute.torch_state);
  if (outside_->default_type != at::kFloat) c10::set_default_dtype(caffe2::TypeMeta::Make<float>());
  if (at::get_num_threads() != 1) at::set_num_threads(1);
}

// NOLINTNEXTLINE(bugprone-exception-escape): LibTorch takes back any state that it has given.
TorchScope::~TorchScope() {
  compute_.torch_state = exchange_state(compute_, outside_->state);
  if (outside_->default_type != at::kFloat) c10::set_default_dtype(outside_->default_type);
}

}  // namespace harl
