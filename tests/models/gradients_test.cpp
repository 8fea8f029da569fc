// Where a function has a kink, two right paths that round differently may take different slopes. So
// each case is moved clear of its activation's and its loss's kinks before the paths are compared.
#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/hardswish.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/selu.h>
#include <ATen/ops/tensor.h>
#include <hwy/targets.h>

#include "harl/core/util/text.hpp"
#include "harl/losses/mean_kl.hpp"
#include "harl/losses/surrogate.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

constexpr double kTolerance = 1e-4;
/// Of the policy's ratio, and of the critic's values.
constexpr float kClip = 0.2F;
/// A step this near to a kink of its loss is moved by `kNudge`.
constexpr float kNear = 1e-3F;
constexpr float kNudge = 1e-2F;

struct RandomCase {
  std::string flags;
  EnvironmentFactory game;
  int chunk_length;
};

RandomCase draw_case(int seed) {
  RandomStream random(seed);
  const auto pick = [&](const std::vector<std::string>& words) {
    return words[random.below(static_cast<int>(words.size()))];
  };
  const auto coin = [&] { return random.below(2) == 1; };
  const auto width = [&] {
    return random.below(8) == 0 ? 150 + random.below(40) : 5 + random.below(36);
  };
  const float high = coin() ? 1 : 90;  // The head scales the wider Box.
  const std::array spaces = {
      Space::discrete(2 + random.below(20)), Space::box(1 + random.below(9), -1, high),
      Space::multi_discrete({2, 3 + random.below(9), 4}), Space::multi_binary(1 + random.below(5))};
  const AgentSpec agent{"a", Space::unbounded(3 + random.below(30)), spaces[seed % 4], coin()};
  AgentSpec other = agent;
  other.name = "b";

  std::string hidden = std::to_string(width());
  for (int more = random.below(3); more > 0; --more) hidden += text(",{}", width());
  const bool recurrent = seed % 8 >= 4;
  std::string flags = text("algo=mappo gain=0.5 seed={} hidden_sizes={} use_recurrent_policy={}",
                           seed, hidden, recurrent);
  flags += text(" recurrent_n={}", 1 + random.below(2));
  flags += text(" episode_length={}", 3 + random.below(30));
  flags += text(" n_rollout_threads={}", 1 + random.below(13));
  flags += " activation_func=" +
           pick({"relu", "tanh", "sigmoid", "leaky_relu", "selu", "hardswish", "identity"});
  flags += " action_aggregation=" + pick({"prod", "mean"});
  flags += " state_type=" + pick({"EP", "FP"});
  for (const char* key : {"use_feature_normalization", "use_policy_active_masks", "use_agent_id",
                          "use_previous_action"}) {
    flags += text(" {}={}", key, coin());
  }
  return {flags, noisy_game({agent, other}), recurrent ? 1 + random.below(12) : 1};
}

at::Tensor normal_like(const at::Tensor& tensor, RandomStream& random) {
  at::Tensor drawn = tensor.clone();
  std::generate_n(drawn.data_ptr<float>(), drawn.numel(), [&] { return random.normal(); });
  return drawn;
}

/// [steps, input width]
at::Tensor inputs_of(const Network& network, const Batch& batch) {
  std::vector<Step> steps;
  for (const Sequence& sequence : batch.sequences) {
    for (int t = sequence.start; t < sequence.start + sequence.length; ++t) {
      steps.push_back({sequence.track, t, sequence.env, false});
    }
  }
  const int rows = static_cast<int>(steps.size());
  const int width = network.architecture().input.width();
  at::Tensor inputs = at::empty({rows, width});
  network.encoder().write_values({batch.tracks, steps, rows},
                                 {inputs.data_ptr<float>(), rows, width, width});
  return inputs;
}

/// For the activations that have kinks.
at::Tensor activate(Activation activation, const at::Tensor& x) {
  if (activation == Activation::kRelu) return x.relu();
  if (activation == Activation::kLeakyRelu) return at::leaky_relu(x, kLeakySlope);
  return activation == Activation::kSelu ? at::selu(x) : at::hardswish(x);
}

/// Shifts each hidden unit's bias a little, to where no step of the batch is near a kink.
void clear_kinks_of_activation(Network& network, const Batch& batch) {
  const Architecture& layers = network.architecture();
  const Activation kind = layers.activation;
  if (kind == Activation::kNone || kind == Activation::kTanh || kind == Activation::kSigmoid)
    return;
  const double kink = kind == Activation::kHardswish ? 3 : 0;
  const auto part = [&](int slot) {
    return Parameters::view(network.weights(), layers.parameters[slot]);
  };
  const auto norm = [&](const at::Tensor& rows, Architecture::Affine affine) {
    if (affine.weight < 0) return rows;
    return at::layer_norm(rows, {rows.size(1)}, part(affine.weight), part(affine.bias));
  };
  const at::Tensor shifts = at::linspace(0, 0.03, 16);
  at::Tensor x = norm(inputs_of(network, batch), layers.input_norm);
  for (const Architecture::Hidden& layer : layers.hidden) {
    const at::Tensor sums = at::linear(x, part(layer.linear.weight), part(layer.linear.bias));
    // [shifts, units]
    const at::Tensor gaps = ((sums + shifts.view({-1, 1, 1})).abs() - kink).abs().amin({1});
    const auto [widest, best] = gaps.max(0);
    REQUIRE(widest.min().item<double>() > 1e-4);
    const at::Tensor shift = shifts.index_select(0, best);
    part(layer.linear.bias).add_(shift);
    x = norm(activate(kind, sums + shift), layer.norm);
  }
}

/// Moves every weight, scales and shifts included, off its special starting value, on both paths.
void perturb(Network& fused, Network& general, const Batch& batch, RandomStream& random) {
  const double size = 0.2 / std::sqrt(fused.architecture().feature_width);
  fused.weights().add_(normal_like(fused.weights(), random) * size);
  clear_kinks_of_activation(fused, batch);
  general.weights().copy_(fused.weights());
  fused.weights_changed();
  general.weights_changed();
}

void clear_kinks_of_surrogate(const OnPolicyBase& actor, const ActorBatch& sample) {
  actor.evaluate_actions(sample, [&](const Step& step, std::span<const float> log_probs, float) {
    const std::span<float> old = sample.agents[step.track]->action_log_probs.row(step.t, step.env);
    if (std::abs(std::abs(actor.rules().ratio(log_probs.data(), old) - 1) - kClip) > kNear) return;
    for (float& log_prob : old) log_prob += kNudge;
  });
}

/// They are where the clip begins, and where the clipped and the plain error are equally large.
void clear_kinks_of_value_loss(const Network& network, const Batch& batch,
                               std::span<CriticBuffer> buffers, ValueScale scale) {
  network.forward(batch, false, [&](std::span<const Step> steps, ConstMatrix values) {
    for (int row = 0; row < values.rows; ++row) {
      const Step& step = steps[row];
      if (step.padding) continue;
      const float value = values[row][0];
      float& stored = buffers[step.track].value_preds(step.t, step.env);
      if (std::abs(std::abs(value - stored) - kClip) < kNear) stored += kNudge;
      const float clipped = stored + std::clamp(value - stored, -kClip, kClip);
      float& target = buffers[step.track].returns(step.t, step.env);
      if (std::abs((target - scale.mean) / scale.deviation - (value + clipped) / 2) < kNear) {
        target += kNudge;
      }
    }
  });
}

/// A loss whose fused form has a planted fault: the last output's gradient is off by a factor.
class Skewed : public Loss {
 public:
  Skewed(const Loss& right, float factor) : right_(right), factor_(factor) {}

  int figure_count() const override { return right_.figure_count(); }
  void differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                     std::span<double> sums) const override {
    right_.differentiate(steps, outputs, gradient, sums);
    for (int row = 0; row < gradient.rows; ++row) gradient[row][gradient.cols - 1] *= factor_;
  }
  at::Tensor evaluate(std::span<const Step> steps, const at::Tensor& outputs,
                      const at::Tensor& sums) const override {
    return right_.evaluate(steps, outputs, sums);
  }

 private:
  const Loss& right_;
  float factor_;
};

/// The largest error of any named parameter, relative to that parameter's own gradient.
double relative_error(const Network& network, const at::Tensor& actual,
                      const at::Tensor& expected) {
  double largest = 0;
  const double floor = 1e-2 * expected.abs().max().item<double>();
  REQUIRE(floor > 0);
  for (const ParameterSlot& slot : network.architecture().parameters) {
    const at::Tensor own = expected.narrow(0, slot.offset, slot.size);
    const auto error = (actual.narrow(0, slot.offset, slot.size) - own).abs().max().item<double>();
    REQUIRE(std::isfinite(error));
    largest = std::max(largest, error / std::max(own.abs().max().item<double>(), floor));
  }
  return largest;
}

/// Both return the largest relative error, at perturbed weights. A `skew` of 1 plants no fault.
double compare_actors(Rig& fused, Rig& general, int chunk_length, float skew,
                      RandomStream& random) {
  const StochasticPolicy& ours = fused.actor().policy();
  const StochasticPolicy& theirs = general.actor().policy();
  const std::vector<ActorBuffer*> agents = all_agents(fused.rollout());
  for (ActorBuffer* agent : agents) {
    for (float& factor : agent->factor.all()) factor = random.uniform(0.5, 1.5);
  }
  const std::vector<Track> tracks = tracks_of(agents);
  const auto chunks = cut_into_chunks(2, agents[0]->steps(), agents[0]->envs(), chunk_length);
  const ActorBatch sample{agents, {tracks, chunks}};
  perturb(ours.network(), theirs.network(), sample.batch, random);
  clear_kinks_of_surrogate(fused.actor(), sample);
  const SurrogateFormula clipped(
      [](const auto& ratio, const auto& advantage) {
        return minimum(ratio * advantage, clamp(ratio, 1.0 - kClip, 1.0 + kClip) * advantage);
      },
      kClip);
  const StepRules& rules = fused.actor().rules();

  const SurrogateLoss loss(ours, rules, sample, clipped, 0.05);
  const Metrics our_metrics =
      loss.metrics(ours.network().backward(sample.batch, Skewed(loss, skew)));
  const Metrics their_metrics = loss.metrics(theirs.network().backward(sample.batch, loss));
  double error =
      relative_error(ours.network(), ours.network().gradient(), theirs.network().gradient());
  for (size_t i = 0; i < our_metrics.size(); ++i) {
    CHECK(our_metrics[i].value == doctest::Approx(their_metrics[i].value).epsilon(1e-4));
  }

  const at::Tensor direction = normal_like(ours.network().weights(), random);
  for (const KlForm form : {KlForm::kExact, KlForm::kHarl}) {
    const MeanKl kl(ours, rules, sample, form);
    error = std::max(
        error, relative_error(ours.network(),
                              ours.network().curvature_product(sample.batch, kl, direction),
                              theirs.network().curvature_product(sample.batch, kl, direction)));
  }
  return error;
}

double compare_critics(Rig& fused, Rig& general, int chunk_length, float skew,
                       RandomStream& random) {
  Network& ours = fused.estimator().critic()->network();
  Network& theirs = general.estimator().critic()->network();
  const std::span<CriticBuffer> buffers = fused.estimator().buffers();
  std::vector<Track> tracks;
  for (CriticBuffer& buffer : buffers) tracks.push_back(buffer.track());
  const auto chunks =
      cut_into_chunks(std::ssize(buffers), buffers[0].steps(), buffers[0].envs(), chunk_length);
  const ValueScale moments{0.1, 2.0};
  perturb(ours, theirs, {tracks, chunks}, random);
  clear_kinks_of_value_loss(ours, {tracks, chunks}, buffers, moments);
  const at::Tensor scale = at::tensor({moments.mean, moments.deviation}, at::kDouble);
  const ValueLoss loss({.coefficient = 0.5, .huber_delta = 0.7, .clip = kClip}, buffers, scale, 50);
  CHECK(ours.backward({tracks, chunks}, Skewed(loss, skew))[0] ==
        doctest::Approx(theirs.backward({tracks, chunks}, loss)[0]).epsilon(1e-4));
  return relative_error(ours, ours.gradient(), theirs.gradient());
}

/// The errors of the actors and of the critics.
std::array<double, 2> errors_of(int seed, float skew) {
  const RandomCase drawn = draw_case(seed);
  Rig fused(drawn.flags + " backend=fused", drawn.game);
  Rig general(drawn.flags + " backend=torch device=cpu", drawn.game);
  fused.collect();
  fused.collect();  // The second rollout starts from a recurrent state that is not zero.
  fused.estimator().estimate_advantages();
  RandomStream random(seed, Purpose::kOther, 1);
  return {compare_actors(fused, general, drawn.chunk_length, skew, random),
          compare_critics(fused, general, drawn.chunk_length, skew, random)};
}

void compare_paths(Range seeds) {
  double largest = 0;
  for (int seed = seeds.begin; seed < seeds.end; ++seed) {
    const std::string flags = draw_case(seed).flags;
    CAPTURE(flags);
    for (const double error : errors_of(seed, 1)) {
      CHECK(error < kTolerance);
      largest = std::max(largest, error);
    }
  }
  MESSAGE("largest relative error: ", largest);
}

TEST_CASE("fused gradients and Fisher products equal autograd's on random shapes") {
  compare_paths({0, 64});
}

TEST_CASE("the comparison finds a gradient that is off by a part in 500 in one output") {
  for (int seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    for (const double error : errors_of(seed, 1.002F)) CHECK(error > kTolerance);
  }
}

TEST_CASE("fused gradients equal autograd's on narrower instruction sets too") {
  for (const int64_t disabled : {HWY_AVX3, HWY_AVX3 | HWY_AVX2}) {
    hwy::DisableTargets(disabled);
    compare_paths({64, 72});
  }
  hwy::DisableTargets(0);
}

}  // namespace
}  // namespace harl::testing
