#include "harl/device/compute.hpp"

#include <algorithm>

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <torch/version.h>

#include "harl/core/config/versions.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/device/gpu/platform.hpp"
#include "harl/kernels/bfloat16.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.device", Applies::kToTheRun);
const Option<bool> kCuda(options, "cuda", true, "Use a GPU if there is one.");
const Option<bool> kCudaDeterministic(options, "cuda_deterministic", true,
                                      "On a GPU, keep cuDNN to algorithms that repeat exactly.");
const Option<int> kThreads(options, "torch_threads", 4,
                           "The threads that collect and train, capped at the cores available. "
                           "Results do not depend on it.",
                           at_least(1));
const Option<std::string> kDevice(options, "device", "auto",
                                  "Where networks run. `auto` takes a GPU if `cuda` allows it and "
                                  "the run is large enough; `cuda` "
                                  "is an error without a GPU that passes its check.",
                                  one_of({"auto", "cpu", "cuda"}));
const Option<std::string> kBackend(
    options, "backend", "auto",
    "`fused` is the fast path, which keeps to the CPU unless device is cuda; `torch` is LibTorch's "
    "autograd. `auto` takes the fused path for every standard network without images that fits it.",
    one_of({"auto", "fused", "torch"}));
const Option<std::string> kPrecision(
    options, "precision", "fp32",
    "`bf16` rounds the factors of the standard hidden layers' products to bfloat16. `tf32`, on a "
    "GPU, rounds those of all products to 10 bits. Weights, losses and optimisers stay in float32.",
    one_of({"fp32", "tf32", "bf16"}));
const Option<bool> kBfloat16OnCpu(options, "bf16_on_cpu", true,
                                  "Whether `precision` `bf16` holds on the CPU too.");
const Version1Default kEarlierBfloat16OnCpu(kBfloat16OnCpu, {"false"});

/// For a run that stays on the CPU.
void choose_cpu_precision(const Config& config, Compute& compute) {
  compute.bfloat16 = config[kPrecision] == "bf16" && config[kBfloat16OnCpu];
  if (!compute.bfloat16 && config[kPrecision] != "fp32") config.forget_read(kPrecision);
  if (compute.bfloat16 && !has_bfloat16_products()) {
    if (!compute.notice.empty()) compute.notice += ". ";
    compute.notice +=
        "precision is bf16, but this processor has no bfloat16 products; it gives the same "
        "rounding, more slowly than fp32";
  }
}

Backend backend_of(const Config& config) {
  if (config[kBackend] == "auto") return Backend::kAutomatic;
  return config[kBackend] == "fused" ? Backend::kFused : Backend::kTorch;
}

}  // namespace

DeviceChoice DeviceChoice::allowed_by(const Config& config) {
  const bool is_demanded = config[kDevice] != "auto";
  if (config[kDevice] == "cpu") return {.is_demanded = true};
  if (!is_demanded && backend_of(config) == Backend::kFused) {
    const bool has_gpu = gpu::obstacle().empty();
    return {.is_demanded = true,
            .notice = has_gpu ? "using the CPU, as backend fused does unless device is cuda" : ""};
  }
  if (!is_demanded && !config[kCuda]) return {.is_demanded = true};
  const std::string obstacle = gpu::obstacle();
  if (obstacle.empty()) return {.is_gpu = true, .is_demanded = is_demanded};
  if (is_demanded) throw ConfigError("device is cuda, but " + obstacle + "; choose cpu or auto");
  return {.notice = "cuda is true but " + (at::hasCUDA() ? obstacle : "there is no GPU") +
                    "; using the CPU"};
}

Compute::Compute(const Config& config, const Ranks& processes)
    : Compute(config, processes, DeviceChoice::allowed_by(config)) {}

Compute::Compute(const Config& config, const Ranks& processes, DeviceChoice choice)
    : ranks(processes),
      pool(std::min(config[kThreads], available_cores())),
      backend(backend_of(config)),
      notice(std::move(choice.notice)) {
  at::set_num_threads(1);
  if (!choice.is_gpu) {
    choose_cpu_precision(config, *this);
    return;
  }

  device = gpu::device().str();
  bfloat16 = config[kPrecision] == "bf16";
  const bool tf32 = config[kPrecision] == "tf32";
  torch_state = {.tf32_products = tf32,
                 .tf32_convolutions = tf32,
                 .deterministic = config[kCudaDeterministic]};
}

void keep_torch_on_this_thread() { at::internal::lazy_init_num_threads(); }

void seed_torch(uint64_t seed) { at::manual_seed(seed); }

std::string torch_version() { return TORCH_VERSION; }

}  // namespace harl
