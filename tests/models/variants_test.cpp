// What must hold of every network and head in tests/harness/variants.cpp.
#include "tests/harness/variants.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <hwy/targets.h>

#include "harl/core/util/errors.hpp"
#include "harl/critics/value_fitting.hpp"
#include "harl/losses/joint_loss.hpp"
#include "harl/losses/mean_kl.hpp"
#include "harl/losses/surrogate.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

constexpr int kSteps = 23;
constexpr int kEnvs = 5;

std::string flags_of(const Variant& variant, const std::string& more = "") {
  return "episode_length=23 n_rollout_threads=5 ppo_epoch=2 device=cpu " + variant.flags + " | " +
         more;
}

/// All the steps of a run's rollout, in the chunks that it trains on.
struct WholeBatch {
  explicit WholeBatch(Rig& rig)
      : agents(all_agents(rig.rollout())),
        tracks(tracks_of(agents)),
        chunks(for_whole_team(
            cut_into_chunks(1, kSteps, kEnvs,
                            rig.actor().policy().network().architecture().chunk_length),
            3)) {}

  ActorBatch sample() const { return {agents, {tracks, chunks}}; }

  std::vector<ActorBuffer*> agents;
  std::vector<Track> tracks;
  std::vector<Sequence> chunks;
};

void check_ratio_of_one(const Variant& variant, const std::string& backend) {
  INFO(variant.flags, " ", backend);
  Rig rig(flags_of(variant, "lr=0.01 backend=" + backend), variant.game());
  rig.collect();
  rig.train_actors();
  rig.train_critics();
  rig.collect();
  const WholeBatch batch(rig);
  REQUIRE(std::ranges::count(batch.agents[0]->active_masks.all(), 0) > 5);
  REQUIRE(std::ranges::count(batch.agents[0]->masks.all(), 0) > 10);
  std::vector<double> errors(size_t{3} * kSteps * kEnvs, 1);
  rig.actor().evaluate_actions(
      batch.sample(), [&](const Step& step, std::span<const float> log_probs, float /*entropy*/) {
        const std::span<float> stored =
            batch.agents[step.track]->action_log_probs.row(step.t, step.env);
        errors[(step.track * kSteps + step.t) * kEnvs + step.env] =
            largest_difference(log_probs, stored);
      });
  CHECK(std::ranges::max(errors) <= (backend == "fused" ? 0 : 1e-4));

  // The loss's own form, which on the LibTorch path is not the one that acted.
  Session once(flags_of(variant, "ppo_epoch=1 lr=0.01 backend=" + backend), variant.game());
  const Metrics metrics = once.train(2);
  CHECK(find_metric(metrics, "actor/a/ratio").value() == doctest::Approx(1).epsilon(1e-5));
  CHECK(find_metric(metrics, "actor/a/kl").value() < 1e-8);
}

TEST_CASE("before any update the ratio is 1, with deaths and endings inside chunks") {
  for (const Variant& variant : variants()) {
    check_ratio_of_one(variant, "torch");
    if (variant.can_fuse) check_ratio_of_one(variant, "fused");
  }
}

at::Tensor normal_like(const at::Tensor& model, RandomStream& random) {
  at::Tensor drawn = at::empty(model.sizes());
  std::generate_n(drawn.data_ptr<float>(), drawn.numel(), [&] { return random.normal(); });
  return drawn;
}

void check_alike(const Network& network, const at::Tensor& actual, const at::Tensor& expected) {
  const double floor = 1e-2 * expected.abs().max().item<double>();
  REQUIRE(floor > 0);
  for (const ParameterSlot& slot : network.slots()) {
    const at::Tensor own = Parameters::view(expected, slot);
    INFO(slot.name);
    CHECK((Parameters::view(actual, slot) - own).abs().max().item<double>() <
          1e-4 * std::max(own.abs().max().item<double>(), floor));
  }
}

/// At weights that are moved off their special first values. The losses have no kinks.
void compare_paths(const Variant& variant) {
  INFO(variant.flags);
  const std::string smooth = "use_clipped_value_loss=false use_huber_loss=false backend=";
  Rig fused(flags_of(variant, smooth + "fused"), variant.game());
  Rig general(flags_of(variant, smooth + "torch"), variant.game());
  fused.collect();
  fused.collect();
  fused.estimator().estimate_advantages();
  const WholeBatch batch(fused);
  for (ActorBuffer* agent : batch.agents) agent->factor.fill(1);
  const StochasticPolicy& policy = fused.actor().policy();
  Network& ours = policy.network();
  Network& theirs = general.actor().policy().network();
  RandomStream random(1);
  theirs.weights().copy_(ours.weights().add_(normal_like(ours.weights(), random) * 0.1));
  ours.weights_changed();

  const auto surrogate = unclipped_surrogate();
  const SurrogateLoss of_actions(policy, fused.actor().rules(), batch.sample(), surrogate, 0.3);
  ValueFitting fitting(*fused.estimator().critic(), fused.estimator().buffers());
  const bool is_of_team = ours.architecture().is_of_team();
  std::optional<JointLoss> joint;
  if (is_of_team) joint.emplace(of_actions, fitting.loss_on(batch.sample().batch));
  const Loss& loss = joint ? static_cast<const Loss&>(*joint) : of_actions;
  const std::vector<double> sums = ours.backward(batch.sample().batch, loss);
  const std::vector<double> expected = theirs.backward(batch.sample().batch, loss);
  for (size_t i = 0; i < sums.size(); ++i)
    CHECK(sums[i] == doctest::Approx(expected[i]).epsilon(1e-4));
  check_alike(ours, ours.gradient(), theirs.gradient());
  if (is_of_team) return;

  const at::Tensor direction = normal_like(ours.weights(), random);
  const MeanKl kl(policy, fused.actor().rules(), batch.sample(), KlForm::kExact);
  check_alike(ours, ours.curvature_product(batch.sample().batch, kl, direction),
              theirs.curvature_product(batch.sample().batch, kl, direction));
}

TEST_CASE("the fused gradients and Fisher products of every variant equal autograd's") {
  for (const int64_t disabled : {int64_t{0}, int64_t{HWY_AVX3}, int64_t{HWY_AVX3 | HWY_AVX2}}) {
    hwy::DisableTargets(disabled);
    for (const Variant& variant : variants()) {
      if (variant.can_fuse) compare_paths(variant);
    }
  }
  hwy::DisableTargets(0);
}

TEST_CASE("every variant resumes exactly, and trains the same on any number of threads") {
  for (const Variant& variant : variants()) {
    INFO(variant.flags);
    check_exact_resume(flags_of(variant, "actor_num_mini_batch=2"), variant.game());
    Session one(flags_of(variant, "n_rollout_threads=9 torch_threads=1"), variant.game());
    Session three(flags_of(variant, "n_rollout_threads=9 torch_threads=3"), variant.game());
    one.train(2);
    three.train(2);
    CHECK(one.weights_hash() == three.weights_hash());
  }
}

TEST_CASE("every variant trains in bfloat16 and, unless it is MAT, by trust regions") {
  for (const Variant& variant : variants()) {
    INFO(variant.flags);
    const Metrics exact = Session(flags_of(variant), variant.game()).train(1);
    const Metrics rounded = Session(flags_of(variant, "precision=bf16"), variant.game()).train(1);
    const std::string entropy = "actor/a/dist_entropy";
    CHECK(find_metric(rounded, entropy).value() ==
          doctest::Approx(find_metric(exact, entropy).value()).epsilon(0.02));
    if (variant.flags.starts_with("algo=mat")) continue;
    const Metrics metrics =
        Session(flags_of(variant, "algo=hatrpo share_param=false fixed_order=true"), variant.game())
            .train(1);
    CHECK(find_metric(metrics, "actor/a/step_accepted") == 1);
  }
}

TEST_CASE(
    "noise lasts for sde_sample_freq steps or to the episode's end, and greedy play has none") {
  for (const int steps : {-1, 1, 3}) {
    const Variant variant{"use_sde=true hidden_sizes=4 sde_sample_freq=" + std::to_string(steps),
                          Space::box(1, -1, 1)};
    Rig rig(flags_of(variant), variant.game());
    rig.collect();
    ActorBuffer& agent = rig.rollout().agents[1];
    for (int t = 1, age = 1; t < kSteps; ++t, ++age) {
      if (agent.masks(t, 0) == 0 || age == steps) age = 0;
      CHECK((agent.noise.row(t, 0)[0] == agent.noise.row(t - 1, 0)[0]) == (age > 0));
    }
    CHECK(agent.noise.row(0, 0)[0] != agent.noise.row(0, 1)[0]);
    rig.actor(1).act(agent, 5, {0, kEnvs}, {}, /*deterministic=*/true);
    CHECK(std::ranges::count(agent.noise.step(5), 0) == std::ssize(agent.noise.step(5)));
  }
}

TEST_CASE("what cannot be combined is refused by name") {
  const Space box = Space::box(2, -1, 1);
  const auto refuses = [](const std::string& flags, const EnvironmentFactory& game,
                          const char* cause) {
    INFO(flags);
    CHECK_FAILS(ConfigError, Session("device=cpu " + flags, game), cause);
  };
  const EnvironmentFactory game = Variant{"", box}.game();
  refuses("algo=mat recurrent_cell=lstm", game, "cannot have memory");
  refuses("algo=mat use_sde=true", game, "cannot have use_sde");
  refuses("algo=mat_dec use_noisy_layers=true", game, "cannot have use_noisy_layers");
  refuses("algo=mat use_previous_action=true", game, "cannot have use_previous_action");
  refuses("algo=mat n_block=0", game, "n_block of 0");
  refuses("algo=mat n_head=5", game, "multiple of n_head");
  refuses("algo=mat share_param=false", game, "one network for all");
  refuses("algo=mat actor_network=attention", game, "set actor_network to mat");
  refuses("algo=mappo actor_network=mat", game, "not with mappo");
  refuses("critic_network=mat", game, "no critic_network");
  refuses("algo=mat scenario=simple_speaker_listener_v4", {}, "pad_agents");
  refuses("use_sde=true box_distribution=beta", game, "use_sde cannot be combined");
  refuses("use_sde=true backend=fused", game, "no form of use_sde");
  refuses("use_sde=true sde_sample_freq=0", game, "sde_sample_freq is 0");
  refuses("box_distribution=beta", trio(Space::unbounded(2)), "finite bounds");
  refuses("actor_network=attention", trio(), "describes no entities");
  refuses("actor_network=graph use_obs_normalization=true", game, "use_obs_normalization");
  refuses(
      "actor_network=attention scenario=simple_spread_v4 N=129 n_rollout_threads=1 "
      "episode_length=1",
      {}, "the most is 256");
  refuses("scenario=simple_spread_v4 N=3 min_N=4", {}, "N is only 3");
  const Space image = Space::image({4, 4, 1});
  refuses("actor_network=deep_sets", noisy_game({{"a", image, box}}), "has images");
  refuses("algo=mat", noisy_game({{"a", image, box}}), "images in its observation");
  refuses("", noisy_game({{"a", box, Space::dict({{"picture", image}})}}),
          "an image cannot be an action");
}

}  // namespace
}  // namespace harl::testing
