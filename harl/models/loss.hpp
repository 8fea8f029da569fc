// What a network is asked to differentiate. A loss is a sum over steps, so it can be taken a tile
// at a time, while the tile's activations are still in the cache. It has one form on rows of floats
// for the fused path and one on tensors for autograd; tests hold the two equal. A built-in loss
// also has its row form in a GPU's kernel.
#pragma once

#include <span>

#include "harl/buffers/batch.hpp"
#include "harl/kernels/matrix.hpp"

namespace at {
class Tensor;
}  // namespace at

namespace harl {

struct GpuPass;

class Loss {
 public:
  virtual ~Loss() = default;

  /// The number of `sums` that both forms add to, such as the loss itself. Metrics are made of
  /// them.
  virtual int figure_count() const = 0;

  /// Whether it is no sum over steps. It then gets the whole batch in one call, on the main thread,
  /// and the activations of all the tiles are kept meanwhile.
  virtual bool needs_whole_batch() const { return false; }

  /// Writes the gradient of these steps' share of the loss to `gradient`, which starts at zero.
  virtual void differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                             std::span<double> sums) const = 0;
  /// These steps' share of the loss. `sums` is a tensor of doubles on the outputs' device.
  virtual at::Tensor evaluate(std::span<const Step> steps, const at::Tensor& outputs,
                              const at::Tensor& sums) const = 0;

  /// Whether it has `launch`, which starts a fused pass on a GPU with itself as the job.
  virtual bool has_kernel() const { return false; }
  virtual void launch(GpuPass& /*pass*/) const {}
};

/// How far outputs have moved from their present values.
class Divergence {
 public:
  virtual ~Divergence() = default;

  /// Multiplies each row of `tangent` by the Hessian of its step's share, in place.
  virtual void apply_curvature(std::span<const Step> steps, ConstMatrix outputs,
                               Matrix tangent) const = 0;
  /// These steps' share of the divergence of `outputs` from their detached selves.
  virtual at::Tensor evaluate(std::span<const Step> steps, const at::Tensor& outputs) const = 0;
};

}  // namespace harl
