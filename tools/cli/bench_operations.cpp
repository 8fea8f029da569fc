#include "tools/cli/bench_operations.hpp"

#include <set>

#include "harl/core/util/errors.hpp"
#include "harl/models/layers/layer_graph.hpp"

namespace harl::cli {
namespace {

/// Of some layers of a graph and all that they need, for one agent of a team.
double graph_operations(const Architecture& network, std::set<int> wanted, int team) {
  const std::vector<Layer>& layers = network.graph->layers;
  double operations = 0;
  for (int index = *wanted.rbegin(); index >= 0; --index) {
    if (!wanted.contains(index)) continue;
    const Layer& layer = layers[index];
    wanted.insert(layer.inputs.begin(), layer.inputs.end());
    if (layer.kind == Layer::Kind::kAttention) {
      const int keys = layers[layer.inputs[1]].tokens * team;
      operations += 4.0 * layer.tokens * layer.width * (layer.is_causal ? (keys + 1) / 2.0 : keys);
    }
    for (const Architecture::Affine part : layer.parameters) {
      if (layer.kind == Layer::Kind::kLinear && part.weight >= 0)
        operations += 2.0 * layer.tokens * network.parameters[part.weight].size;
    }
  }
  return operations;
}

double forward_operations(const Network& network) {
  const Architecture& layers = network.architecture();
  std::vector<Architecture::Affine> products = layers.outputs;
  for (const Architecture::Hidden& layer : layers.hidden) products.push_back(layer.linear);
  for (const auto& [input, recurrent] : layers.recurrent())
    products.insert(products.end(), {input, recurrent});
  double operations = layers.graph ? graph_operations(layers, {layers.graph->output}, 1) : 0;
  for (const Architecture::Affine product : products) {
    if (product.weight >= 0) operations += 2.0 * layers.parameters[product.weight].size;
  }
  return operations;
}

/// One forward pass to collect, three passes' worth in each epoch, and one more of every actor but
/// the last for the factor.
double operations_of_happo(TrainerState& run, int epochs) {
  const int agents = run.roster.task().agent_count();
  double actors = 0;
  for (int agent = 0; agent < agents; ++agent)
    actors += forward_operations(run.roster.policy(agent)->network());
  double critics = 0;
  for (AdvantageEstimator& estimator : run.teams[0].estimators()) {
    critics += estimator.buffers().size() * forward_operations(estimator.critic()->network());
  }
  return (1 + 3 * epochs) * (actors + critics) + actors * (1 - 1.0 / agents);
}

/// One forward pass for the actions and the values together, and three passes' worth in each epoch.
/// That the encoder runs once for each is not counted.
double operations_of_mat(TrainerState& run, int epochs) {
  const int agents = run.roster.task().agent_count();
  const Architecture& network = run.roster.policy(0)->network().architecture();
  return (1 + 3 * epochs) * agents *
         graph_operations(network, {network.graph->output, network.graph->value}, agents);
}

}  // namespace

double operations_per_step(TrainerState& run, int epochs) {
  const TeamSetup& team = run.experiment.teams()[0];
  const Algorithm& algorithm = *team.algorithm;
  if (run.experiment.teams().size() == 1 && team.config.has(kPpoEpochs)) {
    if (algorithm.critic == CriticKind::kInActor) return operations_of_mat(run, epochs);
    if (!algorithm.update && algorithm.order == UpdateOrder::kSequential &&
        algorithm.critic == CriticKind::kCentral)
      return operations_of_happo(run, epochs);
  }
  throw ConfigError(
      "bench counts HAPPO's operations or MAT's, so it needs one team that has mat, or whose "
      "agents take turns at ppo_epoch epochs with a centralised critic");
}

}  // namespace harl::cli
