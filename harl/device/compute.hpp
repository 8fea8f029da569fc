#pragma once

#include <memory>
#include <string>
#include <vector>

#include "harl/core/config/config.hpp"
#include "harl/core/system/ranks.hpp"
#include "harl/core/system/thread_pool.hpp"
#include "harl/device/readings.hpp"

namespace harl {

enum class Backend {
  /// Fused wherever a network allows it.
  kAutomatic,
  /// Hand-written forward and backward passes over tiles.
  kFused,
  /// LibTorch's operators and autograd, on any device.
  kTorch,
};

struct DeviceChoice {
  /// A GPU if the config allows one and there is one. One that it demands in vain is a ConfigError.
  static DeviceChoice allowed_by(const Config& config);

  bool is_gpu = false;
  /// Whether the config leaves no other.
  bool is_demanded = false;
  /// What the user should know of it, if anything.
  std::string notice{};
};

/// Where and how networks are computed.
struct Compute {
  /// A device or a backend that is not to be had is a ConfigError.
  explicit Compute(const Config& config, const Ranks& processes = Ranks::alone());
  Compute(const Config& config, const Ranks& processes, DeviceChoice choice);

  /// A released name. `ComputeDevice::of(compute)` serves without it.
  bool on_gpu() const { return device != "cpu"; }

  const Ranks& ranks;
  ThreadPool pool;
  Backend backend;
  /// As LibTorch names it: "cpu", or a GPU such as "cuda:0".
  std::string device = "cpu";
  /// Whether the standard hidden layers multiply in bfloat16.
  bool bfloat16 = false;
  /// What the user should know of these choices; empty if they are what the config asked for.
  std::string notice;
  /// The metrics and statistics that are on their way from the device.
  Readings readings;

  /// What LibTorch keeps for the whole process, and a `TorchScope` makes this run's own.
  struct TorchState {
    bool tf32_products = false;
    bool tf32_convolutions = false;
    bool deterministic = true;
    /// Those of LibTorch's generators; none before the first scope.
    std::shared_ptr<std::vector<at::Tensor>> generators;
  } torch_state;
};

/// Keeps LibTorch and its BLAS to the calling thread. The pool does the parallel work, in blocks
/// that do not depend on the number of threads; LibTorch's own would change the rounding.
void keep_torch_on_this_thread();

/// Seeds LibTorch's generators, which only users' modules, losses and callbacks draw from.
void seed_torch(uint64_t seed);

std::string torch_version();

}  // namespace harl
