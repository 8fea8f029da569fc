// Small tasks with known best returns. Each bound held on seeds 1 to 5; HARL_TEST_SEED picks one.
#include <cmath>
#include <cstdlib>

#include "harl/algorithms/algorithm.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

/// At the others' rate, which is ten times its own, a transformer can settle before it sees a cue.
constexpr const char* kForTransformers = "lr=0.001 n_embd=32 ppo_epoch=4";

std::string quick(const std::string& flags) {
  const char* seed = std::getenv("HARL_TEST_SEED");
  return text(
      "seed={} hidden_sizes=16 episode_length=16 n_rollout_threads=8 num_env_steps=12800 "
      "lr=0.005 critic_lr=0.005 eval_episodes=400 torch_threads=1 | {}",
      seed ? seed : "1", flags);
}

/// 1 if every part of the action is right. The right answer differs between cues, agents and parts.
float score(const Space& space, std::span<const float> action, int key) {
  float total = 1;
  space.for_each_action_part([&](const Space& own, int first, int /*entry*/) {
    for (int part = first; part < first + own.action_width(); ++part) {
      const int right = (key + part) % 2;
      const float wrong = action[part] == right ? 0 : 1;
      const float miss = own.kind() == Space::Kind::kBox ? action[part] - (right - 0.5F) : wrong;
      total -= miss * miss / action.size();
    }
  });
  return total;
}

using Show = std::function<void(int cue, const ObservationSlot&)>;

/// Agents must answer a cue that `show` puts in their observation at the first step. The best team
/// return is 1; ignoring the cue gives at most 0.75.
EnvironmentFactory cue_game(const std::vector<AgentSpec>& agents, int delay, const Show& show) {
  return toy_factory({.spec = {.agents = agents},
                      .step =
                          [=](const ToyState& state, Actions actions, const Outcome& outcome) {
                            if (state.step < delay) return;
                            for (size_t agent = 0; agent < agents.size(); ++agent) {
                              outcome.rewards[agent] =
                                  score(agents[agent].action, actions[agent], state.cue + agent) /
                                  agents.size();
                            }
                            std::ranges::fill(outcome.terminated, 1);
                          },
                      .observe =
                          [=](const ToyState& state, int, const ObservationSlot& slot) {
                            if (state.step == 0) show(state.cue, slot);
                          },
                      // Action 2 of a Discrete(3) is never available.
                      .mask =
                          [](const ToyState&, int, std::span<uint8_t> mask) {
                            for (size_t i = 0; i < mask.size(); ++i) mask[i] = i != 2;
                          }});
}

void show_value(int cue, const ObservationSlot& slot) { slot.values[cue] = 1; }

TEST_CASE("every algorithm learns with every action space, with and without memory") {
  for (const Algorithm& algorithm : Registry<Algorithm>::entries()) {
    for (const Space& action : {Space::discrete(3), Space::box(2, -1, 1),
                                Space::multi_discrete({3, 2}), Space::multi_binary(2)}) {
      for (const bool recurrent : {false, true}) {
        const bool is_transformer = algorithm.critic == CriticKind::kInActor;
        if (recurrent && is_transformer) continue;  // It is refused.
        std::vector<AgentSpec> agents = {
            {"a", Space::discrete(2), action, !action.counts().empty()}};
        if (algorithm.order != UpdateOrder::kSingleAgent) {
          agents.push_back(agents[0]);
          agents[1].name = "b";
        }
        const std::string flags = text(
            "algo={} use_recurrent_policy={} use_agent_id=true a2c_epoch=2 "
            "use_linear_lr_decay=true num_env_steps=19200 {}",
            algorithm.name, recurrent, is_transformer ? kForTransformers : "");
        INFO(flags, " ", action.describe());
        CHECK(
            Session(quick(flags), cue_game(agents, recurrent ? 1 : 0, show_value)).final_return() >
            0.95);
      }
    }
  }
}

TEST_CASE("every head and every way of exploring learns") {
  const Space box = Space::box(2, -1, 1);
  const Space mixed =
      Space::dict({{"tool", Space::discrete(3)}, {"push", box}, {"flag", Space::multi_binary(1)}});
  const std::vector<std::pair<std::string, Space>> cases = {
      {"box_distribution=squashed", box},
      {"box_distribution=beta", box},
      {"use_sde=true", box},
      {"use_sde=true box_distribution=squashed", box},
      {"use_noisy_layers=true", Space::discrete(3)},
      {"algo=ppo", mixed},
      {"algo=trpo box_distribution=beta", mixed},
      {text("algo=mat {}", kForTransformers), mixed}};
  for (const auto& [flags, action] : cases) {
    const std::string which = text("{} {}", flags, action.describe());
    INFO(which);
    const auto game =
        cue_game({{"a", Space::discrete(2), action, action.mask_width() > 0}}, 0, show_value);
    CHECK(Session(quick("algo=ppo | " + flags), game).final_return() > 0.95);
  }
}

TEST_CASE("MAT's agents learn to heed each other's choices, which mat_dec's cannot") {
  // They earn 1 for the same action. Much entropy is worth keeping, so both actions stay in use.
  const std::string game =
      "env=matrix_game payoff=[[1,0],[0,1]] n_embd=16 entropy_coef=1 eval_actions=sampled ";
  CHECK(Session(quick(game + "algo=mat")).final_return() > 0.8);
  CHECK(Session(quick(game + "algo=mat_dec")).final_return() < 0.6);
}

TEST_CASE("the LibTorch path learns too") {
  const auto game = cue_game({{"a", Space::discrete(2), Space::box(1, -1, 1)}}, 1, show_value);
  for (const std::string algorithm : {"ppo", "trpo"}) {
    const std::string flags =
        "backend=torch use_recurrent_policy=true data_chunk_length=2 use_agent_id=true algo=" +
        algorithm;
    CHECK(Session(quick(flags), game).final_return() > 0.95);
  }
}

TEST_CASE("agents of unlike sizes and kinds train together, unpadded") {
  Session session(quick(""), cue_game({{"a", Space::unbounded(17), Space::discrete(5)},
                                       {"b", Space::unbounded(18), Space::discrete(6)},
                                       {"c", Space::unbounded(19), Space::box(7, -1, 1)}},
                                      0, show_value));
  CHECK(session.final_return() > 0.95);
  const StoredArrays weights = session.trainer.weights();
  CHECK(weights.at("actor_agent0.base.mlp.fc.0.weight").shape == std::vector<int64_t>{16, 17});
  CHECK(weights.at("actor_agent1.act.action_out.linear.weight").shape ==
        std::vector<int64_t>{6, 16});
  CHECK(weights.at("critic_agent.base.mlp.fc.0.weight").shape == std::vector<int64_t>{16, 54});
}

TEST_CASE("an image task is learnt, from bytes in the buffer") {
  const auto show = [](int cue, const ObservationSlot& slot) {
    slot.pixels[cue == 0 ? 14 : 57] = 255;
  };
  Session session(quick("algo=ppo cnn_channels=4 num_env_steps=3840"),
                  cue_game({{"a", Space::image({6, 6, 2}), Space::discrete(2)}}, 0, show));
  CHECK(session.final_return() > 0.95);
  CHECK(session.run.backend() == "torch");
  CHECK(session.run.rollout().agents[0].obs.pixels.width() == 72);
  CHECK(session.run.rollout().agents[0].obs.values.empty());
}

TEST_CASE("a Dict task is learnt, whose cue is the parity of its image and its Discrete part") {
  const Space seen =
      Space::dict({{"picture", Space::image({4, 4, 1})}, {"switch", Space::discrete(2)}});
  const auto game =
      toy_factory({.spec = {.agents = {{"a", seen, Space::discrete(2)},
                                       {"b", Space::unbounded(2), Space::discrete(2)}}},
                   .step =
                       [](const ToyState& state, Actions actions, const Outcome& outcome) {
                         outcome.rewards[0] = actions[0][0] == state.cue ? 1 : 0;
                         std::ranges::fill(outcome.terminated, 1);
                       },
                   .observe =
                       [](const ToyState& state, int agent, const ObservationSlot& slot) {
                         const int flipped = state.luck < 0.5 ? 1 : 0;
                         slot.values[flipped] = 1;
                         if (agent == 0) slot.pixels[state.cue == flipped ? 5 : 10] = 255;
                       }});
  Session session(quick("cnn_channels=4 hidden_sizes=32 num_env_steps=7680"), game);
  CHECK(session.final_return() > 0.95);
  CHECK(session.run.backend() == "fused+torch");
}

TEST_CASE("a GRU and an LSTM solve the memory task, and an MLP stays at chance") {
  const std::string task =
      "env=memory hidden_sizes=32 episode_length=50 n_rollout_threads=20 "
      "num_env_steps=50000 eval_episodes=2000 ";
  CHECK(Session(quick(task + "use_recurrent_policy=true")).final_return() > 0.99);
  CHECK(Session(quick(task + "recurrent_cell=lstm")).final_return() > 0.99);
  CHECK(std::abs(Session(quick(task)).final_return() - 0.25) < 0.04);
}

TEST_CASE("where like agents must differ, HAPPO succeeds and shared MAPPO needs ids") {
  const std::string game = "env=matrix_game payoff=[[0,1],[1,0]] ";
  CHECK(Session(quick(game + "algo=happo")).final_return() == 1);
  CHECK(Session(quick(game + "algo=mappo use_agent_id=true")).final_return() == 1);
  Session shared(quick(game + "algo=mappo"));
  CHECK(shared.final_return() == 0);
  // Sampling from one policy, two agents differ at most half the time.
  CHECK(shared.run.training_episodes.mean(0) < 0.52);
}

constexpr std::string_view kDilemma =
    "env=matrix_game agent_payoffs=[[[3,0],[4,1]],[[3,4],[0,1]]] ";

TEST_CASE("in the prisoner's dilemma a team cooperates, and agents out for themselves do not") {
  const auto team_return = [](const std::string& flags) {
    return Session(quick(std::string(kDilemma) + flags)).final_return();
  };
  CHECK(team_return("algo=happo") == 6);
  CHECK(team_return("algo=ippo") == 6);
  CHECK(team_return("algo=ippo reward_mode=agent") == 2);
  CHECK(team_return("algo=happo reward_mode=agent state_type=FP") == 2);
}

TEST_CASE("teams with their own algorithms each learn their own interest") {
  Session session(quick(std::string(kDilemma) +
                        "teams.row.agents=agent_0 teams.row.algo=trpo teams.column.agents=agent_1 "
                        "teams.column.algo=a2c teams.column.hidden_sizes=7"));
  const Metrics metrics = session.train(100);
  CHECK(find_metric(metrics, "actor/agent_0/loss_improve"));
  CHECK(find_metric(metrics, "critic/column/value_loss"));
  const Metrics means = session.trainer.evaluate();
  CHECK(find_metric(means, "team/row/return") == 1);
  CHECK(find_metric(means, "team/column/return") == 1);
  CHECK(session.trainer.weights().at("critic_agent1.v_out.weight").shape ==
        std::vector<int64_t>{1, 7});
}

TEST_CASE("a learner exploits a scripted opponent, and gains nothing from a random one") {
  const auto against = [](const std::string& script) {
    return Session(quick("env=matrix_game agent_payoffs=[[[1,-1],[-1,1]],[[-1,1],[1,-1]]] rounds=4 "
                         "algo=ppo teams.house.agents=agent_0 scripted={\"house\":" +
                         script + "}"))
        .final_return();
  };
  CHECK(against("[0,1]") == 4);
  CHECK(std::abs(against("\"random\"")) < 0.4);
}

}  // namespace
}  // namespace harl::testing
