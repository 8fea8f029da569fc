#include <ATen/TensorOperators.h>
#include <ATen/ops/minimum.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/stored_floats.hpp"
#include "harl/losses/actor_steps.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

using at::Tensor;

Tensor clipped_loss(const ActorSteps& steps, const Tensor& /*own*/) {
  const Tensor gain =
      at::minimum(steps.ratio * steps.advantages, steps.ratio.clamp(0.8, 1.2) * steps.advantages);
  return -(steps.factor * gain + 0.01 * steps.entropy).mean();
}

/// What the actor under test does. `prepare` runs in its constructor.
struct Behaviour {
  std::function<Tensor(const ActorSteps&, const Tensor& own)> loss;
  std::function<Tensor(OwnModules&)> prepare;
  /// It adds these to the metrics of each update.
  Metrics own_metrics;
};
Behaviour behaviour{clipped_loss};

/// Puts the behaviour back for the tests that run every registered algorithm.
struct UsualAfterwards {
  ~UsualAfterwards() { behaviour = {clipped_loss}; }
};

class ActorUnderTest : public OnPolicyBase {
 public:
  explicit ActorUnderTest(const ActorSetup& setup) : OnPolicyBase(setup, setup.config[kPpoEpochs]) {
    if (behaviour.prepare) own_ = behaviour.prepare(modules());
  }
  Metrics update(const ActorBatch& sample) override {
    Metrics metrics =
        descend(sample, [&](const ActorSteps& steps) { return behaviour.loss(steps, own_); });
    append_metrics(metrics, "", behaviour.own_metrics);
    return metrics;
  }

 private:
  Tensor own_;
};

const Registration<Algorithm> registration({.name = "custom_loss",
                                            .actor = actor_like_ppo<ActorUnderTest>(),
                                            .order = UpdateOrder::kSequential});

const std::string kSmall = "hidden_sizes=12,9 episode_length=23 n_rollout_threads=14 lr=0.01 ";

EnvironmentFactory game_with(const Space& action) {
  const bool masked = action.kind() != Space::Kind::kBox;
  return noisy_game(
      {{"a", Space::unbounded(6), action, masked}, {"b", Space::unbounded(6), action, masked}});
}

StoredArrays weights_after_two_updates(const std::string& flags, const EnvironmentFactory& game) {
  Session session(kSmall + flags, game);
  session.train(2);
  return session.trainer.weights();
}

TEST_CASE_FIXTURE(UsualAfterwards,
                  "PPO's loss written in LibTorch trains as the built-in one does") {
  behaviour = {clipped_loss};
  for (const Space& action : {Space::discrete(4), Space::box(3, -1, 1),
                              Space::multi_discrete({3, 4}), Space::multi_binary(3)}) {
    for (const std::string flags :
         {"backend=fused actor_num_mini_batch=3 action_aggregation=mean",
          "backend=fused use_recurrent_policy=true share_param=true", "backend=torch device=cpu"}) {
      CAPTURE(action.describe());
      CAPTURE(flags);
      const EnvironmentFactory game = game_with(action);
      CHECK(largest_weight_difference(weights_after_two_updates(flags + " algo=custom_loss", game),
                                      weights_after_two_updates(flags, game)) < 1e-4);
    }
  }
}

TEST_CASE_FIXTURE(UsualAfterwards,
                  "PPO's loss written in LibTorch logs what the built-in one does") {
  for (const Space& action : {Space::discrete(4), Space::box(3, -1, 1)}) {
    for (const std::string backend : {"backend=fused", "backend=torch device=cpu"}) {
      CAPTURE(backend);
      const std::string flags = kSmall + backend + " actor_num_mini_batch=2 | lr=0.03";
      const Metrics built_in = Session(flags, game_with(action)).train(1);
      const Metrics own = Session(flags + " algo=custom_loss", game_with(action)).train(1);
      CHECK(own.size() == built_in.size());
      CHECK(find_metric(own, "actor/b/clip_fraction").value() > 0.02);
      // The entropy term is about 0.01. One step of a minibatch may be clipped in one run alone.
      for (const auto& [name, slack] :
           {std::pair("actor/b/policy_loss", 1e-4), std::pair("actor/b/clip_fraction", 1e-3)}) {
        CHECK(std::abs(find_metric(own, name).value() - find_metric(built_in, name).value()) <
              slack);
      }
    }
  }
}

TEST_CASE_FIXTURE(
    UsualAfterwards,
    "policy_loss lacks an entropy term of any weight, and an actor's own clip_fraction stands") {
  behaviour = {
      .loss = [](const ActorSteps& steps,
                 const Tensor&) { return 5 + (0 * steps.ratio - 3 * steps.entropy).mean(); },
      .own_metrics = {{"clip_fraction", 0.75}}};
  const Metrics metrics =
      Session(kSmall + "algo=custom_loss", game_with(Space::discrete(4))).train(1);
  CHECK(find_metric(metrics, "actor/a/policy_loss").value() == doctest::Approx(5));
  CHECK(find_metric(metrics, "actor/a/clip_fraction").value() == 0.75);
  CHECK(std::ranges::count(metrics, "actor/a/clip_fraction", &Metric::name) == 1);
}

TEST_CASE_FIXTURE(
    UsualAfterwards,
    "a loss may use the whole batch and the raw outputs, on both paths and any threads") {
  behaviour = {[](const ActorSteps& steps, const Tensor&) {
    CHECK(steps.observations().sizes().equals({steps.ratio.size(0), 6}));
    CHECK(steps.available_actions().gather(1, steps.actions().to(at::kLong)).all().item<bool>());
    return (steps.log_probs * steps.advantages).std() + (steps.outputs - 1).square().mean();
  }};
  const EnvironmentFactory game = game_with(Space::discrete(4));
  const std::string flags = "algo=custom_loss | n_rollout_threads=60 | ";
  const StoredArrays fused = weights_after_two_updates(flags + "torch_threads=1", game);
  CHECK(largest_weight_difference(fused,
                                  weights_after_two_updates(flags + "torch_threads=2", game)) == 0);
  CHECK(largest_weight_difference(fused, weights_after_two_updates(flags + "backend=torch", game)) <
        1e-4);
}

TEST_CASE_FIXTURE(UsualAfterwards,
                  "an agent's own parameter is trained by its loss, and checkpointed") {
  behaviour = {[](const ActorSteps& steps, const Tensor& own) {
                 return clipped_loss(steps, own) + (own - 2).square().sum();
               },
               [](OwnModules& modules) {
                 Tensor own = modules.add_parameter("target", at::zeros({1}));
                 modules.add_optimizer("dual", {own}, 0.05);
                 return own;
               }};
  const std::string flags = kSmall + "algo=custom_loss";
  const EnvironmentFactory game = game_with(Space::discrete(3));
  check_exact_resume(flags, game);
  Session session(flags, game);
  session.train(30);
  StoredArrays state;
  session.run.serialize(Archive::saving_to(state));
  CHECK(floats_of(state.at("training.actor1.modules.target"))[0] ==
        doctest::Approx(2).epsilon(0.01));
}

TEST_CASE_FIXTURE(UsualAfterwards,
                  "an agent's parameter in no optimiser, or in two, is an error that names it") {
  const std::string flags = kSmall + "algo=custom_loss";
  const EnvironmentFactory game = game_with(Space::discrete(3));
  behaviour = {clipped_loss,
               [](OwnModules& modules) { return modules.add_parameter("alpha", at::zeros({1})); }};
  CHECK_FAILS(ConfigError, Session(flags, game),
              "the parameter alpha of the actor of a is in no optimiser");

  behaviour.prepare = [](OwnModules& modules) {
    Tensor own = modules.add_parameter("alpha", at::zeros({1}));
    modules.add_optimizer("first", {own}, 0.1);
    modules.add_optimizer("second", {own}, 0.1);
    return own;
  };
  CHECK_FAILS(
      ConfigError, Session(flags, game),
      "the parameter alpha is in two optimisers: that of 'first' in the actor of a and that "
      "of 'second' in");

  behaviour = {
      [](const ActorSteps& steps, const Tensor& own) { return steps.ratio.mean() * own.sum(); },
      [](OwnModules&) { return at::ones({2, 3}).requires_grad_(); }};
  CHECK_FAILS(ConfigError, Session(flags, game).train(1),
              "in no optimiser: the unregistered tensor of shape [2, 3] that goes into Sum");
}

TEST_CASE_FIXTURE(UsualAfterwards,
                  "a loss that is no scalar, has no gradient or is not finite is an error") {
  const std::string flags = kSmall + "algo=custom_loss fixed_order=true";
  const EnvironmentFactory game = game_with(Space::discrete(3));
  behaviour = {[](const ActorSteps& steps, const Tensor&) { return steps.ratio; }};
  CHECK_FAILS(ConfigError, Session(flags, game).train(1), "it must have one, such as their mean");
  behaviour = {[](const ActorSteps& steps, const Tensor&) { return steps.advantages.mean(); }};
  CHECK_FAILS(ConfigError, Session(flags, game).train(1), "depends on no parameter");
  behaviour = {[](const ActorSteps& steps, const Tensor&) { return (-steps.ratio).log().mean(); }};
  CHECK_FAILS(NonFiniteError, Session(flags, game).train(1), "the loss of the actor of a is");
  behaviour = {[](const ActorSteps& steps, const Tensor&) { return steps.ratio + at::ones({2}); }};
  CHECK_FAILS(RunError, Session(flags, game).train(1), "in the update of a: The size of tensor");
  behaviour = {
      [](const ActorSteps& steps, const Tensor& own) { return steps.old_log_probs.mean() * own; },
      [](OwnModules& modules) {
        Tensor own = modules.add_parameter("alpha", at::ones({1}));
        modules.add_optimizer("alpha", {own}, 0.1);
        return own;
      }};
  CHECK_FAILS(ConfigError, Session(flags, game).train(1), "does not depend on its policy");
}

TEST_CASE_FIXTURE(UsualAfterwards, "agents of one team can use different algorithms and networks") {
  Session session(
      R"(episode_length=20 n_rollout_threads=4 hidden_sizes=8 continuous_actions=false )"
      R"(share_param=true agent_options={"agent_1":{"algo":"hatrpo","hidden_sizes":[5]}})");
  const Metrics metrics = session.train(1);
  CHECK(find_metric(metrics, "actor/agent_1/step_accepted"));
  CHECK_FALSE(find_metric(metrics, "actor/agent_1/clip_fraction"));
  CHECK(find_metric(metrics, "actor/agent_2/clip_fraction"));
  const std::vector<ActorGroup>& groups = session.run.roster.groups(0);
  REQUIRE(groups.size() == 2);
  CHECK(groups[0].agents == std::vector{0, 2});
  CHECK(groups[1].actor->policy().network().architecture().feature_width == 5);
}

}  // namespace
}  // namespace harl::testing
