// Learning in games of turns. The bounds on what is learnt held on seeds 1 to 5.
#include <cmath>
#include <cstdlib>

#include "harl/algorithms/algorithm.hpp"
#include "tests/harness/relay.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

using Pay = Relay::Pay;

std::string quick(const std::string& flags) {
  const char* seed = std::getenv("HARL_TEST_SEED");
  return text(
      "seed={} algo=mappo hidden_sizes=16 episode_length=16 n_rollout_threads=8 "
      "num_env_steps=12800 lr=0.005 critic_lr=0.005 torch_threads=1 device=cpu | {}",
      seed ? seed : "1", flags);
}

/// What each of an agent's turns in the relay earns, up to its next or to the end.
std::vector<float> turn_rewards(int agent, int cue) {
  return agent == 0 ? std::vector<float>{1 + 2 + 3, 4 + 5, 6, 7.0F + 4 * cue}
                    : std::vector<float>{-1, -1.5 - 2, -2.5F - 3 - 3.5F + 4 * cue};
}

int cue_at(const ActorBuffer& agent, int t, int env) {
  return static_cast<int>(agent.obs.values.row(t, env).back());
}

TEST_CASE(
    "a step lasts from a turn to the next, and each comes once, whatever a rollout's length") {
  for (const int moves : {1, 3, 7, 16}) {
    CAPTURE(moves);
    Rig rig(quick(text("reward_mode=agent n_rollout_threads=1 episode_length={}", moves)),
            Relay().factory());
    std::array<size_t, 2> steps{};
    for (int rollout = 0; rollout < 21; ++rollout) {
      rig.collect();
      for (const ActorBuffer& agent : rig.rollout().agents) {
        const StepArray<float>& rewards = rig.rollout().trajectories.agents[agent.agent_id].rewards;
        for (int t = 0; agent.own_steps(t, 0) != 0; ++t) {
          const std::vector<float> expected = turn_rewards(agent.agent_id, cue_at(agent, t, 0));
          const size_t turn = steps[agent.agent_id]++ % expected.size();
          CHECK(rewards(t, 0) == expected[turn]);
          CHECK(agent.obs.values.row(t, 0)[0] == 1);
          CHECK(agent.masks(t, 0) == (turn == 0 ? 0 : 1));
          CHECK(agent.masks(t + 1, 0) == (turn + 1 == expected.size() ? 0 : 1));
        }
      }
    }
    // That was 3 * moves whole episodes.
    CHECK(steps[0] == 4 * 3 * moves);
    CHECK(steps[1] == 3 * 3 * moves);
  }
}

TEST_CASE("a teammate's rewards between two turns count for the team") {
  Rig rig(quick("episode_length=7"), Relay().factory());
  rig.collect();
  CHECK(rig.rollout().trajectories.agents[0].rewards(0, 0) == (1 + 2 + 3) / 2.0);
  CHECK(rig.rollout().trajectories.agents[1].rewards(1, 0) == (3 + 4) / 2.0);
}

/// Over the whole episodes at the start of the rollout's columns.
double largest_value_error(Rig& rig, double gamma) {
  double largest = 0;
  for (AdvantageEstimator& estimator : rig.run.teams[0].estimators()) {
    const ValueScale scale = estimator.critic()->scale();
    for (const CriticBuffer& buffer : estimator.buffers()) {
      const ActorBuffer& agent = rig.rollout().agents[buffer.agent_id];
      for (int env = 0; env < agent.envs(); ++env) {
        int first = 0;
        while (agent.masks(first, env) != 0) ++first;
        const std::vector<float> rewards = turn_rewards(agent.agent_id, cue_at(agent, first, env));
        double value = 0;
        for (int turn = static_cast<int>(rewards.size()) - 1; turn >= 0; --turn) {
          value = rewards[turn] + gamma * value;
          largest = std::max(
              largest, std::abs(scale.mean +
                                scale.deviation * buffer.value_preds(first + turn, env) - value));
        }
      }
    }
  }
  return largest;
}

TEST_CASE("the critic learns the known values of turns, also those that need its memory") {
  for (const std::string algo : {"mappo", "ippo"}) {
    for (const bool recurrent : {false, true}) {
      INFO(algo, " ", recurrent);
      Rig rig(quick(text("algo={} use_recurrent_policy={} reward_mode=agent gamma=0.8 "
                         "num_env_steps=38400 use_linear_lr_decay=true ppo_epoch=1",
                         algo, recurrent)),
              Relay{.hides_cue = recurrent}.factory());
      rig.train(rig.trainer.total_updates());
      rig.collect();
      // They span 30, and a forgotten cue would cost 2.
      CHECK(largest_value_error(rig, 0.8) < 0.3);
    }
  }
}

TEST_CASE("under a time limit, the value of turns that earn 1 nears 1 / (1 - gamma)") {
  Rig rig(quick("reward_mode=agent gamma=0.8 use_linear_lr_decay=true"),
          Relay{.pay = Pay::kAlways, .is_cut = true}.factory());
  rig.train(rig.trainer.total_updates());
  rig.collect();
  const ValueScale scale = rig.estimator().critic()->scale();
  for (const CriticBuffer& buffer : rig.estimator().buffers()) {
    CHECK(scale.mean + scale.deviation * buffer.value_preds(0, 0) ==
          doctest::Approx(5).epsilon(0.02));
  }
}

TEST_CASE(
    "the ratio starts at 1 in every update, for turns that an update came in the middle of too") {
  for (const std::string flags :
       {"", "use_recurrent_policy=true data_chunk_length=3 recurrent_n=2",
        "use_naive_recurrent_policy=true use_previous_action=true use_obs_normalization=true",
        "use_recurrent_policy=true recurrent_cell=lstm", "use_recurrent_policy=true backend=torch",
        "use_noisy_layers=true sde_sample_freq=2", "algo=mat n_embd=8",
        "algo=mat n_embd=8 backend=torch", "algo=mat_dec n_embd=8",
        "algo=happo use_policy_active_masks=false",
        "self_play=true pool_interval=1 use_recurrent_policy=true"}) {
    CAPTURE(flags);
    Session session(quick("ppo_epoch=1 lr=0.05 episode_length=9 | " + flags),
                    Relay{.pay = Pay::kByAnswer}.factory());
    for (int update = 0; update < 6; ++update) {
      const Metrics metrics = session.train(1);
      for (const std::string agent : {"a", "b"}) {
        CHECK(find_metric(metrics, "actor/" + agent + "/ratio").value() ==
              doctest::Approx(1).epsilon(1e-6));
        CHECK(find_metric(metrics, "actor/" + agent + "/kl").value() < 1e-7);
      }
    }
  }
}

// At the other tests' rate, A2C's unclipped epochs can use up its entropy before it has a memory.
TEST_CASE("every algorithm learns a game of turns, with and without memory") {
  for (const Algorithm& algorithm : Registry<Algorithm>::entries()) {
    for (const bool recurrent : {false, true}) {
      const bool is_transformer = algorithm.critic == CriticKind::kInActor;
      if (recurrent && is_transformer) continue;  // It is refused.
      INFO(algorithm.name, " ", recurrent);
      Session session(
          quick(text("algo={} use_recurrent_policy={} gamma=0.5 {}", algorithm.name, recurrent,
                     is_transformer ? "lr=0.001 n_embd=32" : "lr=0.002")),
          Relay{.pay = Pay::kByAnswer, .hides_cue = recurrent, .are_rivals = true}.factory());
      session.train(session.trainer.total_updates());
      const Metrics result = session.trainer.evaluate();
      CHECK(find_metric(result, "agent/a/return").value() == 4);
      CHECK(find_metric(result, "agent/b/return").value() == 3);
    }
  }
}

TEST_CASE("a game of turns resumes exactly, and is the same on any number of threads") {
  const std::string flags = quick(
      "episode_length=5 use_recurrent_policy=true data_chunk_length=2 use_previous_action=true "
      "use_reward_scaling=true "
      "use_obs_normalization=true actor_num_mini_batch=3 critic_num_mini_batch=50");
  for (const Relay& relay : {Relay(), Relay{.is_cut = true}}) {
    check_exact_resume(flags, relay.factory());
    Session one(flags, relay.factory());
    Session three(flags + " | torch_threads=3", relay.factory());
    one.train(4);
    three.train(4);
    CHECK(one.weights_hash() == three.weights_hash());
  }
}

}  // namespace
}  // namespace harl::testing
