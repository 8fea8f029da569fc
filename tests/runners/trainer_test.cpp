#include <cstdlib>

#include <nlohmann/json.hpp>

#include "runners/evaluate/saved_policy.hpp"
#include "runners/storage/safetensors.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"

namespace harl::testing {
namespace {

TEST_CASE("a seed gives the same weights and evaluations at 1, 2 and 3 threads") {
  setenv("HARL_CORES", "3", 1);
  for (const std::string backend : {"fused", "torch"}) {
    for (const std::string flags : {"algo=happo continuous_actions=0", "algo=hatrpo cg_steps=2",
                                    "algo=mappo use_recurrent_policy=1 actor_num_mini_batch=2"}) {
      std::vector<std::string> results;
      for (const int threads : {1, 2, 3}) {
        Session session(
            text("{} backend={} torch_threads={} hidden_sizes=24,17 episode_length=110 "
                 "n_rollout_threads=13 num_env_steps=2860",
                 flags, backend, threads));
        REQUIRE(session.run.compute.pool.threads() == threads);
        const double evaluated = session.final_return();
        results.push_back(text("{} {}", session.weights_hash(), evaluated));
      }
      INFO(backend, " ", flags);
      CHECK(results == std::vector(3, results[0]));
    }
  }
  unsetenv("HARL_CORES");
}

TEST_CASE("evaluating does not change training") {
  const std::string flags = "hidden_sizes=8 episode_length=10 use_recurrent_policy=1";
  Session evaluated(flags);
  evaluated.train(1);
  evaluated.trainer.evaluate();
  evaluated.train(1);
  Session plain(flags + " use_eval=0");
  plain.train(2);
  CHECK(evaluated.weights_hash() == plain.weights_hash());
}

void check_exact_restore(const std::string& task, const EnvironmentFactory& game = {}) {
  CAPTURE(task);
  const std::string flags =
      "hidden_sizes=9 episode_length=17 n_rollout_threads=3 eval_episodes=2 "
      "num_env_steps=306 use_linear_lr_decay=1 " +
      task;
  Session whole(flags, game);
  whole.train(3);
  StoredArrays state;
  whole.run.serialize(Archive::saving_to(state));
  Session resumed(flags, game);
  const StoredArrays read = from_safetensors(to_safetensors(state), Checksum::kRequired);
  resumed.run.serialize(Archive::restoring_from(read));
  CHECK(resumed.final_return() == whole.final_return());
  CHECK(resumed.weights_hash() == whole.weights_hash());
  CHECK(resumed.run.training_episodes.mean(0) == whole.run.training_episodes.mean(0));
}

TEST_CASE("a restored trainer goes on exactly, with every kind of state and in every family") {
  check_exact_restore(
      "use_recurrent_policy=1 recurrent_n=2 use_previous_action=1 state_type=FP "
      "use_obs_normalization=1 use_reward_scaling=1 critic_num_mini_batch=2");
  check_exact_restore("algo=hatrpo backend=torch cg_steps=2 scenario=simple_reference_v2");
  check_exact_restore(R"(algo=ippo scenario=simple_world_comm_v3 scripted={"agent_0":"random"})");
  check_exact_restore(R"(env=matrix_game rounds=7 algo=pg scripted={"agent_0":[0,1,1]})");
  check_exact_restore(
      "env=smax map_name=smacv2_5_units algo=mappo state_type=FP use_recurrent_policy=1");
  check_exact_restore("env=gym algo=ppo");
  check_exact_restore("cnn_channels=2",
                      noisy_game({{"a", Space::image({4, 4, 1}), Space::discrete(3), true}}));
  if (find_name("mamujoco", Registry<EnvironmentFamily>::names())) {
    check_exact_restore("env=mamujoco scenario=Ant-v5 agent_conf=4x2 episode_limit=60");
    check_exact_restore("env=mamujoco scenario=Hopper-v2 agent_conf=3x1");
  } else {
    MESSAGE("skipped: MuJoCo, which this build lacks");
  }
}

TEST_CASE("an evaluation does not favour the episodes that end first") {
  // Half the episodes last 1 step and half last 21.
  const auto game =
      toy_factory({.spec = {.agents = {{"a", Space::unbounded(2), Space::discrete(2)}}},
                   .step =
                       [](const ToyState& state, Actions, const Outcome& outcome) {
                         outcome.rewards[0] = 1;
                         outcome.terminated[0] = state.step == 20 * state.cue;
                       },
                   .observe = [](const ToyState&, int, const ObservationSlot&) {}});
  Session session("algo=ppo hidden_sizes=4 n_eval_rollout_threads=1000 eval_episodes=1503", game);
  EpisodeStatistics episodes(session.run.roster);
  episodes.add(session.run.evaluator->play(session.run.evaluation_episodes, 0, true));
  CHECK(episodes.count() == 1503);
  CHECK(std::abs(episodes.mean(0) - 11) < 1);
  CHECK(std::abs(episodes.deviation(0) - 10) < 0.1);
}

TEST_CASE("HARL's run folder gives HARL's action probabilities and return") {
  const Json expected = read_json(data_path("harl_run.expected.json"));
  SavedPolicy saved(data_path("harl_run"), SavedPolicy::Weights::kLatest,
                    settings_of("eval_episodes=2000"));
  Rollout rollout = saved.roster().make_rollout(1, 1);
  double error = 0;
  for (const Json& sample : expected["samples"]) {
    for (ActorBuffer& agent : rollout.agents) {
      std::ranges::copy(sample["obs"][agent.agent_id].get<std::vector<float>>(),
                        agent.obs.values.all().begin());
      std::vector<double> probabilities;
      for (int action = 0; action < 5; ++action) {
        agent.actions(0, 0) = action;
        const OnPolicyBase& actor = *saved.roster().groups(0)[agent.agent_id].actor;
        probabilities.push_back(std::exp(actor.replay_log_probs(agent)(0, 0)));
      }
      error = std::max(error,
                       largest_difference(probabilities, sample["probabilities"][agent.agent_id]));
    }
  }
  CHECK(expected["samples"].size() == 20);
  CHECK(error < 1e-5);

  // Both means are over 2,000 episodes.
  const Json& recorded = expected["greedy_team_return"];
  const double standard_error = recorded["std"].get<double>() * std::sqrt(2.0 / 2000);
  const double mean = saved.evaluate(true).mean(0);
  CHECK(std::abs(mean - recorded["mean"].get<double>()) < 3 * standard_error);
  MESSAGE("largest error of a probability: ", error, "; return: ", mean);
}

}  // namespace
}  // namespace harl::testing
