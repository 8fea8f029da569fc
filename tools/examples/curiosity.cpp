// The intrinsic curiosity module (Pathak et al., 2017). An agent earns a bonus where it predicts
// the features of its next observation badly. The features are learnt by inferring the action
// between two observations, so they leave out what the agent cannot affect.
#include <torch/nn/functional/loss.h>
#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/linear.h>

#include "harl/extend.hpp"

namespace {

using namespace harl;
namespace nn = torch::nn;
using torch::Tensor;

OptionGroup options("algo_args.curiosity");
const Option<double> kWeight(options, "curiosity_coef", 0.01,
                             "The mean bonus of a step in a batch.", at_least(0));
const Option<double> kLearningRate(options, "curiosity_lr", 1e-2,
                                   "The learning rate of curiosity's models.", at_least(0));
const Option<int> kMinibatches(options, "curiosity_num_mini_batch", 16,
                               "Their gradient steps, in one pass over each batch.", at_least(1));

constexpr int kFeatures = 32;
constexpr int kHidden = 64;
/// The forward model's share of the loss; the paper's beta.
constexpr double kForwardShare = 0.2;

nn::Sequential perceptron(int inputs, int outputs) {
  return nn::Sequential(nn::Linear(inputs, kHidden), nn::ELU(), nn::Linear(kHidden, outputs));
}

/// One agent's models.
struct ModelsImpl : nn::Module {
  ModelsImpl(int observed, int action_count)
      : actions(action_count),
        encoder(register_module("encoder", perceptron(observed, kFeatures))),
        inverse(register_module("inverse", perceptron(2 * kFeatures, actions))),
        dynamics(register_module("dynamics", perceptron(kFeatures + actions, kFeatures))) {}

  /// The error of the predicted features at each of [n] steps, and the models' loss.
  std::pair<Tensor, Tensor> forward(const Tensor& before, const Tensor& action,
                                    const Tensor& after) {
    // Without the norm, familiar observations get the largest features and so the largest errors.
    const Tensor from = torch::layer_norm(encoder->forward(before), {kFeatures});
    const Tensor to = torch::layer_norm(encoder->forward(after), {kFeatures});
    const Tensor inferred = inverse->forward(torch::cat({from, to}, 1));
    const Tensor predicted =
        dynamics->forward(torch::cat({from.detach(), torch::one_hot(action, actions)}, 1));
    const Tensor error = (predicted - to.detach()).square().mean(1);
    return {error.detach(), (1 - kForwardShare) * nn::functional::cross_entropy(inferred, action) +
                                kForwardShare * error.mean()};
  }

  int actions;
  nn::Sequential encoder;
  nn::Sequential inverse;
  nn::Sequential dynamics;
};
TORCH_MODULE(Models);

class Curiosity : public Callback {
 public:
  explicit Curiosity(const CallbackSetup& setup)
      : Callback(setup), weight_(setup.config[kWeight]), minibatches_(setup.config[kMinibatches]) {
    for (const AgentSpec& agent : setup.task.agents) {
      if (agent.action.kind() != Space::Kind::kDiscrete || agent.observation.value_count() == 0) {
        throw ConfigError(
            "curiosity needs Discrete actions and observations that are not only images, "
            "which " +
            agent.name + " lacks");
      }
      const Models models(agent.observation.value_count(), agent.action.counts()[0]);
      models_.push_back(modules().add(agent.name, models));
      modules().add_optimizer(agent.name, models->parameters(), setup.config[kLearningRate]);
    }
  }

  Metrics on_batch(CollectedBatch& batch, const RunProgress& /*progress*/) override {
    double mean_error = 0;
    for (int agent = 0; agent < batch.agent_count(); ++agent) {
      const Tensor known = batch.has_next(agent);
      const Tensor before = batch.observations(agent).index({known});
      const Tensor action = batch.actions(agent).index({known}).squeeze(1).to(torch::kLong);
      const Tensor after = batch.next_observations(agent).index({known});
      const Tensor surprise = models_[agent](before, action, after).first;
      const Tensor order = torch::randperm(action.size(0), action.options());
      for (const Tensor& part : order.tensor_split(minibatches_)) {
        const auto rows = [&](const Tensor& all) { return all.index_select(0, part); };
        modules().minimize(models_[agent](rows(before), rows(action), rows(after)).second);
      }
      // Errors shrink as the models learn, so only relative errors count.
      const Tensor bonus = weight_ * surprise / (surprise.mean() + 1e-12);
      batch.add_rewards(agent, torch::zeros_like(known, torch::kFloat).index_put({known}, bonus));
      mean_error += surprise.mean().item<double>() / batch.agent_count();
    }
    return {{"prediction_error", mean_error}};
  }

 private:
  double weight_;
  int minibatches_;
  std::vector<Models> models_;
};

const Registration<CallbackKind> registration({
    .name = "curiosity",
    .help = "Adds a reward for transitions that an agent's own model predicts badly (ICM).",
    .make = [](const CallbackSetup& setup) { return std::make_unique<Curiosity>(setup); },
    .options = {&options},
});

}  // namespace
