#include <cmath>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

using doctest::Approx;

constexpr std::string_view kSmall =
    "hidden_sizes=12 episode_length=23 n_rollout_threads=5 gain=0.5 | ";

std::string small(const std::string& flags) { return std::string(kSmall) + flags; }

void check_replay(Rig& rig, int length) {
  const std::vector<ActorBuffer*> agents = all_agents(rig.rollout());
  std::vector<double> errors(size_t{3} * 23 * 5, 1);
  rig.actor().evaluate_actions(
      {agents, {tracks_of(agents), cut_into_chunks(3, 23, 5, length)}},
      [&](const Step& step, std::span<const float> log_probs, float) {
        const auto stored = agents[step.track]->action_log_probs.row(step.t, step.env);
        errors[(step.track * 23 + step.t) * 5 + step.env] = largest_difference(log_probs, stored);
      });
  CHECK(std::ranges::max(errors) < 1e-5);

  const std::span<CriticBuffer> buffers = rig.estimator().buffers();
  std::vector<Track> tracks;
  for (CriticBuffer& buffer : buffers) tracks.push_back(buffer.track());
  std::ranges::fill(errors, 1);
  rig.estimator().critic()->network().forward(
      {tracks, cut_into_chunks(3, 23, 5, length)}, false,
      [&](std::span<const Step> steps, ConstMatrix values) {
        for (int row = 0; row < values.rows; ++row) {
          const auto [track, t, env, padding] = steps[row];
          if (padding) continue;
          errors[(track * 23 + t) * 5 + env] =
              std::abs(values[row][0] - buffers[track].value_preds(t, env));
        }
      });
  CHECK(std::ranges::max(errors) < 1e-5);
}

TEST_CASE("before any update, a replay in chunks gives the stored log-probabilities and values") {
  for (const std::string backend : {"fused", "torch"}) {
    for (const Space& action : {Space::discrete(4), Space::box(2, -1, 1)}) {
      Rig rig(
          small(
              "algo=mappo use_recurrent_policy=true recurrent_n=2 state_type=FP use_agent_id=true "
              "use_previous_action=true use_obs_normalization=true backend=" +
              backend),
          trio(action));
      rig.collect();
      rig.train_actors();
      rig.train_critics();
      rig.collect();
      for (const int length : {1, 4, 10, 23}) check_replay(rig, length);
    }
  }
}

TEST_CASE("with active masks, dead steps count nowhere in any actor's update") {
  for (const std::string flags : {"algo=happo", "algo=hatrpo", "algo=haa2c", "algo=mappo"}) {
    const auto weights_after = [&](bool scramble, const std::string& more) {
      Rig rig(small(text("{} fixed_order=true {}", flags, more)), trio(Space::box(2, -1, 1)));
      rig.collect();
      ActorBuffer& mortal = rig.rollout().agents[0];
      REQUIRE(std::ranges::count(mortal.active_masks.all(), 0) > 10);
      for (size_t i = 0; scramble && i < mortal.advantages.size(); ++i) {
        if (mortal.active_masks.all()[i] != 0) continue;
        mortal.obs.values.all()[5 * i] += 1;
        mortal.actions.all()[2 * i] += 0.1F;
      }
      rig.train_actors();
      return rig.actor_weights();
    };
    CAPTURE(flags);
    CHECK((weights_after(true, "") == weights_after(false, "")));
    const std::string unmasked = "use_policy_active_masks=false";
    CHECK((weights_after(true, unmasked) != weights_after(false, unmasked)));
  }
}

TEST_CASE("a zero gradient, or an agent that is never alive, leaves the weights alone") {
  for (const std::string flags : {"algo=hatrpo", "algo=happo entropy_coef=0"}) {
    for (const bool alive : {true, false}) {
      Rig rig(small(flags), trio());
      rig.collect();
      ActorBuffer& agent = rig.rollout().agents[0];
      agent.factor.fill(1);
      agent.advantages.fill(alive ? 0 : 1);
      agent.active_masks.fill(alive ? 1 : 0);
      const StoredArrays before = rig.actor_weights();
      RandomStream random;
      for (const Metric& metric : rig.actor().train(std::array{&agent}, random)) {
        CHECK(std::isfinite(metric.value));
      }
      CHECK((rig.actor_weights() == before));
    }
  }
}

TEST_CASE("metrics follow the agent, whatever the order of the updates") {
  const Space seen = Space::unbounded(3);
  Session session(small("gain=0 lr=0"), noisy_game({{"two", seen, Space::discrete(2)},
                                                    {"five", seen, Space::discrete(5)},
                                                    {"nine", seen, Space::discrete(9)}}));
  for (int iteration = 0; iteration < 6; ++iteration) {
    const Metrics metrics = session.train(1);
    CHECK(find_metric(metrics, "actor/two/dist_entropy").value() == Approx(std::log(2)));
    CHECK(find_metric(metrics, "actor/five/dist_entropy").value() == Approx(std::log(5)));
    CHECK(find_metric(metrics, "actor/nine/dist_entropy").value() == Approx(std::log(9)));
    CHECK(find_metric(metrics, "actor/nine/kl").value() == Approx(0));
    CHECK(find_metric(metrics, "actor/nine/clip_fraction").value() == 0);
  }
}

TEST_CASE("with shared weights, the factor is the ratio across one turn alone") {
  const std::string flags = small("share_param=true fixed_order=true lr=0.01");
  Rig whole(flags, trio());
  whole.collect();
  whole.train_actors();

  Rig by_hand(flags, trio());
  by_hand.collect();
  std::vector<float> factor(size_t{23} * 5, 1);
  RandomStream unused;
  for (ActorBuffer& agent : by_hand.rollout().agents) {
    const ActorBuffer& reference = whole.rollout().agents[agent.agent_id];
    CHECK(largest_difference(reference.factor.all(), factor) < 1e-5);
    std::ranges::copy(reference.advantages.all(), agent.advantages.all().begin());
    std::ranges::copy(factor, agent.factor.all().begin());
    const StepArray<float> before = by_hand.actor().replay_log_probs(agent);
    by_hand.actor().train(std::array{&agent}, unused);
    const StepArray<float> after = by_hand.actor().replay_log_probs(agent);
    for (size_t i = 0; i < factor.size(); ++i) {
      factor[i] *= std::exp((after.all()[i] - before.all()[i]) * agent.active_masks.all()[i]);
    }
  }
  CHECK(largest_difference(factor, std::vector<float>(factor.size(), 1)) > 0.1);
}

TEST_CASE(
    "a trust-region step keeps to its KL and its share of the expected gain, or is not made") {
  const auto step = [](const std::string& flags) {
    Rig rig(small("algo=hatrpo fixed_order=true " + flags), trio(Space::multi_discrete({3, 4})));
    rig.collect();
    const StoredArrays before = rig.actor_weights();
    Metrics metrics = rig.train_actors();
    const std::string name = "actor_agent0.act.action_outs.1.linear.weight";
    metrics.push_back(
        {"actor/a/moved", rig.actor_weights().at(name) == before.at(name) ? 0.0 : 1.0});
    return [metrics](const std::string& key) {
      return find_metric(metrics, "actor/a/" + key).value();
    };
  };
  // Undamped and small, the step is as long as the quadratic model says.
  const auto exact = step("kl_threshold=1e-4 cg_damping=0.001 backtrack_coeff=0.97");
  CHECK(exact("moved") == 1);
  CHECK(exact("kl") < 1e-4);
  CHECK(exact("kl") > 0.85e-4);
  CHECK(exact("loss_improve") / exact("expected_improve") == Approx(1).epsilon(0.05));

  const auto lenient = step("kl_threshold=2 ls_step=1 accept_ratio=0.01");
  const double reached = lenient("loss_improve") / lenient("expected_improve");
  REQUIRE(reached < 0.95);
  CHECK(lenient("moved") == 1);
  CHECK(step(text("kl_threshold=2 ls_step=1 accept_ratio={}", reached - 0.01))("moved") == 1);
  CHECK(step(text("kl_threshold=2 ls_step=1 accept_ratio={}", reached + 0.01))("moved") == 0);
}

TEST_CASE("a KL target ends the turn before the step that would go on from too far") {
  const auto weights = [](const std::string& flags) {
    Session session(small("lr=0.01 " + flags), trio());
    session.train(1);
    return session.weights_hash();
  };
  CHECK(weights("ppo_epoch=9 target_kl=1e-7") == weights("ppo_epoch=1"));
  CHECK(weights("ppo_epoch=9 target_kl=100") == weights("ppo_epoch=9"));
}

TEST_CASE("the entropy coefficient moves in a line") {
  const auto weights = [](const std::string& flags) {
    Rig rig(small(flags), trio());
    rig.collect();
    rig.train_actors({.iteration = 4, .iterations = 4});
    return rig.actor_weights();
  };
  CHECK((weights("entropy_coef=1 final_entropy_coef=0") == weights("entropy_coef=0.25")));
  CHECK((weights("entropy_coef=1 final_entropy_coef=0") != weights("entropy_coef=1")));
}

TEST_CASE("get_actions samples as collecting does") {
  Rig rig(small(""), trio());
  rig.collect();
  ActorBuffer& agent = rig.rollout().agents[0];
  const std::vector<float> collected(agent.actions.step(0).begin(), agent.actions.step(0).end());
  agent.actions.fill(-1);
  std::vector<RandomStream> streams(5);
  for (int env = 0; env < 5; ++env) streams[env] = RandomStream(1, Purpose::kActions, env, 1);
  rig.actor().get_actions(agent, 0, {0, 5}, streams);
  CHECK(largest_difference(agent.actions.step(0), collected) == 0);
  rig.actor().act(agent, 0, {0, 5}, streams, /*deterministic=*/true);
  CHECK(largest_difference(agent.actions.step(0), collected) > 0);
}

TEST_CASE("each option of the update changes the weights") {
  const auto weights = [](const std::string& flags) {
    Session session(small("use_recurrent_policy=true lr=0.01 critic_lr=0.01 max_grad_norm=0.1 "
                          "huber_delta=0.5 num_env_steps=230 | " +
                          flags),
                    trio(Space::box(2, -1, 1)));
    session.train(2);
    return session.weights_hash();
  };
  const std::string usual = weights("");
  CHECK(weights("") == usual);
  for (const std::string& flag : split(
           "seed=2 use_valuenorm=0 use_linear_lr_decay=1 use_proper_time_limits=0 "
           "time_limit_mode=drop_step activation_func=selu activation_func=hardswish "
           "activation_func=identity "
           "use_feature_normalization=0 "
           "initialization_method=xavier_normal_ gain=0.1 recurrent_n=2 data_chunk_length=3 "
           "lr=0.02 "
           "critic_lr=0.02 opti_eps=0.1 weight_decay=0.1 std_x_coef=2 std_y_coef=1 ppo_epoch=2 "
           "critic_epoch=2 use_clipped_value_loss=0 clip_param=0.01 actor_num_mini_batch=2 "
           "critic_num_mini_batch=2 entropy_coef=0.5 value_loss_coef=0.01 use_max_grad_norm=0 "
           "max_grad_norm=0.2 use_gae=0 gamma=0.5 gae_lambda=0.5 use_huber_loss=0 huber_delta=0.1 "
           "use_policy_active_masks=0 action_aggregation=mean share_param=1 fixed_order=1 "
           "state_type=FP use_obs_normalization=1 use_reward_scaling=1 entropy_reward_coef=0.1",
           ' ')) {
    CAPTURE(flag);
    CHECK(weights(flag) != usual);
  }
}

TEST_CASE("a loss or a gradient that is not finite stops the update before the weights move") {
  for (const std::string flags : {"backend=fused", "backend=torch", "algo=hatrpo"}) {
    Rig rig(small(flags), trio());
    rig.collect();
    ActorBuffer& agent = rig.rollout().agents[1];
    agent.factor.fill(1);
    const StoredArrays before = rig.actor_weights();
    RandomStream random;
    agent.advantages(3, 2) = NAN;
    CHECK_FAILS(NonFiniteError, rig.actor(1).train(std::array{&agent}, random),
                "the loss of the actor of b");
    agent.advantages(3, 2) = 1e30F;
    CHECK_FAILS(NonFiniteError, rig.actor(1).train(std::array{&agent}, random),
                "gradient of the actor of b");
    CHECK((rig.actor_weights() == before));
    rig.estimator().buffers()[0].returns(0, 0) = INFINITY;
    CHECK_FAILS(NonFiniteError, rig.train_critics(), "the loss of the critic of the team");
  }
}

}  // namespace
}  // namespace harl::testing
