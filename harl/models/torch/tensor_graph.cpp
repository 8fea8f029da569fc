#include "harl/models/torch/tensor_graph.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/tensor.h>

#include "harl/kernels/attention.hpp"

namespace harl {
namespace {

using at::Tensor;

/// In plain operators, since the trust-region step differentiates it twice.
Tensor attend(const Layer& layer, const std::vector<Tensor>& inputs) {
  const auto by_head = [&](const Tensor& x) {
    return x.unflatten(2, {layer.heads, -1}).transpose(1, 2);
  };
  Tensor scores =
      by_head(inputs[0]).matmul(by_head(inputs[1]).transpose(2, 3)) * layer.score_scale();
  if (layer.is_causal) {
    const Tensor places = at::arange(scores.size(3), scores.options());
    scores = scores.masked_fill(places > places.unsqueeze(1), kUnseenScore);
  }
  if (inputs.size() > 3) scores = scores.masked_fill(inputs[3].unsqueeze(1) == 0, kUnseenScore);
  return scores.softmax(3).matmul(by_head(inputs[2])).transpose(1, 2).flatten(2);
}

Tensor links(const Tensor& positions, const Tensor& presence, float radius) {
  const Tensor squares = (positions.unsqueeze(1) - positions.unsqueeze(2)).square().sum(3);
  return (squares > radius * radius).logical_not() * presence;
}

}  // namespace

Tensor TensorGraph::team_outputs() {
  const Tensor values = whole(graph().value).flatten(0, 1);
  return input_.actions.defined() ? at::cat({features(), values}, 1) : values;
}

Tensor TensorGraph::select(const Layer& layer) const {
  const ComputeDevice& device = ComputeDevice::of(input_.values);
  Tensor rows = input_.values;
  if (!graph().constants.empty()) {
    rows =
        at::cat({rows, device.upload(at::tensor(graph().constants)).expand({rows.size(0), -1})}, 1);
  }
  return rows.index_select(1, device.upload(at::tensor(layer.columns)))
      .view({-1, int64_t{input_.team} * layer.tokens, layer.width});
}

Tensor TensorGraph::linear(const Layer& layer, const Tensor& x) const {
  const auto rounded = [&](const Tensor& factor) {
    return bfloat16_ && !layer.is_output ? factor.to(at::kBFloat16) : factor;
  };
  std::vector<Tensor> blocks;
  for (const auto [weight, bias] : layer.parameters) {
    if (weight < 0) {
      blocks.push_back(parameters_[bias].expand({x.size(0), x.size(1), -1}));
      continue;
    }
    const Tensor shift = bias < 0 ? Tensor() : rounded(parameters_[bias]);
    blocks.push_back(at::linear(rounded(x), rounded(parameters_[weight]), shift).to(at::kFloat));
  }
  return blocks.size() == 1 ? blocks[0] : at::cat(blocks, 2);
}

Tensor TensorGraph::earlier_action(int member) {
  const Tensor is_out = input_.active_masks == 0;
  std::vector<Tensor> codes;
  for (const ActionPart& part : graph().action_parts) {
    const Tensor number = input_.actions.narrow(1, std::ssize(codes), 1);
    const Tensor own = ((number - part.scale.centre) / part.scale.unit).masked_fill(is_out, 0);
    codes.push_back(
        part.choices == 0 ? own : (own == at::arange(part.choices, own.options())).to(at::kFloat));
  }
  const int mark = graph().has_start_mark ? 1 : 0;
  const Tensor chosen = at::cat(codes, 1).unflatten(0, {-1, input_.team});
  const Tensor shifted = at::constant_pad_nd(chosen, {mark, 0, 1, 0}).narrow(1, 0, input_.team);
  shifted.select(1, 0).narrow(1, 0, mark).fill_(1);
  return member == kEveryone ? shifted : token(shifted, member);
}

Tensor TensorGraph::apply(const Layer& layer, const std::vector<Tensor>& inputs) {
  switch (layer.kind) {
    case Layer::Kind::kLinear:
      return linear(layer, inputs[0]);
    case Layer::Kind::kNorm:
      return at::layer_norm(inputs[0], {layer.width}, parameters_[layer.parameters[0].weight],
                            parameters_[layer.parameters[0].bias], kLayerNormEpsilon);
    case Layer::Kind::kGelu:
      return at::gelu(inputs[0]);
    case Layer::Kind::kSum:
      return inputs[0] + inputs[1];
    case Layer::Kind::kAttention:
      return attend(layer, inputs);
    case Layer::Kind::kAverage:
      return (inputs[1] / inputs[1].sum(2, true).clamp_min(1)).matmul(inputs[0]);
    case Layer::Kind::kPresence:
      return (inputs[0] != 0).any(2).unsqueeze(1).to(at::kFloat);
    case Layer::Kind::kLinks:
      return links(inputs[0], inputs[1], layer.radius);
    case Layer::Kind::kStack:
      return at::cat(inputs, 1);
    case Layer::Kind::kJoin:
      return at::cat(inputs, 2);
    case Layer::Kind::kFirstToken:
      return token(inputs[0], 0);
    default:
      return select(layer);
  }
}

}  // namespace harl
