#pragma once

#include <numbers>
#include <string>
#include <vector>

#include "harl/models/layers/layer_graph.hpp"

namespace harl {

/// The sizes of a network over tokens.
extern const Option<int> kTokenWidth;
extern const Option<int> kBlockCount;

/// Writes a `LayerGraph` and its parameters. Each function returns the layer that it has added.
class GraphBuilder {
 public:
  /// The gain of weights that a GELU follows.
  static constexpr double kActivatedGain = std::numbers::sqrt2;

  GraphBuilder(const Config& config, int input_width)
      : config_(config), input_width_(input_width) {}

  /// The column that holds this number, for `select`.
  int constant(float value);
  int select(int tokens, std::vector<int> columns);
  int earlier_action(std::vector<ActionPart> parts);

  /// To `n_embd` outputs.
  int linear(const std::string& name, int x, double gain, bool has_bias = true);
  int outputs(int x, const std::vector<OutputBlock>& blocks);
  int norm(const std::string& name, int x);
  int gelu(int x) { return add_like(x, Layer::Kind::kGelu, {x}); }
  /// GELU of `linear`.
  int activated(const std::string& name, int x) { return gelu(linear(name, x, kActivatedGain)); }
  /// The fused path writes it over `branch`, unless something else reads that.
  int sum(int branch, int x) { return add_like(x, Layer::Kind::kSum, {branch, x}); }

  struct Sight {
    int mask = -1;
    bool is_causal = false;
  };
  /// Attention with `n_head` heads, and its four projections.
  int attention(const std::string& name, int queries, int keys, Sight sight, double gain);
  /// Two linear layers with a GELU between them. `gain` is the second one's.
  int feed_forward(const std::string& name, int x, double gain);
  /// A transformer's block: attention, then `feed_forward`, each added to its input and normalised.
  int block(const std::string& name, int queries, int keys, Sight sight, double gain);

  int average(int x, int mask);
  int presence(int x);
  int links(int positions, int presence, float radius);
  int stack(const std::vector<int>& parts);
  int join(const std::vector<int>& parts);
  int first_token(int x);

  /// `value` is that of a team's network.
  BaseLayout finish(int output, int value = -1);

 private:
  int add(Layer layer);
  int add_like(int model, Layer::Kind kind, std::vector<int> inputs);
  int add_parameter(std::string name, std::vector<int64_t> shape, std::optional<double> gain,
                    double initial_value = 0);
  const Layer& at(int layer) const { return graph_.layers[layer]; }

  const Config& config_;
  int input_width_;
  LayerGraph graph_;
  std::vector<ParameterSlot> parameters_;
};

}  // namespace harl
