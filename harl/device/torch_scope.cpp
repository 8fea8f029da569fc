#include "harl/device/torch_scope.hpp"

#include <array>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/InferenceMode.h>

#include "harl/core/config/registry.hpp"
#include "harl/core/system/launches.hpp"
#include "harl/device/gpu/default_stream.hpp"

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

/// Gives LibTorch's generators these states, if there are any, and returns those that they had.
std::shared_ptr<std::vector<at::Tensor>> exchange_generators(const std::vector<at::Tensor>* next) {
  auto last = std::make_shared<std::vector<at::Tensor>>();
  for (at::Generator& generator : generators()) {
    const std::scoped_lock lock(generator.mutex());
    const size_t index = last->size();
    last->push_back(generator.get_state());
    if (next != nullptr && index < next->size()) generator.set_state(next->at(index));
  }
  return last;
}

std::unique_lock<std::recursive_mutex> take_turn(const Compute& compute) {
  static std::recursive_mutex turn;
  // Ranks wait for each other inside their scopes.
  if (compute.ranks.size() > 1 || !has_foreign_code()) return {};
  std::unique_lock lock(turn, std::try_to_lock);
  if (!lock) LaunchGroup::stand_aside([&] { lock.lock(); });
  return lock;
}

/// While it lasts, LibTorch has these switches for the GPU. Threads that want the same ones go on
/// together, and any other waits for them.
class SwitchesInUse {
 public:
  /// TF32 for products, TF32 for convolutions, and determinism.
  using Switches = std::array<bool, 3>;

  explicit SwitchesInUse(Switches wanted) {
    std::unique_lock lock(shared().mutex);
    const auto is_free = [&] { return shared().users == own_users || present() == wanted; };
    while (!is_free()) {
      lock.unlock();
      LaunchGroup::stand_aside([&] {
        std::unique_lock waiting(shared().mutex);
        shared().released.wait(waiting, is_free);
      });
      lock.lock();
    }
    if (shared().users == 0) shared().of_program = present();
    if (own_users > 0) outer_ = present();
    if (present() != wanted) set(wanted);
    ++shared().users;
    ++own_users;
  }

  ~SwitchesInUse() {
    const std::scoped_lock lock(shared().mutex);
    --own_users;
    if (outer_) set(*outer_);
    if (--shared().users == 0) set(shared().of_program);
    shared().released.notify_all();
  }

  SwitchesInUse(const SwitchesInUse&) = delete;
  SwitchesInUse& operator=(const SwitchesInUse&) = delete;

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable released;
    int users = 0;
    Switches of_program{};
  };

  static Shared& shared() {
    static Shared one;
    return one;
  }

  static Switches present() {
    const at::Context& context = at::globalContext();
    return {context.allowTF32CuBLAS(), context.allowTF32CuDNN(at::Float32Op::CONV),
            context.deterministicCuDNN()};
  }

  static void set(Switches switches) {
    at::Context& context = at::globalContext();
    context.setAllowTF32CuBLAS(switches[0]);
    context.setAllowTF32CuDNN(switches[1]);
    context.setDeterministicCuDNN(switches[2]);
  }

  /// Users' code may open a scope within another.
  static inline thread_local int own_users = 0;
  std::optional<Switches> outer_;
};

}  // namespace

struct TorchScope::Outside {
  std::unique_lock<std::recursive_mutex> turn;
  std::optional<SwitchesInUse> switches{};
  std::optional<gpu::OnDefaultStream> stream{};
  std::shared_ptr<std::vector<at::Tensor>> generators{};
  caffe2::TypeMeta default_type = c10::get_default_dtype();
  /// This also turns gradients on.
  c10::InferenceMode no_inference_mode{false};
};

TorchScope::TorchScope(Compute& compute)
    : compute_(compute), outside_(std::make_unique<Outside>(take_turn(compute))) {
  const Compute::TorchState& own = compute.torch_state;
  if (compute.device != "cpu") {
    outside_->stream.emplace();
    outside_->switches.emplace(
        std::array{own.tf32_products, own.tf32_convolutions, own.deterministic});
  }
  outside_->generators = exchange_generators(own.generators.get());
  if (outside_->default_type != at::kFloat) c10::set_default_dtype(caffe2::TypeMeta::Make<float>());
  if (at::get_num_threads() != 1) at::set_num_threads(1);
}

// NOLINTNEXTLINE(bugprone-exception-escape): LibTorch takes back any state that it has given.
TorchScope::~TorchScope() {
  compute_.torch_state.generators = exchange_generators(outside_->generators.get());
  if (outside_->default_type != at::kFloat) c10::set_default_dtype(outside_->default_type);
}

}  // namespace harl
