#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

TEST_CASE("an impossible combination is refused before training, by its keys or agents") {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"use_recurrent_policy=1 use_naive_recurrent_policy=1",
       "use_recurrent_policy and use_naive_recurrent_policy"},
      {"scenario=simple_speaker_listener_v3 algo=mappo",
       "share_param would share weights between unlike agents: speaker_0 observes Box(3)"},
      {R"(scenario=simple_speaker_listener_v3 share_groups={"both":"*"})",
       "share_groups.both would"},
      {R"(share_groups={"a":"agent_0","b":"agent_*"})",
       "agent_0 is scripted, frozen, in another group"},
      {R"(share_groups={"a":"*"} teams.red.agents=agent_0)", "not in the team 'red'"},
      {R"(share_groups={"a":"agent_9"})", "'agent_9' matches no agent; choose from agent_0"},
      {"share_groups=[1]", "it must be an object"},
      {"algo=ppo", "algo ppo trains one agent, but the team 'team' has 3"},
      {"reward_mode=agent", "set state_type to FP"},
      {R"(scripted={"*":"random"})", "no agent to train"},
      {R"(scripted={"agent_0":"clever"})", "unknown script 'clever'; choose from connect_four"},
      {R"(scripted={"agent_0":"clever"})", ", random"},  // Other tests' scripts come between.
      {R"(continuous_actions=0 scripted={"agent_0":[5]})", "'5' is not an action of agent_0"},
      {R"(teams.red.agents=agent_0 teams.red.scripted={"agent_1":"random"})",
       "scripted of the team 'red' names agent_1, who is in the team 'team'"},
      {R"(teams.red.agents=agent_0 teams.red.share_groups={"g":["agent_1","agent_2"]})",
       "share_groups of the team 'red' names agent_1"},
      {"teams.red.lr=0.1", "'red' has no agents"},
      {"teams.team.seed=2", "belongs to the whole run"},
      {"teams.team.lrr=2", "unknown key 'lrr'"},
      {"teams.a.agents=agent_0 teams.b.agents=*", "agent_0 is already in the team 'a'"},
      {"num_env_steps=10", "at least one rollout, 4000"},
      {"device=cuda backend=fused", "device is cuda"},
  };
  for (const auto& [flags, message] : cases) CHECK_FAILS(ConfigError, Session(flags), message);
  CHECK_FAILS(
      ConfigError,
      Session("backend=fused", noisy_game({{"a", Space::image({4, 4, 1}), Space::discrete(2)}})),
      "backend fused has no convolutions");
}

TEST_CASE("agents share weights all together, not at all, or in named groups") {
  const auto groups = [](const std::string& flags) {
    Session session("N=4 hidden_sizes=4 " + flags);
    std::vector<std::vector<int>> agents;
    for (const ActorGroup& group : session.run.roster.groups(0)) agents.push_back(group.agents);
    return agents;
  };
  using Groups = std::vector<std::vector<int>>;
  CHECK(groups("algo=happo") == Groups{{0}, {1}, {2}, {3}});
  CHECK(groups("algo=mappo") == Groups{{0, 1, 2, 3}});
  CHECK(groups(R"(algo=mappo share_groups={"odd":["agent_3","AGENT_1"]})") ==
        Groups{{0}, {1, 3}, {2}});
  CHECK(groups(R"(algo=mappo scripted={"agent_2":"random"})") == Groups{{0, 1, 3}});
}

TEST_CASE("ippo has a critic for each actor, on its own observation") {
  Session session("algo=ippo scenario=simple_speaker_listener_v3 hidden_sizes=4");
  const StoredArrays weights = session.trainer.weights();
  CHECK(weights.at("critic_agent_local0.base.mlp.fc.0.weight").shape == std::vector<int64_t>{4, 3});
  CHECK(weights.at("critic_agent_local1.base.mlp.fc.0.weight").shape ==
        std::vector<int64_t>{4, 11});
}

TEST_CASE("a resolved config gives the same run, and resolves to itself") {
  for (const std::string flags :
       {"algo=mappo seed_specify=false",
        "scenario=simple_tag_v4 lr=0.01 kl_threshold=0.1 teams.adversaries.algo=mappo "
        "teams.agents.algo=trpo teams.adversaries.lr=0.02",
        "N=4 teams.Odd-ones.agents=agent_1,agent_3 teams.odd-ones.algo=ippo"}) {
    Session first("hidden_sizes=8 episode_length=10 n_rollout_threads=2 " + flags);
    const Experiment again(settings_from_json(first.experiment.resolved(), "saved"));
    CHECK(again.resolved() == first.experiment.resolved());
    Trainer second(again, Ranks::alone());
    first.train(1);
    second.collect();
    second.update();
    CHECK((first.trainer.weights() == second.weights()));
  }
}

TEST_CASE("a setting that does nothing is named, and one that does something is not") {
  const auto warnings = [](const std::string& flags) {
    return join(Session("hidden_sizes=4 " + flags).experiment.unused_settings(), "; ");
  };
  CHECK(warnings("use_recurrent_policy=1 data_chunk_length=5 std_y_coef=1 ppo_epoch=2").empty());
  for (const std::string flags : {"data_chunk_length=5", "kl_threshold=0.1", "algo=hatrpo lr=0.1",
                                  "continuous_actions=0 std_y_coef=1", "use_gae=0 gae_lambda=0.5",
                                  "use_eval=0 eval_episodes=3", "map_name=3m",
                                  "algo=mappo fixed_order=0", "scenario=simple_reference_v2 N=4",
                                  "seed_specify=0 seed=3", "env=gym algo=pg critic_lr=0.1"}) {
    const std::string key = split(split(flags, ' ').back(), '=')[0];
    CHECK(warnings(flags) == "flags 0: " + key + " has no effect in this run");
  }
  CHECK(warnings("teams.team.recurrent_n=2") ==
        "flags 0, team 'team': recurrent_n has no effect in this run");
}

}  // namespace
}  // namespace harl::testing
