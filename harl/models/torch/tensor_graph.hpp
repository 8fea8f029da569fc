#pragma once

#include <ATen/core/Tensor.h>

#include "harl/models/layers/graph_walk.hpp"
#include "harl/models/torch/standard_module.hpp"

namespace harl {

/// A network's `LayerGraph` in LibTorch's operators, for one input, which must outlive it.
class TensorGraph : public GraphWalk<at::Tensor> {
 public:
  TensorGraph(const Architecture& architecture, std::span<const at::Tensor> parameters,
              const ModuleInput& input, bool bfloat16)
      : GraphWalk(*architecture.graph),
        parameters_(parameters),
        input_(input),
        bfloat16_(bfloat16) {}

  /// [rows, width]
  at::Tensor features() { return whole(graph().output).flatten(0, 1); }
  /// [rows, the head's outputs and the value], or the value alone if the input has no actions.
  at::Tensor team_outputs();
  /// [groups, the head's outputs]. The input must by now have the earlier members' actions.
  at::Tensor outputs_of(int member) { return of_member(graph().output, member).squeeze(1); }

 protected:
  at::Tensor apply(const Layer& layer, const std::vector<at::Tensor>& inputs) override;
  at::Tensor token(const at::Tensor& value, int index) override {
    return value.narrow(1, index, 1);
  }
  at::Tensor earlier_action(int member) override;

 private:
  at::Tensor select(const Layer& layer) const;
  at::Tensor linear(const Layer& layer, const at::Tensor& x) const;

  std::span<const at::Tensor> parameters_;
  const ModuleInput& input_;
  bool bfloat16_;
};

}  // namespace harl
