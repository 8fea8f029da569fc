#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harl/core/config/config.hpp"
#include "harl/core/spaces/space.hpp"
#include "harl/kernels/layer_norm.hpp"
#include "harl/models/action_scale.hpp"
#include "harl/models/parameters.hpp"

namespace harl {

struct LayerGraph;

/// What a network is given at each step.
struct InputSpec {
  Space observation;
  /// The width of a one-hot agent id after the observation; 0 for none.
  int agent_ids = 0;
  /// If set, the previous action follows, laid out as an observation of this space would be.
  std::optional<Space> previous_action;
  /// If the head scales that Box, the network is given the action in the head's units.
  std::vector<ActionScale> previous_action_scales{};
  /// If set, the hidden and output layers are noisy, and their noise starts at this scale.
  std::optional<double> noisy_deviation{};

  int width() const;
};

/// What gSDE adds to a variance, so that features of 0 leave it a distribution.
inline constexpr float kLeastSdeVariance = 1e-6F;

/// Adjacent outputs of a network, with their own parameters.
struct OutputBlock {
  std::string name;
  int width = 0;
  /// The gain of the initial weights.
  double gain = 1;
  /// If set, the block ignores the input: it is one learnt vector that starts at this value.
  std::optional<double> constant;
  /// If so, it is gSDE's, and has twice its width: the logarithms of the deviations, and then the
  /// noise. `constant` is where each feature's log_std starts, unless the width is to decide.
  bool is_exploration = false;

  int output_width() const { return is_exploration ? 2 * width : width; }
};

/// A user's module that takes the place of the standard hidden layers, or a built-in graph.
struct BaseLayout {
  /// The name that it is registered under.
  std::string name;
  std::vector<ParameterSlot> parameters;
  int feature_width = 0;
  int state_width = 0;
  std::shared_ptr<const LayerGraph> graph{};
};

/// The layers of the standard network, and where their parameters are. Names are HARL's.
///
///   values -> LayerNorm ----+
///                           +-> (Linear, activation, LayerNorm)... -> GRU, LayerNorm -> Linear
///   images -> convolutions -+
///
/// An LSTM can stand where the GRU does. A custom base replaces all that comes before that, and its
/// parameters come first. A graph over entities replaces the first LayerNorm, and a team's all.
struct Architecture {
  /// Indices into `parameters`; -1 where there is none.
  struct Affine {
    int weight = -1;
    int bias = -1;
  };
  struct Convolution {
    Affine kernel;
    int stride;
    /// Pixels of 0 on each side of the image.
    int padding = 0;
  };
  struct Hidden {
    Affine linear;
    Affine norm;
  };
  struct Gru {
    Affine input;
    Affine recurrent;
  };

  /// A layer's share of the noise, which starts at `first`. A noisy layer takes a number for each
  /// input and then one for each output, and gSDE one for each of its weights.
  struct Noise {
    int first;
    /// What a noisy layer multiplies it by.
    Affine deviations{};
  };

  Architecture(const Config& config, InputSpec input_spec, const std::vector<OutputBlock>& blocks,
               const BaseLayout* base = nullptr);

  int64_t parameter_count() const { return parameters.back().offset + parameters.back().size; }
  int rnn_state_width() const {
    return base_state_width + static_cast<int>(gru.size() + 2 * lstm.size()) * feature_width;
  }
  /// The layers of the GRU or of the LSTM.
  const std::vector<Gru>& recurrent() const { return lstm.empty() ? gru : lstm; }
  /// Whether it computes all of a team's agents together. Its last output is then their values.
  bool is_of_team() const;

  InputSpec input;
  /// The name of the custom base; empty for the standard layers.
  std::string custom_base;
  int base_state_width = 0;
  /// The steps that it is replayed over in one piece when it trains: 1 without memory.
  int chunk_length = 1;
  Activation activation = Activation::kNone;
  std::string initialization;
  bool normalizes_observations;

  Affine input_norm;
  /// One stack for each image.
  std::vector<std::vector<Convolution>> convolutions;
  std::vector<Hidden> hidden;
  std::vector<Gru> gru;
  Affine gru_norm;
  std::vector<Affine> outputs;

  /// The width of the last hidden layer, and of the GRU.
  int feature_width = 0;
  int output_width = 0;
  std::vector<ParameterSlot> parameters;
  /// Each has a state of two widths: its output, and then its cell. `gru_norm` follows them too.
  std::vector<Gru> lstm;
  std::shared_ptr<const LayerGraph> graph;
  /// By the slot of a layer's weight. A gSDE block has its log_std as a weight, and no bias.
  std::map<int, Noise> noise;
  /// The standard normal numbers that the layers take at each step.
  int noise_width = 0;

 private:
  void add_recurrent_layers(const Config& config);
  void add_outputs(const std::vector<OutputBlock>& blocks);
  void make_noisy(Affine layer);
  int add(std::string name, std::vector<int64_t> shape, std::optional<double> gain,
          double initial_value = 0);
  Affine add_linear(const std::string& name, std::vector<int64_t> shape, double gain);
  Affine add_norm(const std::string& name, int width);
  /// Both return the number of features.
  int add_standard_base(const Config& config);
  int add_convolutions(const Config& config, ImageShape image);
};

/// Adds the parameters of a linear or constant block that follows so many features.
Architecture::Affine add_output_block(std::vector<ParameterSlot>& slots, const OutputBlock& block,
                                      int features);

/// What some of the network's options say.
bool is_recurrent(const Config& config);
bool normalizes_features(const Config& config);
bool normalizes_observations(const Config& config);

}  // namespace harl
