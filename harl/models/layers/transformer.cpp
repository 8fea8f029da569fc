// The multi-agent transformer (Wen et al., 2022). Its tokens are a team's agents. An encoder over
// their observations gives each a value. A decoder gives each the distribution of its action, from
// the encoder's tokens and the actions of the agents before it. Parameters have the authors' names,
// but for the action head's.
#include <numeric>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/models/layers/graph_builder.hpp"
#include "harl/models/network_kind.hpp"

namespace harl {
namespace {

/// Of the layers that no GELU follows, so that each block starts as nearly the identity.
constexpr double kQuietGain = 0.01;

void require_supported(const NetworkSetup& setup, const std::vector<OutputBlock>& outputs) {
  if (!setup.action)
    throw ConfigError("mat and mat_dec are no critic_network; choose them with algo");
  const InputSpec& input = setup.input;
  const auto refuse_if = [&](bool applies, std::string_view what) {
    if (applies)
      throw ConfigError(
          text("{} is a multi-agent transformer, which cannot have {}", setup.owner, what));
  };
  refuse_if(!input.observation.images().empty(), "images in its observation");
  refuse_if(
      is_recurrent(setup.config),
      "memory; leave out use_recurrent_policy, use_naive_recurrent_policy and recurrent_cell");
  refuse_if(input.previous_action.has_value(), "use_previous_action");
  refuse_if(input.noisy_deviation.has_value(), "use_noisy_layers");
  refuse_if(std::ranges::any_of(outputs, &OutputBlock::is_exploration), "use_sde");
  refuse_if(setup.config[kBlockCount] == 0, "an n_block of 0");
}

class Transformer : public GraphBuilder {
 public:
  Transformer(const NetworkSetup& setup, const std::vector<OutputBlock>& outputs)
      : GraphBuilder(setup.config, setup.input.width()), blocks_(setup.config[kBlockCount]) {
    require_supported(setup, outputs);
    std::vector<int> columns(setup.input.width());
    std::iota(columns.begin(), columns.end(), 0);
    observations_ = select(1, columns);
    // LayerNorm maps any single number to 0, which would blind the network.
    normalizes_input_ = columns.size() > 1 && normalizes_features(setup.config);
  }

  int embedded_observations(const std::string& name) {
    return activated(name + ".1",
                     normalizes_input_ ? norm(name + ".0", observations_) : observations_);
  }

  int encoder() {
    int x = norm("encoder.ln", embedded_observations("encoder.obs_encoder"));
    for (int index = 0; index < blocks_; ++index)
      x = block(text("encoder.blocks.{}", index), x, x, {}, kQuietGain);
    return x;
  }

  int decoder(int encoded, const std::vector<ActionPart>& parts) {
    const bool is_box = std::ranges::count(parts, 0, &ActionPart::choices) == std::ssize(parts);
    int x = gelu(linear("decoder.action_encoder.0", earlier_action(parts), kActivatedGain, is_box));
    x = norm("decoder.ln", x);
    const Sight earlier{.is_causal = true};
    for (int index = 0; index < blocks_; ++index) {
      const std::string name = text("decoder.blocks.{}.", index);
      x = norm(name + "ln1", sum(attention(name + "attn1", x, x, earlier, kQuietGain), x));
      x = norm(name + "ln2",
               sum(attention(name + "attn2", encoded, x, earlier, kQuietGain), encoded));
      x = norm(name + "ln3", sum(feed_forward(name + "mlp", x, kQuietGain), x));
    }
    return x;
  }

  int head(const std::string& name, int x, const std::vector<OutputBlock>& blocks) {
    return outputs(norm(name + ".2", activated(name + ".0", x)), blocks);
  }

  int values(int encoded) {
    return head("encoder.head", encoded, {{"encoder.head.3", 1, kQuietGain}});
  }

 private:
  int blocks_;
  int observations_;
  bool normalizes_input_;
};

BaseLayout mat(const NetworkSetup& setup, const std::vector<OutputBlock>& outputs) {
  Transformer graph(setup, outputs);
  const int encoded = graph.encoder();
  const int values = graph.values(encoded);
  const int decoded = graph.decoder(
      encoded, action_parts(*setup.action, action_scales(*setup.action, setup.config)));
  return graph.finish(graph.head("decoder.head", decoded, outputs), values);
}

/// The same values, and in place of the decoder an MLP on each agent's own observation.
BaseLayout mat_dec(const NetworkSetup& setup, const std::vector<OutputBlock>& outputs) {
  Transformer graph(setup, outputs);
  const int values = graph.values(graph.encoder());
  int x = graph.norm("decoder.mlp.3", graph.embedded_observations("decoder.mlp"));
  x = graph.norm("decoder.mlp.6", graph.activated("decoder.mlp.4", x));
  return graph.finish(graph.outputs(x, outputs), values);
}

const Registration<NetworkKind> of_mat({.name = "mat",
                                        .help = "The network of the algorithm mat.",
                                        .layers = mat});
const Registration<NetworkKind> of_mat_dec({.name = "mat_dec",
                                            .help = "The network of the algorithm mat_dec.",
                                            .layers = mat_dec});

}  // namespace
}  // namespace harl
