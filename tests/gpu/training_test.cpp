// Whole runs on the GPU against the same runs on the CPU, and what they copy between the two.
#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/minimum.h>
#include <ATen/ops/ones.h>

#include "harl/device/host_transfer.hpp"
#include "harl/extend.hpp"
#include "tests/harness/relay.hpp"
#include "tests/harness/rig.hpp"
#include "tests/harness/variants.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

const std::string kSmall =
    "hidden_sizes=8 activation_func=tanh episode_length=12 n_rollout_threads=5 critic_epoch=2 "
    "eval_episodes=7 n_eval_rollout_threads=3 torch_threads=2 ";
const std::string kWithAllState =
    "use_recurrent_policy=true data_chunk_length=5 use_obs_normalization=true "
    "use_reward_scaling=true use_previous_action=true ";
const std::string kSpread = "scenario=simple_spread_v2 max_cycles=5 ";

EnvironmentFactory masked_game() {
  const Space seen = Space::unbounded(5);
  return noisy_game({{"a", seen, Space::discrete(4), true}, {"b", seen, Space::discrete(4), true}});
}

/// Learns through a loss of its own. Unless it stays on the GPU, it also uses the host's arrays.
template <bool kStays>
class OwnLossActor : public OnPolicyBase {
 public:
  explicit OwnLossActor(const ActorSetup& setup)
      : OnPolicyBase(setup, 2), weight_(modules().add_parameter("weight", at::ones({1}))) {
    modules().add_optimizer("weight", {weight_}, 0.01);
  }

  bool needs_host_arrays() const override { return !kStays; }

  Metrics update(const ActorBatch& sample) override {
    if (!kStays) {
      for (float& advantage : sample.agents[0]->advantages.all()) advantage = std::tanh(advantage);
    }
    return descend(sample, [&](const ActorSteps& steps) {
      return -(steps.factor * steps.ratio * steps.advantages + weight_ * steps.entropy).mean();
    });
  }

 private:
  at::Tensor weight_;
};

const Registration<Algorithm> staying({.name = "staying",
                                       .actor = actor_like_ppo<OwnLossActor<true>>(),
                                       .order = UpdateOrder::kSequential});
const Registration<Algorithm> visiting({.name = "visiting",
                                        .actor = actor_like_ppo<OwnLossActor<false>>(),
                                        .order = UpdateOrder::kSequential});

class Bonus : public Callback {
 public:
  using Callback::Callback;

  Metrics on_batch(CollectedBatch& batch, const RunProgress& /*progress*/) override {
    batch.add_rewards(0, batch.next_observations(1).sum(2) * batch.has_next(0));
    return {};
  }
};

const Registration<CallbackKind> bonus({.name = "bonus", .make = [](const CallbackSetup& setup) {
                                          return std::make_unique<Bonus>(setup);
                                        }});

Metrics train_and_evaluate(Session& session, int updates) {
  Metrics metrics = session.train(updates);
  append_metrics(metrics, "train/", session.run.training_episodes.means());
  append_metrics(metrics, "eval/", session.trainer.evaluate());
  return metrics;
}

void check_same_run(Session& cpu, Session& gpu, int updates, double tolerance) {
  const Metrics expected = train_and_evaluate(cpu, updates);
  const Metrics actual = train_and_evaluate(gpu, updates);
  CHECK(largest_weight_difference(cpu.trainer.weights(), gpu.trainer.weights()) < tolerance);
  REQUIRE(actual.size() == expected.size());
  for (size_t index = 0; index < actual.size(); ++index) {
    INFO(expected[index].name);
    CHECK(actual[index].name == expected[index].name);
    CHECK(actual[index].value == doctest::Approx(expected[index].value).epsilon(10 * tolerance));
  }
}

void check_like_cpu(const std::string& flags, const EnvironmentFactory& game = {},
                    double tolerance = 2e-5) {
  INFO(flags);
  Session cpu(kSmall + "device=cpu | " + flags, game);
  Session gpu(kSmall + "device=cuda | " + flags, game);
  check_same_run(cpu, gpu, 2, tolerance);
}

TEST_CASE("a run with particles on the GPU is the CPU's run") {
  check_like_cpu(kSpread + "ppo_epoch=2 actor_num_mini_batch=2 critic_num_mini_batch=3");
  check_like_cpu(kSpread + kWithAllState + "ppo_epoch=1 share_param=true use_agent_id=true");
  check_like_cpu(kSpread + "algo=hatrpo continuous_actions=false cg_steps=3", {}, 1e-3);
  check_like_cpu(
      "scenario=simple_world_comm_v3 max_cycles=5 algo=ippo ppo_epoch=1 "
      "continuous_actions=false entropy_reward_coef=0.1 use_valuenorm=false");
}

TEST_CASE("LibTorch's operators on the GPU give the CPU's run") {
  check_like_cpu(kSpread + "backend=torch ppo_epoch=1 actor_num_mini_batch=2");
  check_like_cpu(kWithAllState + "backend=torch ppo_epoch=1 state_type=FP", masked_game());
}

TEST_CASE("a run with host environments is the CPU's run") {
  check_like_cpu(kWithAllState + "ppo_epoch=2 state_type=FP recurrent_n=2", masked_game());
  check_like_cpu("algo=mappo ppo_epoch=3 lr=0.02 target_kl=1e-4 max_grad_norm=0.01", masked_game(),
                 2e-4);
  check_like_cpu("algo=hatrpo use_recurrent_policy=true cg_steps=3", masked_game(), 1e-3);
  check_like_cpu(R"(algo=pg scripted={"a":[1,2]})", masked_game());
  check_like_cpu("scenario=simple_speaker_listener_v3 max_cycles=5 pad_agents=true ppo_epoch=1");
  const Space image = Space::image({9, 9, 3});
  check_like_cpu("ppo_epoch=1",
                 noisy_game({{"a", image, Space::discrete(3)}, {"b", image, Space::box(2, 0, 1)}}));
}

TEST_CASE("turns and pools on the GPU give the CPU's run, and resume there") {
  const std::string pool = "self_play=true pool_interval=1 ppo_epoch=1 ";
  check_like_cpu("env=kuhn_poker algo=mappo ppo_epoch=1 actor_num_mini_batch=2");
  check_like_cpu(kWithAllState + pool, Relay{.is_cut = true}.factory());
  check_like_cpu(kWithAllState + pool + "scenario=simple_tag_v4 max_cycles=5");
  check_exact_resume(kSmall + kWithAllState + pool + "device=cuda", Relay().factory());
}

TEST_CASE("scaled actions, hardswish and halved images on the GPU are the CPU's") {
  // Like networks, whose heads differ only in their scales.
  const Space seen = Space::unbounded(5);
  const EnvironmentFactory boxes = noisy_game({{"a", seen, Space::box({-1, 2}, {1, 3})},
                                               {"b", seen, Space::box({0, -1}, {0.1F, 1})},
                                               {"c", seen, Space::box(2, -1, 1)}});
  check_like_cpu("ppo_epoch=2 use_previous_action=true activation_func=hardswish", boxes);
  check_like_cpu("algo=hatrpo cg_steps=3 activation_func=hardswish", boxes, 1e-3);
  check_like_cpu("ppo_epoch=1 activation_func=identity",
                 noisy_game({{"a", Space::image({12, 11, 2}), Space::discrete(3)}}));
}

TEST_CASE("the other networks and heads train on the GPU as on the CPU, and resume there") {
  for (const Variant& variant : variants()) {
    INFO(variant.flags);
    const std::string flags = kSmall + "| ppo_epoch=2 actor_num_mini_batch=2 " + variant.flags;
    Session cpu(flags + " device=cpu", variant.game());
    Session gpu(flags + " device=cuda", variant.game());
    check_same_run(cpu, gpu, 2, 2e-5);
    check_exact_resume(flags + " device=cuda", variant.game());
  }
  check_like_cpu(kSpread +
                 "algo=mappo actor_network=attention n_embd=8 recurrent_cell=lstm ppo_epoch=1");
  check_like_cpu(kSpread + "recurrent_cell=lstm ppo_epoch=1");
}

TEST_CASE("users' losses and callbacks work on the GPU") {
  check_like_cpu("algo=staying", masked_game());
  check_like_cpu(kSpread + "algo=visiting use_recurrent_policy=true");
  check_like_cpu(kSpread + "callbacks=bonus ppo_epoch=1");
  check_like_cpu("callbacks=bonus ppo_epoch=1", masked_game());
}

TEST_CASE("users' team updates, critics and exact KLs work on the GPU") {
  check_like_cpu(kSpread + "algo=every_seam state_type=FP ppo_epoch=2");
  check_like_cpu("algo=every_seam use_recurrent_policy=true data_chunk_length=5", masked_game());
}

/// It needs no arrays to learn, but has an `act` of its own, which always chooses action 1.
class Stubborn : public OwnLossActor<true> {
 public:
  using OwnLossActor::OwnLossActor;

  void act(ActorBuffer& agent, int t, Range envs, std::span<RandomStream> random,
           bool deterministic) const override {
    OnPolicyBase::act(agent, t, envs, random, deterministic);
    for (int env = envs.begin; env < envs.end; ++env) agent.actions(t, env) = 1;
  }
};

const Registration<Algorithm> stubborn({.name = "stubborn", .actor = actor_like_ppo<Stubborn>()});

TEST_CASE("an overridden act is called on the GPU too") {
  Session session(kSmall + kSpread + "algo=stubborn continuous_actions=false device=cuda");
  CHECK((session.trainer.collect().actions(2) == 1).all().item<bool>());
  session.trainer.update();
}

TEST_CASE("a GPU run resumes exactly, and goes on on the CPU and back") {
  const std::string flags = kSmall + kWithAllState + "ppo_epoch=1 ";
  check_exact_resume(flags + "device=cuda", masked_game());
  check_exact_resume(flags + kSpread + "device=cuda", {});

  Session cpu(flags + kSpread + "device=cpu");
  Session gpu(flags + kSpread + "device=cuda");
  for (const auto& [from, to] : {std::pair(&gpu, &cpu), std::pair(&cpu, &gpu)}) {
    from->train(1);
    StoredArrays state;
    from->run.serialize(Archive::saving_to(state));
    to->run.serialize(Archive::restoring_from(state));
    check_same_run(cpu, gpu, 1, 2e-5);
  }
}

TEST_CASE("lower precisions stay close to float32") {
  const std::string flags = kSmall + kSpread + "device=cuda ppo_epoch=1 use_recurrent_policy=true ";
  const auto loss_in = [&](const std::string& precision) {
    return *find_metric(Session(flags + "precision=" + precision).train(1), "critic/value_loss");
  };
  const double exact = loss_in("fp32");
  const double rounded = loss_in("bf16");
  CHECK(rounded != exact);
  CHECK(rounded == doctest::Approx(exact).epsilon(0.05));
  CHECK(loss_in("tf32") == doctest::Approx(exact).epsilon(0.01));
}

/// Logs what the run's device makes of the 12th bit of a product's factor, which TF32 lacks.
class PrecisionProbe : public OwnLossActor<true> {
 public:
  using OwnLossActor::OwnLossActor;

  Metrics update(const ActorBatch& /*sample*/) override {
    const at::Tensor identity = at::eye(256).to(policy().network().weights().device());
    const at::Tensor product = (identity * (1 + 0x1p-12)).mm(identity);
    return {{"twelfth_bit", (product.max().item<double>() - 1) * 0x1p12},
            {"rounds_convolutions", at::globalContext().allowTF32CuDNN() ? 1.0 : 0.0}};
  }
};

const Registration<Algorithm> probe({.name = "probe", .actor = actor_like_ppo<PrecisionProbe>()});

TEST_CASE("products are rounded to TF32 in a run that asks for it, and in no other") {
  const std::string flags = kSmall + kSpread + "device=cuda algo=probe precision=";
  for (const std::string precision : {"tf32", "fp32", "bf16"}) {
    CAPTURE(precision);
    const Metrics metrics = Session(flags + precision).train(1);
    const double rounds = precision == "tf32" ? 1 : 0;
    CHECK(find_metric(metrics, "actor/agent_0/twelfth_bit").value() == 1 - rounds);
    CHECK(find_metric(metrics, "actor/agent_0/rounds_convolutions").value() == rounds);
  }
  // The program still has LibTorch's defaults.
  CHECK_FALSE(at::globalContext().allowTF32CuBLAS());
  CHECK(at::globalContext().allowTF32CuDNN());
}

TEST_CASE("a NaN in an update on the GPU is named after it") {
  Rig rig(kSmall + "device=cuda", masked_game());
  rig.collect();
  tensor_of(rig.rollout().agents[1].action_log_probs).fill_(NAN);
  CHECK_FAILS(NonFiniteError, rig.train_actors(), "the loss of the actor of b is");

  Network& network = rig.estimator().critic()->network();
  const ParameterSlot& slot = network.slots()[2];
  Parameters::view(network.gradient(), slot).fill_(INFINITY);
  Readings readings;
  review_gradient(network, inspect_gradient(network, {}), "it", readings,
                  [](std::span<const double> /*sums*/, double /*norm*/) { return 0; });
  const std::string message = "the gradient of " + slot.name + " in it is inf";
  CHECK_FAILS(NonFiniteError, readings.finish(), message.c_str());
}

/// The copies of each phase of the second iteration.
struct Copies {
  explicit Copies(const std::string& flags, const EnvironmentFactory& game = {}) {
    Rig rig(kSmall + "device=cuda | " + flags, game);
    const auto during = [](const auto& work) {
      const gpu::Traffic before = gpu::traffic();
      work();
      return gpu::traffic() - before;
    };
    for (const int iteration : {1, 2}) {
      collect = during([&] { rig.run.stepper->collect(iteration); });
      values = during([&] { rig.run.teams[0].compute_values(); }).downloads;
      actors = during([&] { rig.train_actors({iteration, 2}); }).downloads;
      critics = during([&] {
                  rig.train_critics();
                  rig.rollout().carry_over({0, rig.rollout().trajectories.envs});
                }).downloads;
    }
  }

  gpu::Traffic collect;
  int64_t values = 0;
  int64_t actors = 0;
  int64_t critics = 0;
};

TEST_CASE("a rollout of particles is one copy each way, and that of host environments one a step") {
  // The first upload has the streams of the actions.
  CHECK(Copies(kSpread + "ppo_epoch=1").collect == gpu::Traffic{1, 1});
  CHECK(Copies("ppo_epoch=1", masked_game()).collect == gpu::Traffic{1 + 12, 12});
}

TEST_CASE("the host waits once for the actors' update and once for the critics'") {
  for (const std::string flags :
       {"ppo_epoch=2 actor_num_mini_batch=2 share_param=true", "algo=ippo ppo_epoch=1",
        "algo=haa2c a2c_epoch=1 use_recurrent_policy=true use_obs_normalization=true",
        "algo=staying precision=bf16"}) {
    INFO(flags);
    const Copies copies(flags, masked_game());
    CHECK(copies.values == 0);
    CHECK(copies.actors == 1);
    CHECK(copies.critics == 1);
  }
  CHECK(Copies(kSpread + "ppo_epoch=1").actors == 1);
}

TEST_CASE("what must be known during an update is read, and no more") {
  CHECK(Copies("ppo_epoch=1 use_reward_scaling=true", masked_game()).values == 1);
  CHECK(Copies("ppo_epoch=3 target_kl=9", masked_game()).actors == 2 * 3);
  // For each of two agents: four, and one for the line search's trial. The solve reads nothing.
  CHECK(Copies("algo=hatrpo cg_steps=4 ls_step=1", masked_game()).actors == 2 * (4 + 1));
}

TEST_CASE("the simulated GPU catches what a real one would refuse or wait for" *
          doctest::skip(gpu::queue().simulate == nullptr)) {
  const at::Tensor ones = at::ones({3}, gpu::device());
  CHECK_THROWS_AS(ones + at::ones({3}), c10::Error);
  const gpu::Traffic before = gpu::traffic();
  CHECK(ones.sum().item<float>() == 3);
  CHECK(ones.cpu().numel() == 3);
  CHECK(ones.masked_select(ones > 0).numel() == 3);
  CHECK(at::ones({3}).to(gpu::device()).numel() == 3);
  CHECK(gpu::traffic() - before == gpu::Traffic{0, 4});
}

}  // namespace
}  // namespace harl::testing
