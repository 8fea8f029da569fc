// Where an array lives and arithmetic runs. Code outside this folder never asks which device it
// has: it takes the device of its array, tensor or run, and tells that what to do.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "harl/buffers/batch.hpp"
#include "harl/core/spaces/step_view.hpp"
#include "harl/core/system/kernel.hpp"
#include "harl/kernels/matrix.hpp"

namespace at {
class Tensor;
}  // namespace at

namespace harl {

class Network;
class Readings;
class RunningMoments;
struct Compute;
struct GpuPass;
struct ModuleInput;
struct Tile;

/// A StepArray without its type. It lasts until the array is moved.
struct AnyArray {
  template <class T>
  AnyArray(const StepArray<T>& array)
      : host(array.all().data()),
        steps(array.steps()),
        envs(array.envs()),
        width(array.width()),
        element_bytes(sizeof(T)),
        storage(&array.device_storage()) {}

  size_t row_bytes() const { return size_t{1} * width * element_bytes; }
  size_t step_bytes() const { return envs * row_bytes(); }

  const void* host;
  int steps;
  int envs;
  int width;
  int element_bytes;
  DeviceStorage* storage;
};

using AnyArrays = std::vector<AnyArray>;
/// One array for each track of a batch, all of one shape.
using ArrayOfTrack = FunctionRef<AnyArray(int track)>;

/// What is done with a network's outputs, a tile at a time. As a `Loss` does, it has one form for
/// rows of floats, which threads call at once, one for tensors, and perhaps one that launches a
/// fused pass on a GPU. One of them is called.
struct Readout {
  FunctionRef<void(std::span<const Step>, ConstMatrix)> rows;
  FunctionRef<void(std::span<const Step>, const at::Tensor&)> tensors;
  std::optional<FunctionRef<void(GpuPass&)>> kernel{};
};

/// It has no state, so all the runs of a process can share one. A plain `Device` would be ambiguous
/// in code that uses both this namespace and LibTorch's.
class ComputeDevice {
 public:
  static const ComputeDevice& host();
  static const ComputeDevice& of(const AnyArray& array);
  static const ComputeDevice& of(const at::Tensor& tensor);
  static const ComputeDevice& of(const Compute& compute);

  virtual ~ComputeDevice() = default;

  /// Makes this the array's device, with room for its first `steps`. An array that is new here, or
  /// has to grow, starts at zero and at a new address.
  virtual void place(const AnyArray& array, int steps) const = 0;
  void place(const AnyArray& array) const { place(array, array.steps); }
  /// [steps, envs, width] of bytes, floats or doubles. It shares the array's memory.
  virtual at::Tensor tensor(const AnyArray& array) const = 0;
  virtual void* address(const AnyArray& array) const = 0;
  /// Repeats here what `StepArray::carry_over` has done on the host, for every environment.
  virtual void carry_over(FunctionRef<AnyArrays()> arrays) const = 0;

  /// [steps, width]. There must be a step.
  virtual at::Tensor gather(std::span<const Step> steps, ArrayOfTrack array_of) const = 0;
  /// Writes the rows of a matrix at their steps, but for padding.
  virtual void scatter(std::span<const Step> steps, const at::Tensor& matrix,
                       ArrayOfTrack array_of) const = 0;
  /// [steps]: 0 for padding and 1 for the rest.
  virtual at::Tensor real_steps(std::span<const Step> steps) const = 0;

  /// The tensor itself if it is here, and otherwise a copy. It does not wait.
  virtual at::Tensor upload(const at::Tensor& tensor) const = 0;
  /// A new tensor of bytes.
  at::Tensor upload_bytes(std::span<const std::byte> bytes) const;
  /// The same for a tensor of this device that is wanted on the host. It waits.
  virtual at::Tensor download(const at::Tensor& tensor) const = 0;

  virtual Queue queue() const = 0;
  /// [1] from [n] doubles, added in an order that depends on n alone.
  virtual at::Tensor sum(const at::Tensor& terms) const = 0;
  /// Adds the rows of [n, width] floats on all the ranks to `moments`, and then calls `added`, at
  /// the latest when the readings finish. Rows are left out where `kept`, [n] if defined, is 0.
  virtual void observe(const at::Tensor& rows, const at::Tensor& kept, RunningMoments& moments,
                       const Ranks& ranks, Readings& readings,
                       std::function<void()> added) const = 0;
  /// False if the flag is, and that can be known without waiting. It ends loops whose spare rounds
  /// do no harm.
  virtual bool may_be_true(const at::Tensor& flag) const = 0;

  /// How a batch on the LibTorch path is cut up.
  struct Tiles {
    int rows;
    int most_blocks;
  };
  virtual Tiles tiles(bool has_images) const = 0;
  /// A tile's input, from arrays of this device, as tensors on the network's.
  virtual ModuleInput input(const Network& network, const Tile& tile) const = 0;
  /// Replays a batch of this device's arrays, as `Network::forward` does those of the host.
  virtual void forward(const Network& network, const Batch& batch, bool store_states,
                       const Readout& readout) const = 0;
};

at::Tensor tensor_of(const AnyArray& array);

/// For a kernel on the queue of the array's device.
template <class T>
StepView<T> view_of(const StepArray<T>& array) {
  return {array.empty() ? nullptr : static_cast<T*>(ComputeDevice::of(array).address(array)),
          array.envs(), array.width()};
}

/// That queue. On the host it has the pool's threads.
Queue queue_of(const AnyArray& array, ThreadPool* pool);

/// A new array on the device of `other`, with as many environments.
template <class T>
StepArray<T> array_beside(const AnyArray& other, int steps, int width) {
  StepArray<T> array(steps, other.envs, width);
  ComputeDevice::of(other).place(array);
  return array;
}

/// [steps, width], on the device of `like`.
at::Tensor gather_rows(std::span<const Step> steps, const at::Tensor& like, ArrayOfTrack array_of);

}  // namespace harl
