#include "runners/export/harl_weights.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"
#include "harl/critics/value_norm.hpp"
#include "harl/models/network_kind.hpp"
#include "runners/storage/model_folder.hpp"

namespace harl {
namespace {

using Names = std::vector<std::string>;

/// The logit of an action that only pads. Its probability is exactly 0.
constexpr float kPaddingLogit = -1e4F;

int widest(const TaskSpec& task, Space AgentSpec::* member) {
  int width = 0;
  for (const AgentSpec& agent : task.agents) width = std::max(width, (agent.*member).value_count());
  return width;
}

/// What HARL's actor lacks of this one.
Names actor_obstacles(const SavedActor& actor, const TaskSpec& task) {
  const Architecture& layers = *actor.architecture;
  if (layers.graph) return {"HARL has no transformer, and no network for entities"};
  const Space& action = actor.agent->action;
  const Space& first = task.agents[0].action;
  const bool paddable = action.kind() == first.kind() && (action.kind() == Space::Kind::kBox ||
                                                          action.kind() == Space::Kind::kDiscrete);
  const bool is_gaussian = action.kind() != Space::Kind::kBox ||
                           box_distribution(actor.config) == BoxDistribution::kGaussian;
  const bool narrow =
      actor.agent->observation.value_count() < widest(task, &AgentSpec::observation);
  const std::vector<std::pair<bool, const char*>> checks = {
      {!layers.convolutions.empty(), "HARL's network for images has other layers"},
      {action.kind() == Space::Kind::kMultiBinary, "HARL has no MultiBinary actions"},
      {action.kind() == Space::Kind::kDict, "HARL has no Dict or Tuple actions"},
      {!layers.lstm.empty(), "HARL has no LSTM"},
      {layers.noise_width > 0, "HARL has neither use_sde nor use_noisy_layers"},
      {!is_gaussian,
       "HARL draws Box actions from a Gaussian; train with box_distribution gaussian"},
      {layers.activation == Activation::kHardswish || layers.activation == Activation::kNone,
       "HARL cannot build its on-policy networks with hardswish or identity, for which PyTorch has "
       "no gain"},
      {is_gaussian && !action_scales(action, actor.config).empty(),
       "HARL does not scale actions to their Box; train with action_scaling false"},
      {!paddable && !action.same_shape(first),
       "HARL needs all agents' actions alike, or all Box, or all Discrete"},
      {layers.normalizes_observations,
       "HARL keeps no observation statistics; train with use_obs_normalization false"},
      {layers.input.agent_ids > 0, "HARL adds no agent id; train with use_agent_id false"},
      {layers.input.previous_action.has_value(),
       "HARL adds no previous action; train with use_previous_action false"},
      {narrow && normalizes_features(actor.config),
       "HARL pads observations to the widest, and its input's LayerNorm counts the padding; train "
       "with pad_agents true, or with use_feature_normalization false"},
      {!narrow && layers.input.width() == 1 && normalizes_features(actor.config),
       "HARL's LayerNorm makes a constant of an observation of one number; train with "
       "use_feature_normalization false"}};
  Names found;
  for (const auto& [applies, reason] : checks) {
    if (applies) found.emplace_back(reason);
  }
  return found;
}

/// Widens a vector or a matrix of floats along an axis, with `value` in the new places.
void pad(StoredArray& array, size_t axis, int64_t extent, float value) {
  const int64_t runs = axis == 0 ? 1 : array.shape[0];
  const int64_t old_run = std::ssize(array.bytes) / runs;
  const int64_t new_run = old_run / array.shape[axis] * extent;
  const std::vector<float> filling(runs * new_run / sizeof(float), value);
  const std::span<const std::byte> filled = std::as_bytes(std::span(filling));
  std::vector<std::byte> bytes(filled.begin(), filled.end());
  for (int64_t run = 0; run < runs; ++run) {
    std::copy_n(array.bytes.begin() + run * old_run, old_run, bytes.begin() + run * new_run);
  }
  array.bytes = std::move(bytes);
  array.shape[axis] = extent;
}

/// The same function of an observation that ends in zeros, with further outputs that do nothing: a
/// choice that is never made, or a dimension that the environment drops.
StoredArrays padded(const SavedActor& actor, const TaskSpec& task) {
  const Architecture& layers = *actor.architecture;
  StoredArrays weights = actor.weights;
  const auto array = [&](int slot) -> StoredArray& {
    return weights.at(layers.parameters[slot].name);
  };
  pad(array(layers.hidden[0].linear.weight), 1, widest(task, &AgentSpec::observation), 0);
  const int width = widest(task, &AgentSpec::action);
  if (actor.agent->action.value_count() == width) return weights;
  const bool is_box = actor.agent->action.kind() == Space::Kind::kBox;
  for (const auto [weight, bias] : layers.outputs) {
    if (weight >= 0) pad(array(weight), 0, width, 0);
    pad(array(bias), 0, width, is_box ? 0 : kPaddingLogit);
  }
  return weights;
}

/// The arrays of one file, among those of a whole `models` folder.
StoredArrays file_in(const StoredArrays& models, const std::string& stem) {
  StoredArrays arrays;
  for (const auto& [name, array] : models) {
    if (name.starts_with(stem + ".")) arrays[name.substr(stem.size() + 1)] = array;
  }
  return arrays;
}

bool same_layout(const StoredArrays& a, const StoredArrays& b) {
  return std::ranges::equal(a, b, [](const auto& one, const auto& other) {
    return one.first == other.first && one.second.type == other.second.type &&
           one.second.shape == other.second.shape;
  });
}

/// HARL's critic, untrained.
StoredArrays new_critic(SavedPolicy& policy) {
  const Experiment& experiment = policy.experiment();
  StoredArrays arrays;
  // The run's critic may be a custom network, but its actors are known to be standard.
  const NetworkSetup setup{experiment.teams()[0].config,
                           NetworkRole::kActor,
                           "the critic",
                           {experiment.task().state_space()}};
  Network::make(setup, {{"v_out", 1}}, policy.roster().compute(),
                RandomStream(experiment.seed(), Purpose::kWeights, 1, 0))
      ->serialize(Archive::saving_to(arrays));
  return arrays;
}

}  // namespace

Names harl_obstacles(const Roster& roster, std::span<const SavedActor> actors) {
  const TaskSpec& task = roster.task();
  Names obstacles;
  if (roster.teams().size() > 1) {
    obstacles.push_back(
        text("HARL trains one team, and this run has {}; put every agent in one with `teams`",
             roster.teams().size()));
  }
  if (actors.size() < task.agents.size()) {
    obstacles.emplace_back("HARL needs a network for every agent; train without `scripted`");
  }
  // HARL builds every network from the one config.
  const auto layers_of = [](const Config& config) {
    const Json model = config.to_json().at("algo_args").at("model");
    Json layers;
    for (const char* key :
         {"hidden_sizes", "activation_func", "use_feature_normalization", "use_recurrent_policy",
          "use_naive_recurrent_policy", "recurrent_n", "std_x_coef", "std_y_coef"}) {
      layers[key] = model.value(key, Json());
    }
    return layers;
  };
  for (const SavedActor& actor : actors) {
    if (layers_of(actor.config) == layers_of(roster.team_of(actor.index).config)) continue;
    obstacles.push_back(
        text("HARL gives all agents the same layers, and {} has its own", actor.agent->name));
  }
  const Space state = task.state_space();
  const bool blinded = state.value_count() == 1 && normalizes_features(roster.teams()[0].config);
  if (task.state && (!state.images().empty() || blinded)) {
    obstacles.push_back(text("HARL's critic has other layers for the state {}", state.describe()));
  }
  for (const SavedActor& actor : actors) {
    for (const std::string& reason : actor_obstacles(actor, task)) {
      if (std::ranges::count(obstacles, reason) == 0) obstacles.push_back(reason);
    }
  }
  return obstacles;
}

std::map<std::string, StoredArrays> harl_weights(SavedPolicy& policy,
                                                 std::span<const SavedActor> actors, Names& notes) {
  std::map<std::string, StoredArrays> files;
  for (const SavedActor& actor : actors) {
    files[text("actor_agent{}", actor.index)] = padded(actor, policy.roster().task());
  }

  // HARL's runner will not start without these two, so what the run lacks is written untrained.
  StoredArrays& critic = files["critic_agent"] = new_critic(policy);
  StoredArrays& normalizer = files["value_normalizer"];
  ValueNorm().serialize(Archive::saving_to(normalizer));
  const StoredArrays models = policy.read_weights();
  if (StoredArrays trained = file_in(models, "critic_agent"); same_layout(trained, critic)) {
    critic = std::move(trained);
    trained = file_in(models, "value_normalizer");
    if (same_layout(trained, normalizer)) normalizer = std::move(trained);
  } else {
    notes.emplace_back(
        "critic_agent.pt is untrained: the run has no standard critic that sees the state alone");
  }
  return files;
}

}  // namespace harl
