#pragma once

#include <memory>
#include <vector>

#include "harl/models/network.hpp"

namespace harl {

class CustomBase;

/// A network on LibTorch's operators and autograd. `base` is null for the standard layers, and
/// otherwise keeps its own weights in place of their part of `initial`.
class TorchNetwork : public Network {
 public:
  TorchNetwork(const Architecture& architecture, std::unique_ptr<CustomBase> base,
               const at::Tensor& initial, Compute& compute);
  ~TorchNetwork() override;

  Backend backend() const override { return Backend::kTorch; }
  void serialize(const Archive& archive) override;
  at::Tensor differentiate(const Batch& batch, const Loss& loss) override;
  ModuleOutput run_module(const ModuleInput& input) const override;

 protected:
  std::vector<double> backward_by_tile(const Batch& batch, const Loss& loss) override;
  std::vector<double> backward_at_once(const Batch& batch, const Loss& loss) override;
  at::Tensor own_curvature_product(const Batch& batch, const Divergence& divergence,
                                   const at::Tensor& direction) override;
  ConstMatrix infer(const Tile& tile, ConstMatrix first_states, Matrix states,
                    Scratch& scratch) const override;

  void infer_in_turn(const Tile& tile, Choose choose) const override;

 private:
  static Tiling tiling_for(const Architecture& architecture, const CustomBase* base,
                           const Compute& compute);
  at::Tensor no_sums(const Loss& loss) const;
  at::Tensor sums_by_tile(const Batch& batch, const Loss& loss);
  at::Tensor sums_at_once(const Batch& batch, const Loss& loss);
  at::Tensor flat_gradient(const at::Tensor& scalar, bool differentiable) const;
  at::Tensor sum_over_tiles(
      const Batch& batch, FunctionRef<at::Tensor(int, const Tile&, const at::Tensor&)> term) const;
  at::Tensor replay(const Tile& tile) const;

  std::unique_ptr<CustomBase> base_;
  /// Views of the flat weights that autograd treats as leaves.
  std::vector<at::Tensor> parameters_;
};

std::unique_ptr<Network> make_torch_network(Architecture architecture,
                                            std::unique_ptr<CustomBase> base,
                                            const at::Tensor& initial, Compute& compute);

}  // namespace harl
