// A centralised critic in which each agent's observation is a token, and the tokens attend to each
// other (Vaswani et al., 2017). Its value does not depend on the order of the agents.
#include <algorithm>
#include <cmath>

#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/normalization.h>

#include "harl/extend.hpp"

namespace {

using namespace harl;
namespace nn = torch::nn;
using torch::Tensor;

OptionGroup options("algo_args.model");
const Option<int> kHeads(options, "attention_heads", 4, "The heads of attention.", between(1, 64));
const Option<int> kHeadWidth(options, "attention_head_width", 16, "The width of each head.",
                             between(1, 1024));

class AttentionImpl : public nn::Module {
 public:
  AttentionImpl(int64_t agents, int64_t observed, int64_t heads, int64_t width)
      : agents_(agents),
        heads_(heads),
        embed_(register_module("embed", nn::Linear(observed, width))),
        embed_norm_(register_module("embed_norm", nn::LayerNorm(nn::LayerNormOptions({width})))),
        project_(register_module("project", nn::Linear(width, 3 * width))),
        mix_(register_module("mix", nn::Linear(width, width))),
        mix_norm_(register_module("mix_norm", nn::LayerNorm(nn::LayerNormOptions({width})))) {}

  /// [rows, agents * observed] to [rows, width].
  Tensor forward(const Tensor& state) {
    const int64_t rows = state.size(0);
    const Tensor tokens = embed_norm_(embed_(state.reshape({rows, agents_, -1})).relu());
    // [query, key or value][rows, heads, agents, head width]
    const std::vector<Tensor> parts =
        project_(tokens).reshape({rows, agents_, 3, heads_, -1}).permute({2, 0, 3, 1, 4}).unbind();
    const Tensor heard = torch::scaled_dot_product_attention(parts[0], parts[1], parts[2]);
    return mix_norm_(mix_(tokens + heard.transpose(1, 2).flatten(2)).relu()).mean(1);
  }

 private:
  int64_t agents_;
  int64_t heads_;
  nn::Linear embed_;
  nn::LayerNorm embed_norm_;
  nn::Linear project_;
  nn::Linear mix_;
  nn::LayerNorm mix_norm_;
};
TORCH_MODULE(Attention);

NetworkModule make_attention(const NetworkSetup& setup) {
  const std::vector<int>& widths = setup.observation_widths;
  if (widths.empty() || std::ranges::min(widths) != std::ranges::max(widths) ||
      setup.input.width() != widths[0] * std::ssize(widths)) {
    throw ConfigError(
        "the network attention is for a critic whose input is just the observations of like "
        "agents, joined; " +
        setup.owner + " has another");
  }
  const int heads = setup.config[kHeads];
  return Attention(std::ssize(widths), widths[0], heads, heads * setup.config[kHeadWidth]);
}

const Registration<NetworkKind> registration({
    .name = "attention",
    .help = "Self-attention over the agents' observations, for a centralised critic.",
    .make = make_attention,
    .options = {&options},
});

}  // namespace
