#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harl/core/config/config.hpp"
#include "harl/core/spaces/space.hpp"
#include "harl/kernels/layer_norm.hpp"
#include "harl/models/action_scale.hpp"
#include "harl/models/parameters.hpp"

namespace harl {

/// What a network is given at each step.
struct InputSpec {
  Space observation;
  /// The width of a one-hot agent id after the observation; 0 for none.
  int agent_ids = 0;
  /// If set, the previous action follows, laid out as an observation of this space would be.
  std::optional<Space> previous_action;
  /// If the head scales that Box, the network is given the action in the head's units.
  std::vector<ActionScale> previous_action_scales{};

  int width() const;
};

/// Adjacent outputs of a network, with their own parameters.
struct OutputBlock {
  std::string name;
  int width = 0;
  /// The gain of the initial weights.
  double gain = 1;
  /// If set, the block ignores the input: it is one learnt vector that starts at this value.
  std::optional<double> constant;
};

/// A user's module that takes the place of the standard hidden layers.
struct BaseLayout {
  /// The name that it is registered under.
  std::string name;
  std::vector<ParameterSlot> parameters;
  int feature_width = 0;
  int state_width = 0;
};

/// The layers of the standard network, and where their parameters are. Names are HARL's.
///
///   values -> LayerNorm ----+
///                           +-> (Linear, activation, LayerNorm)... -> GRU, LayerNorm -> Linear
///   images -> convolutions -+
///
/// A custom base replaces all that comes before the GRU, and its parameters come first.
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

  Architecture(const Config& config, InputSpec input_spec, const std::vector<OutputBlock>& blocks,
               const BaseLayout* base = nullptr);

  int64_t parameter_count() const { return parameters.back().offset + parameters.back().size; }
  int rnn_state_width() const {
    return base_state_width + static_cast<int>(gru.size()) * feature_width;
  }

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

 private:
  int add(std::string name, std::vector<int64_t> shape, std::optional<double> gain,
          double initial_value = 0);
  Affine add_linear(const std::string& name, std::vector<int64_t> shape, double gain);
  Affine add_norm(const std::string& name, int width);
  /// Both return the number of features.
  int add_standard_base(const Config& config);
  int add_convolutions(const Config& config, ImageShape image);
};

}  // namespace harl
