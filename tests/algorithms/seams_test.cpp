// What an algorithm can replace besides its actor's loss.
#include <ATen/TensorOperators.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros_like.h>

#include "harl/extend.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

using at::Tensor;

const std::string kSmall =
    "hidden_sizes=12 episode_length=23 n_rollout_threads=5 gain=0.5 lr=0.01 ";

StoredArrays weights_after(const std::string& flags) {
  Session session(kSmall + flags, trio());
  session.train(2);
  return session.trainer.weights();
}

/// What the algorithm `seams` does in place of the standard parts. Each test sets its own.
struct Parts {
  std::function<Metrics(TeamActors&, RandomStream&)> update;
  std::function<std::unique_ptr<TeamPolicy>(const TeamPolicySetup&)> policy = separate_actors;
  CriticLoss critic_loss;
  AdvantageFormula advantages;
} parts;

struct StandardAfterwards {
  ~StandardAfterwards() { parts = {}; }
};

class UpdateUnderTest : public TeamUpdate {
 public:
  Metrics run(TeamActors& team, RandomStream& random) override {
    return parts.update(team, random);
  }
};

const Registration<Algorithm> registration({
    .name = "seams",
    .actor = clipped_actor(),
    .update =
        [](const TeamUpdateSetup& setup) {
          return parts.update ? std::make_unique<UpdateUnderTest>() : happo_update(setup);
        },
    .policy = [](const TeamPolicySetup& setup) { return parts.policy(setup); },
    .critic_loss = [](const Config&) { return parts.critic_loss; },
    .advantages = [](const Config&) { return parts.advantages; },
});

TEST_CASE_FIXTURE(StandardAfterwards, "metrics follow the agent through a user's order of turns") {
  parts.update = [](TeamActors& team, RandomStream& random) {
    for (const int agent : {2, 0, 2}) team.train({agent}, random);
    return Metrics{{"turns", 3}};
  };
  const Space seen = Space::unbounded(3);
  Session session("algo=seams episode_length=9 gain=0 lr=0",
                  noisy_game({{"two", seen, Space::discrete(2)},
                              {"five", seen, Space::discrete(5)},
                              {"nine", seen, Space::discrete(9)}}));
  const Metrics metrics = session.train(1);
  CHECK(*find_metric(metrics, "actor/two/dist_entropy") == doctest::Approx(std::log(2)));
  CHECK(*find_metric(metrics, "actor/nine/dist_entropy") == doctest::Approx(std::log(9)));
  CHECK_FALSE(find_metric(metrics, "actor/five/dist_entropy"));
  CHECK(find_metric(metrics, "update/turns") == 3);
}

TEST_CASE_FIXTURE(StandardAfterwards, "an agent learns from the factor that it is given") {
  parts.update = [](TeamActors& team, RandomStream& random) {
    team.factor(1).zero_();
    for (const int agent : team.agents()) {
      const Tensor before = team.log_probs(agent);
      CHECK((team.ratio(agent, before) == 1).all().item<bool>());
      team.train({agent}, random);
      CHECK((team.mean(agent, (team.ratio(agent, before) - 1).abs()) > 1e-3) == (agent != 1));
    }
    return Metrics();
  };
  weights_after("algo=seams entropy_coef=0");
}

TEST_CASE_FIXTURE(StandardAfterwards, "a team update's mistakes are named") {
  const auto with = [](const std::function<void(TeamActors&, RandomStream&)>& mistake) {
    parts.update = [=](TeamActors& team, RandomStream& random) {
      mistake(team, random);
      return Metrics();
    };
    weights_after(R"(algo=seams scripted={"c":"random"})");
  };
  CHECK_FAILS(ConfigError,
              with([](TeamActors& team, RandomStream& random) { team.train({2}, random); }),
              "asks for agent 2, but those that learn in it are [0, 1]");
  CHECK_FAILS(ConfigError,
              with([](TeamActors& team, RandomStream& random) { team.train({0, 1}, random); }),
              "gives a and b one turn, but they share no actor");
  CHECK_FAILS(ConfigError,
              with([](TeamActors& team, RandomStream& random) { team.train({}, random); }),
              "an empty list");
  CHECK_FAILS(ConfigError,
              with([](TeamActors& team, RandomStream& random) { team.train({1, 1}, random); }),
              "lists b twice");
  CHECK_FAILS(ConfigError,
              with([](TeamActors& team, RandomStream&) { team.ratio(0, team.factor(0)); }),
              "of the shape [23, 5, 1]");
  CHECK_FAILS(RunError, with([](TeamActors&, RandomStream&) { throw std::out_of_range("boom"); }),
              "in the update of the team team: boom");
}

TEST_CASE("an algorithm that replaces every part resumes exactly") {
  check_exact_resume(kSmall + "algo=every_seam", trio());
  Session session(kSmall + "algo=every_seam", trio());
  StoredArrays state;
  session.run.serialize(Archive::saving_to(state));
  CHECK(state.contains("training.update0.updates"));
}

TEST_CASE_FIXTURE(StandardAfterwards,
                  "the critic's loss written in LibTorch trains as the built-in one") {
  parts.critic_loss = [](const CriticSteps& steps) {
    return (steps.values - steps.returns).square().mean() / 2;
  };
  for (const std::string flags : {"backend=torch device=cpu ", "critic_num_mini_batch=3 ",
                                  "use_recurrent_policy=true state_type=FP value_loss_coef=0.3 "}) {
    CAPTURE(flags);
    const StoredArrays own = weights_after(flags + "algo=seams");
    CHECK(largest_weight_difference(
              own, weights_after(flags + "use_huber_loss=false use_clipped_value_loss=false")) <
          1e-4);
    CHECK(largest_weight_difference(own, weights_after(flags + "huber_delta=0.1")) > 1e-3);
  }
  parts.critic_loss = [](const CriticSteps& steps) { return steps.values; };
  CHECK_FAILS(ConfigError, weights_after("algo=seams"), "the loss of the critic of the team");
}

TEST_CASE_FIXTURE(StandardAfterwards, "GAE written in LibTorch gives the built-in advantages") {
  parts.advantages = [](const ValueSeries& series) {
    const Tensor errors = series.rewards + series.gamma * series.next_values - series.values;
    const Tensor advantages = at::empty_like(errors);
    Tensor later = at::zeros_like(errors[0]);
    for (int64_t t = errors.size(0) - 1; t >= 0; --t) {
      later = errors[t] + series.gamma * series.gae_lambda * series.continues[t] * later;
      advantages[t].copy_(later);
    }
    return Estimates{advantages};
  };
  const auto second_rollout = [](const std::string& flags) {
    Rig rig(kSmall + "| lr=0 critic_lr=0 " + flags, trio());
    rig.train(1);  // The normaliser then has a scale.
    rig.collect();
    rig.estimator().estimate_advantages();
    const CriticBuffer& buffer = rig.estimator().buffers()[0];
    return tensor_of(rig.rollout().agents[2].advantages) + 3 * tensor_of(buffer.returns);
  };
  CHECK(second_rollout("algo=seams").allclose(second_rollout(""), 1e-4, 1e-4));
  CHECK_FALSE(second_rollout("algo=seams").allclose(second_rollout("gae_lambda=0.5"), 0.1, 0.1));

  CHECK_FAILS(ConfigError, weights_after("algo=seams time_limit_mode=drop_step"),
              "choose bootstrap");
  parts.advantages = [](const ValueSeries& series) { return Estimates{series.rewards[0]}; };
  CHECK_FAILS(ConfigError, weights_after("algo=seams"), "the shape of the rewards, [23, 5]");
}

/// The first agent chooses, and the others do as it does.
class FollowTheLeader : public TeamPolicy {
 public:
  using TeamPolicy::TeamPolicy;

  void act(Rollout& rollout, std::span<const int> agents, int t, Range envs,
           std::span<RandomStream> random, bool deterministic) const override {
    ActorBuffer& leader = rollout.agents[agents[0]];
    actor(agents[0]).act(leader, t, envs, random, deterministic);
    for (const int agent : agents) {
      for (int env = envs.begin; env < envs.end; ++env) {
        rollout.agents[agent].actions(t, env) = leader.actions(t, env);
      }
    }
  }
};

class LeavesOneOut : public FollowTheLeader {
 public:
  using FollowTheLeader::FollowTheLeader;
  std::vector<std::vector<int>> moves() const override { return {{0}}; }
};

TEST_CASE_FIXTURE(StandardAfterwards, "a team's policy chooses its actions together") {
  parts.policy = [](const TeamPolicySetup& setup) {
    return std::make_unique<FollowTheLeader>(setup);
  };
  const std::string flags = R"(algo=seams env=matrix_game payoff=[[1,0],[0,1]] episode_length=20 )"
                            R"(scripted={"agent_1":"random"})";
  Session session(flags);
  session.train(1);
  CHECK(session.run.training_episodes.mean(0) == 1);
  CHECK(session.evaluate() == 1);

  CHECK_FAILS(RunError, Session("algo=seams env=matrix_game").train(1),
              "the policy of seams gave agent_1, who learns, no finite action_log_probs");
  const Space seen = Space::unbounded(2);
  CHECK_FAILS(
      RunError,
      Session(R"(algo=seams scripted={"b":"random"})",
              noisy_game({{"a", seen, Space::discrete(50)}, {"b", seen, Space::discrete(2)}}))
          .train(1),
      "the policy of b chose");

  parts.policy = [](const TeamPolicySetup& setup) { return std::make_unique<LeavesOneOut>(setup); };
  CHECK_FAILS(ConfigError, Session(flags),
              "moves the agents [0]; it must move each of [0, 1] once");
}

std::function<void(const ActorSteps&)> inspect;
bool keeps = true;

class InspectedActor : public OnPolicyBase {
 public:
  explicit InspectedActor(const ActorSetup& setup) : OnPolicyBase(setup, 3) {
    if (keeps) keep_old_distribution();
  }

  Metrics update(const ActorBatch& sample) override {
    return descend(sample, [](const ActorSteps& steps) {
      if (inspect) inspect(steps);
      return -(steps.ratio * steps.advantages).mean();
    });
  }
};

const Registration<Algorithm> inspected({.name = "inspected",
                                         .actor = actor_like_ppo<InspectedActor>()});

TEST_CASE("a loss reads the distribution that acted, and its exact KL") {
  double largest = 0;
  inspect = [&](const ActorSteps& steps) {
    const auto log_p = [&](const Tensor& logits) {
      return logits.masked_fill(~steps.available_actions(), -1e9).log_softmax(1);
    };
    const Tensor old = log_p(steps.old_outputs());
    CHECK(old.gather(1, steps.actions().to(at::kLong))
              .squeeze(1)
              .allclose(steps.old_log_probs, 1e-5, 1e-5));
    CHECK(steps.kl().allclose((old.exp() * (old - log_p(steps.outputs))).sum(1), 1e-4, 1e-5));
    CHECK(steps.kl().requires_grad());
    largest = std::max(largest, steps.kl().mean().item<double>());
  };
  // With shared weights, later turns start from a policy that has moved already.
  weights_after("algo=inspected share_param=true use_recurrent_policy=true");
  weights_after("algo=inspected backend=torch device=cpu");
  CHECK(largest > 0.01);

  keeps = false;
  CHECK_FAILS(ConfigError, weights_after("algo=inspected"), "call keep_old_distribution()");
  keeps = true;
  inspect = {};
}

}  // namespace
}  // namespace harl::testing
