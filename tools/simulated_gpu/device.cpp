// A GPU for machines that have none. A program that preloads this library finds a LibTorch device
// with memory of its own, whose operators are the CPU's and whose kernels are loops. As with CUDA,
// an operator refuses tensors of two devices. Whatever would make the host wait for a GPU, such as
// a stray `item()`, is added to the downloads of `gpu::traffic`. Where TF32 is allowed, the factors
// of matrix products are rounded to it. Operators count as launches.
//
// Blocks and threads run from the last to the first. With HARL_SIMULATED_GPU=forwards they run the
// other way, and with `faulty` a launch of two blocks leaves one out.
#include <cstdlib>
#include <mutex>
#include <string_view>

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include "harl/core/system/launches.hpp"
#include "harl/device/gpu/platform.hpp"
#include "tools/simulated_gpu/memory.hpp"

namespace harl::simulation {
namespace {

using at::Tensor;

const c10::Device kDevice(c10::kPrivateUse1, 0);

struct Guard : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return kDevice.type(); }
  c10::Device exchangeDevice(c10::Device /*device*/) const override { return kDevice; }
  c10::Device getDevice() const override { return kDevice; }
  void setDevice(c10::Device /*device*/) const override {}
  void uncheckedSetDevice(c10::Device /*device*/) const noexcept override {}
  c10::Stream getStream(c10::Device /*device*/) const override {
    return c10::Stream(c10::Stream::DEFAULT, kDevice);
  }
  c10::Stream getDefaultStream(c10::Device device) const override { return getStream(device); }
  c10::Stream exchangeStream(c10::Stream stream) const override { return stream; }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  void record(void** /*event*/, const c10::Stream& /*stream*/, c10::DeviceIndex /*index*/,
              c10::EventFlag /*flag*/) const override {}
  void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
};

struct Hooks : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
  bool isPinnedPtr(const void* address) const override { return is_pinned(address); }
  c10::Allocator* getPinnedMemoryAllocator() const override { return &pinned_allocator(); }
};

/// Whether copies are the simulation's own, to and from the CPU's operator.
thread_local bool inside_operator = false;

/// gpu::download and gpu::upload count a copy just before they make it. Any other is counted here.
void count(int64_t gpu::Traffic::* kind) {
  static std::mutex mutex;
  static gpu::Traffic seen;
  const std::scoped_lock lock(mutex);
  if (!inside_operator) gpu::traffic().*kind = std::max(gpu::traffic().*kind, ++(seen.*kind));
}

Tensor on_cpu(const Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  return at::from_blob(back_door(tensor.data_ptr()), tensor.sizes(), tensor.strides(),
                       at::dtype(tensor.scalar_type()));
}

Tensor copy_from(const Tensor& from, const Tensor& to, bool non_blocking) {
  if (from.numel() == 0) return to;
  const bool queued = from.is_cpu() && non_blocking && is_pinned(from.const_data_ptr());
  if (from.is_cpu() != to.is_cpu())
    count(queued ? &gpu::Traffic::uploads : &gpu::Traffic::downloads);
  if (!from.is_cpu() && !to.is_cpu() && !inside_operator) ++gpu_launches().count;
  on_cpu(to).copy_(on_cpu(from));
  return to;
}

Tensor empty_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides,
                     std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                     std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/) {
  return at::detail::empty_strided_generic(sizes, strides, &device_allocator(),
                                           c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                           c10::dtype_or_default(type));
}

Tensor empty(c10::IntArrayRef sizes, std::optional<at::ScalarType> type,
             std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
             std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, &device_allocator(),
                                   c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                   c10::dtype_or_default(type), format);
}

Tensor copy_from_and_resize(const Tensor& from, const Tensor& to) {
  if (to.sizes() != from.sizes()) {
    const Tensor larger = at::empty(from.sizes(), to.options());
    to.unsafeGetTensorImpl()->set_storage_keep_dtype(larger.storage());
    to.unsafeGetTensorImpl()->set_sizes_and_strides(larger.sizes(), larger.strides(), 0);
  }
  return copy_from(from, to, false);
}

/// CUDA takes a number in a CPU tensor only as an operand of an elementwise operator.
void require_on_device(const c10::OperatorHandle& op, const c10::IValue& argument) {
  if (argument.isList()) {
    for (const c10::IValue& element : argument.toListRef()) require_on_device(op, element);
  }
  if (!argument.isTensor() || !argument.toTensor().defined()) return;
  const Tensor& tensor = argument.toTensor();
  TORCH_CHECK(!tensor.is_cpu() || (tensor.dim() == 0 && op.hasTag(at::Tag::pointwise)),
              op.operator_name(), " got tensors on both the GPU and the CPU");
}

/// A copy with 10 of a float's 23 bits of mantissa.
Tensor rounded_to_tf32(const Tensor& tensor) {
  if (tensor.scalar_type() != at::kFloat || tensor.numel() == 0) return tensor;
  Tensor copy = at::empty(tensor.sizes(), tensor.options());
  on_cpu(copy).copy_(on_cpu(tensor)).view(at::kInt).add_(0x1000).bitwise_and_(-0x2000);
  return copy;
}

void round_factors(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  const std::string& name = op.schema().name();
  const bool has_addend = name == "aten::addmm" || name == "aten::baddbmm";
  if (!has_addend && name != "aten::mm" && name != "aten::bmm") return;
  if (!at::globalContext().allowTF32CuBLAS()) return;
  const size_t first = stack.size() - op.schema().arguments().size() + (has_addend ? 1 : 0);
  for (const size_t index : {first, first + 1})
    stack[index] = rounded_to_tf32(stack[index].toTensor());
}

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  for (const c10::IValue& argument : torch::jit::last(*stack, op.schema().arguments().size())) {
    require_on_device(op, argument);
  }
  if (op.hasTag(at::Tag::data_dependent_output) || op.hasTag(at::Tag::dynamic_output_shape)) {
    count(&gpu::Traffic::downloads);
  }
  const bool outer = std::exchange(inside_operator, true);
  if (!outer) ++gpu_launches().count;
  const auto leave = c10::make_scope_exit([outer] { inside_operator = outer; });
  round_factors(op, *stack);
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true);
}

torch::CppFunction on_the_cpu() { return torch::CppFunction::makeFromBoxedFunction<run_on_cpu>(); }

void run_all_but_one(int64_t count, FunctionRef<void(int64_t)> kernel) {
  run_kernel(count == 2 ? 1 : count, kernel);
}

[[maybe_unused]] const bool installed = [] {
  unsetenv("LD_PRELOAD");  // Python workers have no use for it.
  c10::register_privateuse1_backend("simulated");
  c10::SetAllocator(kDevice.type(), &device_allocator());
  static const c10::impl::DeviceGuardImplRegistrar guard(kDevice.type(), new Guard);
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  static const auto upload_packet = gpu_launches().upload;
  gpu_launches().upload = [](const Queue& queue, std::span<std::byte> packet,
                             FunctionRef<void(std::byte*)> use) {
    const bool outer =
        std::exchange(inside_operator, true);  // A launch's arguments are no traffic.
    const auto leave = c10::make_scope_exit([outer] { inside_operator = outer; });
    upload_packet(queue, packet, use);
  };
  const char* variable = std::getenv("HARL_SIMULATED_GPU");
  const std::string_view mode = variable == nullptr ? "" : variable;
  gpu_launches().backwards = mode != "forwards";
  gpu::substitute(kDevice, {.simulate = mode == "faulty" ? run_all_but_one : run_kernel});
  return true;
}();

}  // namespace

// NOLINTBEGIN: LibTorch's macros.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wc2y-extensions"
#endif
TORCH_LIBRARY_IMPL(_, PrivateUse1, library) { library.fallback(on_the_cpu()); }

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("unfold", at::native::unfold);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("_copy_from", copy_from);
  library.impl("_copy_from_and_resize", copy_from_and_resize);
  // As with CUDA, a module's tensors may move here in place.
  library.impl("_has_compatible_shallow_copy_type",
               [](const Tensor&, const Tensor&) { return true; });
  // These have general forms that would come before the fallback.
  for (const char* name : {"convolution", "convolution_backward", "native_layer_norm"}) {
    library.impl(name, on_the_cpu());
  }
}
// NOLINTEND

}  // namespace harl::simulation
