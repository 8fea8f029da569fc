#include <cmath>
#include <map>

#include "envs/turns/connect_four_board.hpp"
#include "harl/agents/scripts.hpp"
#include "harl/core/config/registry.hpp"
#include "harl/core/system/temporary_folder.hpp"
#include "harl/core/util/text.hpp"
#include "runners/match/ratings.hpp"
#include "runners/storage/past_weights.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

const std::string kSmall =
    "algo=mappo hidden_sizes=8 episode_length=10 n_rollout_threads=12 torch_threads=1 device=cpu "
    "| ";
/// Rock, paper, scissors.
const std::string kHands =
    kSmall +
    "env=matrix_game agent_payoffs=[[[0,-1,1],[1,0,-1],[-1,1,0]],[[0,1,-1],[-1,0,1],[1,-1,0]]] ";

Script always(const std::string& name, float choice) {
  return {name, "", [choice](const AgentSpec&) {
            return [choice](const ScriptInput&, std::span<float> action) { action[0] = choice; };
          }};
}

const Registration<Script> rock(always("rock", 0));
const Registration<Script> paper(always("paper", 1));

std::map<int, double> shares_of_guests(const Session& session) {
  constexpr int kDraws = 20'000;
  RandomStream random(1);
  std::map<int, double> shares;
  for (int draw = 0; draw < kDraws; ++draw)
    shares[session.run.pool.guests()->draw(random).guest] += 1.0 / kDraws;
  return shares;
}

TEST_CASE("like sides share one policy and keep their own rewards, unless share_seats is false") {
  Rig shared(kHands + "self_play=true pool_share=0");
  CHECK(shared.run.roster.policy(0) == shared.run.roster.policy(1));
  shared.collect();
  const std::span<CriticBuffer> buffers = shared.estimator().buffers();
  for (const int agent : {0, 1})
    CHECK(largest_difference(buffers[agent].rewards.all(),
                             shared.rollout().trajectories.agents[agent].rewards.all()) == 0);
  const Session apart(kHands + "self_play=true share_seats=false");
  CHECK(apart.run.roster.policy(0) != apart.run.roster.policy(1));
  const Session unlike(kSmall + "scenario=simple_tag_v4 self_play=true");
  CHECK(unlike.run.teams.size() == 2);
}

TEST_CASE(
    "a policy learns the best answer to a pool in both seats, and nothing from the guest's steps") {
  for (const std::string flags : {"algo=happo", "algo=ippo share_seats=false",
                                  "use_policy_active_masks=false", "algo=ppo", "algo=hatrpo"}) {
    CAPTURE(flags);
    Session session(text("{}opponents=rock eval_opponents=rock,paper lr=0.02 | {}", kHands, flags));
    session.run.pool.load();
    session.run.examiners.value().load();
    session.train(40);
    const Metrics result = session.trainer.evaluate();
    CHECK(find_metric(result, "against/rock/win_rate") == 1);
    CHECK(find_metric(result, "against/paper/draw_rate") == 1);
    CHECK(find_metric(result, "return") == 0.5);
    session.trainer.take_episode_metrics();
    session.train(1);
    const Metrics episodes = session.trainer.take_episode_metrics();
    CHECK(find_metric(episodes, "pool_win_rate").value() > 0.9);
    CHECK(find_metric(episodes, "pool_rating").value() > 200);
    CHECK(find_metric(episodes, "pool_return") == find_metric(episodes, "return"));
    // The guest loses every time, so a critic that counted its steps would be near 0.
    for (Team& team : session.run.teams) {
      for (const AdvantageEstimator& estimator : team.estimators()) {
        const ValueScale scale = estimator.critic()->scale();
        CHECK(scale.mean > 0.4);
      }
    }
  }
}

TEST_CASE("beside partners one agent learns at a time, from the team's reward") {
  Session session(
      kSmall +
      "env=matrix_game payoff=[[0,1],[1,0]] algo=happo partners=paper eval_partners=paper lr=0.02");
  session.run.pool.load();
  session.run.examiners.value().load();
  session.train(30);
  CHECK(find_metric(session.trainer.evaluate(), "with/paper/return") == 1);
  session.trainer.collect();
  const std::vector<ActorBuffer>& agents = session.run.rollout().agents;
  for (int env = 0; env < agents[0].envs(); ++env) {
    CHECK(agents[0].own_steps(0, env) + agents[1].own_steps(0, env) == 1);
    CHECK(agents[agents[0].own_steps(0, env) == 1 ? 1 : 0].actions(0, env) == 1);
  }
}

TEST_CASE("the draw follows pool_share and pool_sampling") {
  Session uniform(kHands + "self_play=true pool_interval=1 pool_share=0.6");
  uniform.train(3);
  for (const auto& [guest, share] : shares_of_guests(uniform))
    CHECK(std::abs(share - (guest == Lineup::kNone ? 0.4 : 0.2)) < 0.015);
  Session latest(kHands + "self_play=true pool_interval=1 pool_share=1 pool_sampling=latest");
  latest.train(3);
  CHECK(shares_of_guests(latest).size() == 1);
  CHECK(shares_of_guests(latest).contains(2));
  // Whatever it does, this learner draws with one and loses to the other: weights 0.26 and 1.01.
  Session stubborn(kSmall +
                   "env=matrix_game agent_payoffs=[[[0,-1],[0,-1]],[[0,1],[0,1]]] lr=0 "
                   "opponents=rock,paper pool_sampling=prioritized scripted={\"agent_1\":[0]}");
  stubborn.run.pool.load();
  stubborn.train(20);
  CHECK(std::abs(shares_of_guests(stubborn).at(1) - 1.01 / 1.27) < 0.015);
}

TEST_CASE("a full pool stays spread over the run, and a snapshot is the policy of its time") {
  Session session(kHands + "self_play=true pool_interval=1 pool_size=5 rounds=25");
  std::map<int64_t, StoredArrays> past;
  for (int update = 0; update < 65; ++update) {
    session.run.roster.serialize_weights(Archive::saving_to(past[session.trainer.env_steps()]));
    session.train(1);
  }
  const TemporaryFolder folder("harl-test-");
  session.trainer.save(folder.path() / "run");
  const std::vector<int64_t> steps = snapshot_steps(folder.path() / "run");
  REQUIRE(steps.size() == 5);
  CHECK(steps.front() == 0);
  CHECK(steps.back() == 64 * 120);
  for (size_t index = 0; index < steps.size(); ++index) {
    CHECK(WeightsAddress{folder.path() / "run", false, steps[index]}.read() ==
          past.at(steps[index]));
    if (index > 0) CHECK(steps[index] - steps[index - 1] <= steps.back() / 2);
  }
}

TEST_CASE(
    "a run with a pool resumes exactly in mid-episode, and is the same on any number of threads") {
  const std::string pool =
      "self_play=true pool_interval=1 pool_size=1 pool_sampling=prioritized "
      "use_recurrent_policy=true use_previous_action=true ";
  for (const std::string& flags : {kHands + pool + "rounds=13", kSmall + pool + "env=connect_four",
                                   kSmall + pool + "scenario=simple_tag_v4 max_cycles=13"}) {
    CAPTURE(flags);
    check_exact_resume(flags);
    Session one(flags);
    Session three(flags + " | torch_threads=3");
    one.train(4);
    three.train(4);
    CHECK(one.weights_hash() == three.weights_hash());
  }
}

TEST_CASE("ratings are those that the win rates came from") {
  const std::vector<double> truth = {-300, 0, 100, 200};
  std::vector<std::vector<double>> win_rates;
  for (const double own : truth) {
    std::ranges::transform(truth, std::back_inserter(win_rates.emplace_back()),
                           [&](double other) { return expected_score(own - other); });
  }
  CHECK(largest_difference(fit_ratings(win_rates, 1e9), truth) < 1e-3);
  // 10 wins and the added draw are odds of 21 to 1.
  CHECK(fit_ratings({{0, 1}, {0, 0}}, 10)[0] == doctest::Approx(200 * std::log10(21)));
  CHECK(fit_ratings({{0, 0}, {0, 0}}, 10) == std::vector<double>{0, 0});
}

/// The columns that the search chooses after some moves.
std::set<int> searched_after(const std::vector<int>& moves) {
  ConnectFourBoard board;
  for (const int column : moves) board = board.after(column);
  std::vector<float> seen(size_t{2} * ConnectFourBoard::kCells);
  board.write(seen);
  const ScriptFunction search =
      Registry<Script>::find("connect_four_search")
          .make({"a", Space::box(2 * ConnectFourBoard::kCells, 0, 1), Space::discrete(7)});
  RandomStream random(1);
  std::set<int> chosen;
  for (int trial = 0; trial < 100; ++trial) {
    std::array<float, 1> action{};
    search({seen, {}, {}, 0, random}, action);
    chosen.insert(static_cast<int>(action[0]));
  }
  return chosen;
}

TEST_CASE("the search of connect four sees four moves ahead, and draws lots among equals") {
  CHECK(searched_after({}).size() == 7);
  CHECK(searched_after({0, 1, 0, 1, 0, 1}) == std::set{0});  // It wins before it blocks.
  CHECK(searched_after({0, 1, 0, 1, 0}) == std::set{0});
  CHECK(searched_after({2, 2, 3, 3}) == std::set{1, 4});  // Three with both ends open win.
  CHECK(searched_after({2, 2, 3}) == std::set{1, 4});     // So it must prevent them.
}

}  // namespace
}  // namespace harl::testing
