#include "harl/agents/on_policy_base.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <ATen/core/Tensor.h>

#include "harl/algorithms/algorithm.hpp"
#include "harl/core/config/registry.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/critics/value_fitting.hpp"
#include "harl/device/host_transfer.hpp"
#include "harl/losses/joint_loss.hpp"
#include "harl/models/fused_gpu/pass.hpp"
#include "harl/models/fused_gpu/readouts.hpp"

namespace harl {
namespace {

OptionGroup model_options("algo_args.model", Applies::kToEveryTeam);
const Option<double> kLearningRate(model_options, "lr", 5e-4, "The actors' learning rate.",
                                   at_least(0));

OptionGroup step_options("algo_args.algo");
const Option<int> kMinibatches(step_options, "actor_num_mini_batch", 1,
                               "The minibatches in an actor's epoch.", at_least(1));
const Option<double> kEntropy(step_options, "entropy_coef", 0.01,
                              "The weight of the entropy bonus in the loss.", at_least(0));
const Option<std::optional<double>> kFinalEntropy(
    step_options, "final_entropy_coef", std::nullopt,
    "If set, entropy_coef moves in a line to this value at num_env_steps.", at_least(0));
const Option<std::optional<double>> kTargetKl(
    step_options, "target_kl", std::nullopt,
    "If set, an actor's turn ends at the first minibatch whose estimated KL is above it.",
    above(0));

std::string owner_of(const ActorBatch& sample) {
  std::vector<std::string> names;
  for (const ActorBuffer* agent : sample.agents) names.push_back(agent->name);
  return "the actor of " + join(names);
}

/// Writes a step's log-probabilities.
void write_log_probs(const ActionHead& head, const ActorBuffer& agent, const Step& step,
                     const float* distribution, std::span<float> log_probs) {
  head.log_probs(distribution, agent.actions.row(step.t, step.env).data(), log_probs.data());
}

}  // namespace

const OptionGroup* gradient_step_options() { return &step_options; }

struct OnPolicyBase::GradientSteps {
  GradientSteps(const Config& config, Network& network)
      : optimizer(config, network, config[kLearningRate]),
        first_entropy_coef(config[kEntropy]),
        final_entropy_coef(config[kFinalEntropy].value_or(first_entropy_coef)),
        entropy_coef(first_entropy_coef),
        target_kl(config[kTargetKl]) {
    if (config.has(kPpoEpochs)) clip = config[kClipParam];
  }

  Optimizer optimizer;
  double first_entropy_coef;
  double final_entropy_coef;
  double entropy_coef;
  std::optional<double> target_kl;
  /// For the `clip_fraction` of a user's loss, if the algorithm has PPO's options.
  std::optional<double> clip;
};

OnPolicyBase::OnPolicyBase(const ActorSetup& setup)
    : policy_(setup.config, setup.agent, setup.agent_count, setup.compute, setup.random),
      rules_(setup.config, policy_.head(), setup.compute.ranks),
      modules_(setup.config, setup.compute, "the actor of " + setup.agent.name) {
  // A derived class's modules then start otherwise than a custom network's.
  if (has_foreign_code()) seed_torch(~RandomStream(setup.random).bits());
}

OnPolicyBase::OnPolicyBase(const ActorSetup& setup, int epochs) : OnPolicyBase(setup) {
  epochs_ = epochs;
  minibatches_ = setup.config[kMinibatches];
  gradient_steps_ = std::make_unique<GradientSteps>(setup.config, policy_.network());
}

OnPolicyBase::~OnPolicyBase() = default;

ActorWidths OnPolicyBase::widths() const {
  ActorWidths widths = policy_.widths();
  const Architecture& layers = policy_.network().architecture();
  if (keeps_old_distribution_) widths.outputs = layers.output_width - (layers.is_of_team() ? 1 : 0);
  return widths;
}

void OnPolicyBase::act(ActorBuffer& agent, int t, Range envs, std::span<RandomStream> random,
                       bool deterministic) const {
  policy_.act(agent, t, envs, deterministic ? std::span<RandomStream>() : random);
}

void OnPolicyBase::evaluate_actions(const ActorBatch& sample, Evaluation visit) const {
  const ActionHead& head = policy_.head();
  policy_.for_each_distribution(sample, [&](const Step& step, const float* distribution) {
    Scratch scratch;
    const std::span<float> log_probs = scratch.array<float>(head.log_prob_width());
    write_log_probs(head, *sample.agents[step.track], step, distribution, log_probs);
    visit(step, log_probs, head.entropy(distribution));
  });
}

StepArray<float> OnPolicyBase::replay_log_probs(ActorBuffer& agent) const {
  StepArray<float> all =
      array_beside<float>(agent.actions, agent.steps(), agent.action_log_probs.width());
  replay_log_probs(agent, all);
  HostTransfer().add(all).download();
  return all;
}

void OnPolicyBase::replay_log_probs(ActorBuffer& agent, StepArray<float>& all) const {
  if (policy_.network().architecture().is_of_team()) {
    throw ConfigError(
        text("the steps of {} cannot be replayed alone, since its network is a whole team's",
             agent.name));
  }
  const std::array agents = {&agent};
  const std::vector<Track> tracks = tracks_of(agents);
  const int length = widths().rnn_state > 0 ? agent.steps() : 1;
  std::vector<Sequence> chunks = cut_into_chunks(1, agent.steps(), agent.envs(), length);
  if (has_gaps(tracks)) chunks = without_gaps(chunks, tracks);
  if (chunks.empty()) return;
  const ActionHead& head = policy_.head();
  policy_.read_out(
      {agents, {tracks, chunks}},
      [&](const Step& step, const float* distribution) {
        write_log_probs(head, agent, step, distribution, all.row(step.t, step.env));
      },
      [&](std::span<const Step> steps, const at::Tensor& outputs) {
        const at::Tensor log_probs =
            head.log_probs(outputs, gather_available(agents, steps, outputs),
                           StoredSteps{agents, steps, outputs}.actions());
        ComputeDevice::of(outputs).scatter(steps, log_probs, [&](int) -> auto& { return all; });
      },
      [&](GpuPass& pass) {
        launch_log_probs(pass, HeadPlan::of(head, pass.attachments), ActorViews::of(agent),
                         view_of(all));
      });
}

Metrics OnPolicyBase::train(std::span<ActorBuffer* const> agents, RandomStream& random) {
  const std::vector<Track> tracks = tracks_of(agents);
  const Network& network = policy_.network();
  const int count = static_cast<int>(agents.size());
  const bool is_of_team = network.architecture().is_of_team() && tracks_in_a_team(tracks) > 1;
  std::vector<Sequence> listed;
  MinibatchSampler sampler(is_of_team ? 1 : count, agents[0]->steps(),
                           network.compute().ranks.shard_with(agents[0]->envs()),
                           network.architecture().chunk_length, minibatches_);
  MeanOfMetrics metrics;
  kl_target_reached_ = false;
  for (int epoch = 0; epoch < epochs_ && !kl_target_reached_; ++epoch) {
    sampler.shuffle(random);
    for (int part = 0; part < sampler.parts() && !kl_target_reached_; ++part) {
      std::span<const Sequence> sequences = sampler.part(part);
      if (has_gaps(tracks)) {
        sequences = listed = without_gaps(sequences, tracks);
        if (network.compute().ranks.sum(std::ssize(listed)) == 0) continue;
      }
      if (is_of_team) sequences = listed = for_whole_team(sequences, count);
      metrics.add(update({agents, {tracks, sequences}}));
    }
  }
  return metrics.mean();
}

void OnPolicyBase::lr_decay(Progress progress) {
  modules_.lr_decay(progress);
  if (!gradient_steps_) return;
  GradientSteps& steps = *gradient_steps_;
  steps.optimizer.lr_decay(progress);
  steps.entropy_coef =
      std::lerp(steps.first_entropy_coef, steps.final_entropy_coef, progress.fraction());
}

void OnPolicyBase::serialize_training(const Archive& archive) {
  if (gradient_steps_) gradient_steps_->optimizer.serialize(archive.scope("optimizer"));
  modules_.serialize(archive);
  serialize(archive.scope("own"));
}

OnPolicyBase::GradientSteps& OnPolicyBase::gradient_steps() const {
  if (gradient_steps_) return *gradient_steps_;
  throw ConfigError(
      text("the policy's parameters, from {} on, are in no optimiser; give OnPolicyBase's "
           "constructor the number of epochs",
           policy_.network().slots().front().name));
}

double OnPolicyBase::entropy_coef() const { return gradient_steps().entropy_coef; }

Metrics OnPolicyBase::measure(const ActorBatch& sample, const Loss& loss, MetricsOfSums metrics_of,
                              bool waits, at::Tensor& norm) {
  struct Arrival {
    Metrics metrics;
    MeanOfMetrics* late = nullptr;
  };
  const auto arrival = std::make_shared<Arrival>();
  const auto review = [arrival, metrics_of = std::move(metrics_of)](std::span<const double> sums,
                                                                    double gradient_norm) {
    Metrics& metrics = arrival->metrics = metrics_of(sums);
    metrics.push_back({"actor_grad_norm", gradient_norm});
    if (arrival->late) arrival->late->add(metrics);
    return *find_metric(metrics, "policy_loss") + *find_metric(metrics, "dist_entropy");
  };

  Network& network = policy_.network();
  Readings& readings = network.compute().readings;
  norm = review_gradient(network, network.differentiate_and_inspect(sample.batch, loss),
                         owner_of(sample), readings, review);
  if (waits) readings.finish();
  arrival->late = late_metrics_;
  return arrival->metrics;
}

Metrics OnPolicyBase::differentiate(const ActorBatch& sample, const Surrogate& surrogate,
                                    double entropy_coef) {
  const SurrogateLoss loss(policy_, rules_, sample, surrogate, entropy_coef);
  if (!loss.has_steps()) return {};
  at::Tensor norm;
  return measure(sample, loss, loss.metrics_of(), /*waits=*/true, norm);
}

Metrics OnPolicyBase::ascend(const ActorBatch& sample, const Surrogate& surrogate) {
  const SurrogateLoss loss(policy_, rules_, sample, surrogate, entropy_coef());
  return loss.has_steps() ? follow(sample, loss, loss.metrics_of()) : Metrics();
}

Metrics OnPolicyBase::descend(const ActorBatch& sample, LossFunction loss) {
  const TensorLoss whole(policy_, rules_, sample, loss, modules_, owner_of(sample),
                         gradient_steps().clip);
  return whole.has_steps() ? follow(sample, whole, whole.metrics_of()) : Metrics();
}

Metrics OnPolicyBase::follow(const ActorBatch& sample, const Loss& loss, MetricsOfSums metrics_of) {
  GradientSteps& steps = gradient_steps();
  const bool waits = steps.target_kl || late_metrics_ == nullptr;
  at::Tensor norm;
  std::optional<JointLoss> joint;
  if (value_fitting_ != nullptr) {
    joint.emplace(loss, value_fitting_->loss_on(sample.batch));
    metrics_of = [own = std::move(metrics_of),
                  log = value_fitting_->logger()](std::span<const double> sums) {
      log(sums.back());
      return own(sums.first(sums.size() - 1));
    };
  }
  Metrics metrics = measure(sample, joint ? *joint : loss, std::move(metrics_of), waits, norm);
  kl_target_reached_ = steps.target_kl && *find_metric(metrics, "kl") > *steps.target_kl;
  if (!kl_target_reached_) steps.optimizer.step(norm);
  modules_.step(!kl_target_reached_);
  return metrics;
}

}  // namespace harl
