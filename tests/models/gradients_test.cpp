#include <ATen/ops/tensor.h>
#include <hwy/targets.h>

#include "harl/core/util/text.hpp"
#include "harl/losses/mean_kl.hpp"
#include "harl/losses/surrogate.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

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
  const std::array spaces = {
      Space::discrete(2 + random.below(20)), Space::box(1 + random.below(9), -1, 1),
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
  flags += " activation_func=" + pick({"relu", "tanh", "sigmoid", "leaky_relu", "selu"});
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

/// Moves every weight, scales and shifts included, off its special starting value, on both paths.
void perturb(Network& fused, Network& general, RandomStream& random) {
  const double size = 0.2 / std::sqrt(fused.architecture().feature_width);
  general.weights().copy_(fused.weights().add_(normal_like(fused.weights(), random) * size));
  fused.weights_changed();
  general.weights_changed();
}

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

/// Both return the largest relative error, at newly perturbed weights.
double compare_actors(Rig& fused, Rig& general, int chunk_length, RandomStream& random) {
  const StochasticPolicy& ours = fused.actor().policy();
  const StochasticPolicy& theirs = general.actor().policy();
  perturb(ours.network(), theirs.network(), random);
  const std::vector<ActorBuffer*> agents = all_agents(fused.rollout());
  for (ActorBuffer* agent : agents) {
    for (float& factor : agent->factor.all()) factor = random.uniform(0.5, 1.5);
  }
  const std::vector<Track> tracks = tracks_of(agents);
  const auto chunks = cut_into_chunks(2, agents[0]->steps(), agents[0]->envs(), chunk_length);
  const ActorBatch sample{agents, {tracks, chunks}};
  const SurrogateFormula clipped(
      [](const auto& ratio, const auto& advantage) {
        return minimum(ratio * advantage, clamp(ratio, 0.8, 1.2) * advantage);
      },
      0.2);
  const StepRules& rules = fused.actor().rules();

  const SurrogateLoss loss(ours, rules, sample, clipped, 0.05);
  const Metrics our_metrics = loss.metrics(ours.network().backward(sample.batch, loss));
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

double compare_critics(Rig& fused, Rig& general, int chunk_length, RandomStream& random) {
  Network& ours = fused.estimator().critic()->network();
  Network& theirs = general.estimator().critic()->network();
  perturb(ours, theirs, random);
  const std::span<CriticBuffer> buffers = fused.estimator().buffers();
  std::vector<Track> tracks;
  for (CriticBuffer& buffer : buffers) tracks.push_back(buffer.track());
  const auto chunks =
      cut_into_chunks(std::ssize(buffers), buffers[0].steps(), buffers[0].envs(), chunk_length);
  const at::Tensor scale = at::tensor({0.1, 2.0}, at::kDouble);
  const ValueLoss loss({.coefficient = 0.5, .huber_delta = 0.7, .clip = 0.2}, buffers, scale, 50);
  CHECK(ours.backward({tracks, chunks}, loss)[0] ==
        doctest::Approx(theirs.backward({tracks, chunks}, loss)[0]).epsilon(1e-4));
  return relative_error(ours, ours.gradient(), theirs.gradient());
}

void compare_paths(Range seeds) {
  constexpr double kTolerance = 1e-4;
  double largest = 0;
  int second_tries = 0;
  for (int seed = seeds.begin; seed < seeds.end; ++seed) {
    const RandomCase drawn = draw_case(seed);
    CAPTURE(drawn.flags);
    Rig fused(drawn.flags + " backend=fused", drawn.game);
    Rig general(drawn.flags + " backend=torch device=cpu", drawn.game);
    fused.collect();
    fused.collect();  // The second rollout starts from a recurrent state that is not zero.
    fused.estimator().estimate_advantages();
    RandomStream random(seed, Purpose::kOther, 1);
    for (const auto compare : {compare_actors, compare_critics}) {
      double error = compare(fused, general, drawn.chunk_length, random);
      // About one unit in ten million is within rounding of its activation's kink, where the paths
      // may take different slopes. That is gone at other weights, and a wrong formula is not.
      if (error >= kTolerance) {
        error = compare(fused, general, drawn.chunk_length, random);
        ++second_tries;
      }
      CHECK(error < kTolerance);
      largest = std::max(largest, error);
    }
  }
  CHECK(second_tries <= 8);
  MESSAGE("largest relative error: ", largest, "; second tries: ", second_tries);
}

TEST_CASE("fused gradients and Fisher products equal autograd's on random shapes") {
  compare_paths({0, 64});
}

TEST_CASE("they do so on narrower instruction sets too") {
  for (const int64_t disabled : {HWY_AVX3, HWY_AVX3 | HWY_AVX2}) {
    hwy::DisableTargets(disabled);
    compare_paths({64, 72});
  }
  hwy::DisableTargets(0);
}

}  // namespace
}  // namespace harl::testing
