#include "runners/stepwise.hpp"

#include <thread>

#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/dropout.h>
#include <torch/nn/modules/linear.h>

#include "harl/core/system/temporary_folder.hpp"
#include "harl/extend.hpp"
#include "tests/support/checks.hpp"

namespace harl {
namespace {

const Registration<NetworkKind> network({.name = "dropping", .make = [](const NetworkSetup& setup) {
                                           return torch::nn::Sequential(
                                               torch::nn::Linear(setup.input.width(), 8),
                                               torch::nn::Dropout(0.3));
                                         }});

/// Four updates of spread, whose episodes end inside rollouts.
Json small(const Json& more = Json::object()) {
  Json options = {{"num_env_steps", 120}, {"episode_length", 10}, {"n_rollout_threads", 3},
                  {"max_cycles", 7},      {"hidden_sizes", {8}},  {"eval_episodes", 2}};
  options.update(more);
  return options;
}

std::string train_to_the_end(Trainer& trainer) {
  while (!trainer.finished()) {
    trainer.collect();
    trainer.update();
  }
  return trainer.weights_sha256();
}

const Json kCustom = {{"actor_network", "dropping"}, {"critic_network", "dropping"}};

TEST_CASE("two trainers stepped in turn each end with the weights of a lone run") {
  const TemporaryFolder folder("harl-stepwise-");
  for (Json options : {Json{{"use_recurrent_policy", true}}, kCustom}) {
    std::vector<Trainer> trainers;
    std::vector<std::string> alone;
    for (const int seed : {1, 2}) {
      options["seed"] = seed;
      const auto run_dir = folder.path() / text("{} {}", options.size(), seed);
      alone.push_back(train({.options = small(options), .run_dir = run_dir})["weights_sha256"]);
      trainers.emplace_back(TrainerRequest{.options = small(options)});
    }

    torch::manual_seed(9);
    const torch::Tensor expected = torch::rand({8});
    torch::manual_seed(9);
    for (int update = 0; update < 4; ++update) {
      const torch::NoGradGuard the_programs_own;
      for (Trainer& trainer : trainers) trainer.collect();
      CHECK(torch::rand({1}).equal(expected.narrow(0, 2 * update, 1)));
      for (Trainer& trainer : trainers) {
        const c10::InferenceMode also_the_programs;
        trainer.update();
      }
      CHECK(torch::rand({1}).equal(expected.narrow(0, 2 * update + 1, 1)));
      trainers[0].evaluate();
    }
    CHECK(alone[0] != alone[1]);
    CHECK(trainers[0].weights_sha256() == alone[0]);
    CHECK(trainers[1].weights_sha256() == alone[1]);
  }
}

TEST_CASE("so do two trainers on two threads") {
  std::array<std::string, 3> hashes;
  const auto run = [&](int index) {
    Trainer trainer({.options = small(kCustom)});
    hashes.at(index) = train_to_the_end(trainer);
  };
  run(0);
  {
    const std::jthread first(run, 1);
    const std::jthread second(run, 2);
  }
  CHECK(hashes[1] == hashes[0]);
  CHECK(hashes[2] == hashes[0]);
}

TEST_CASE("a saved trainer is a run folder that resumes exactly, stepwise or whole") {
  const TemporaryFolder folder("harl-stepwise-");
  const std::filesystem::path first = folder.path() / "first";
  const std::filesystem::path second = folder.path() / "second";
  std::string expected;
  {
    Trainer trainer({.options = small()});
    for (int update = 0; update < 2; ++update) {
      trainer.collect();
      CHECK(find_metric(trainer.update(), "actor/agent_2/kl"));
      trainer.save(first);
    }
    CHECK(find_metric(trainer.take_episode_metrics(), "episode_length") == 7);
    CHECK(trainer.take_episode_metrics().empty());
    CHECK(find_metric(trainer.evaluate(), "return") < 0);
    trainer.save(second);
    CHECK_FAILS(ConfigError, trainer.save(first), "it is not empty");
    expected = train_to_the_end(trainer);
  }
  CHECK(evaluate({.run_dir = second, .episodes = 3, .best = true})["episodes"] == 3);
  CHECK(resume({.run_dir = second})["weights_sha256"] == expected);
  Trainer resumed = Trainer::resume(first);
  CHECK(resumed.env_steps() == 60);
  CHECK(train_to_the_end(resumed) == expected);
  resumed.save(first);
  CHECK(read_json(first / "summary.json")["status"] == "finished");
}

TEST_CASE("the rollout can be read, and its rewards changed, before the update") {
  const auto hash_with = [](float bonus) {
    Trainer trainer({.options = small()});
    CollectedBatch& batch = trainer.collect();
    CHECK(batch.observations(0).sizes().equals({10, 3, 18}));
    batch.add_rewards(0, batch.actions(0).sum(2) * bonus);
    trainer.update();
    return trainer.weights_sha256();
  };
  CHECK(hash_with(0) != hash_with(1));
  CHECK_FAILS(NonFiniteError, hash_with(NAN), "the program made the reward of agent_0 nan");
}

TEST_CASE("a call out of turn is refused, and does no harm") {
  Trainer plain({.options = small()});
  Trainer trainer({.options = small()});
  CHECK_FAILS(ConfigError, trainer.update(), "update() must come after collect()");
  const CollectedBatch& batch = trainer.collect();
  CHECK_FAILS(ConfigError, trainer.collect(), "collect() must wait for update()");
  CHECK_FAILS(ConfigError, trainer.evaluate(), "evaluate() must wait for update()");
  CHECK_FAILS(ConfigError, trainer.save("unused"), "save() must wait for update()");
  trainer.update();
  CHECK_FAILS(ConfigError, batch.rewards(0), "only between collect() and update()");
  CHECK(train_to_the_end(trainer) == train_to_the_end(plain));
  CHECK_FAILS(ConfigError, trainer.collect(), "past num_env_steps");
  CHECK_FAILS(ConfigError, Trainer({.options = {{"use_eval", false}}}).evaluate(),
              "needs use_eval");
}

/// The return of the first episode of an evaluation, in a loop of the program's own.
double play(Policy& policy) {
  const std::unique_ptr<Environment> env = policy.make_environment();
  const std::vector<AgentSpec>& agents = policy.task().agents;
  RandomStream random(1, Purpose::kEvaluationEpisodes);
  env->reset(random);
  Policy::Memory memory;
  double total = 0;
  for (std::vector<uint8_t> cut(3); cut[0] == 0;) {
    std::map<std::string, AgentObservation> observations;
    for (int agent = 0; agent < 3; ++agent) {
      std::vector<float>& values = observations[agents[agent].name].values;
      values.resize(agents[agent].observation.value_count());
      env->observe(agent, {values, {}});
    }
    const auto chosen = policy.act(observations, memory);
    const std::vector<std::span<const float>> actions = {chosen.at("agent_0"), chosen.at("agent_1"),
                                                         chosen.at("agent_2")};
    std::vector<float> rewards(3);
    std::vector<uint8_t> ended(3);
    env->step(actions, {rewards, ended, cut}, random);
    for (const float reward : rewards) total += reward;
  }
  return total;
}

TEST_CASE("a loaded policy plays the episode that an evaluation does") {
  const TemporaryFolder folder("harl-stepwise-");
  train({.options = small({{"use_recurrent_policy", true},
                           {"use_previous_action", true},
                           {"use_obs_normalization", true},
                           {"gain", 2}}),
         .run_dir = folder.path()});
  Policy policy({.run_dir = folder.path()});
  const double expected = evaluate({.run_dir = folder.path(), .episodes = 1})["return_mean"];
  CHECK(play(policy) == doctest::Approx(expected).epsilon(1e-6));

  const AgentObservation seen{std::vector<float>(18)};
  const auto first_action = [&](const AgentObservation& own, bool sampled = false) {
    Policy::Memory memory;
    return policy.act({{"agent_1", own}}, memory, sampled).at("agent_1");
  };
  CHECK(first_action(seen) == first_action(seen));
  CHECK(first_action(seen, true) != first_action(seen, true));
  CHECK_FAILS(ConfigError, first_action({{1, 2}}), "agent_1 has 2 values; it must have 18");
  CHECK_FAILS(ConfigError, first_action({std::vector<float>(18, NAN)}), "is nan in element 0");
  Policy::Memory memory;
  CHECK_FAILS(ConfigError, policy.act({{"agent_7", seen}}, memory), "unknown agent 'agent_7'");
}

TEST_CASE("a loaded policy keeps to the available actions") {
  const TemporaryFolder folder("harl-stepwise-");
  Trainer({.options = {{"env", "smax"}, {"episode_length", 2}}}).save(folder.path());
  Policy policy({.run_dir = folder.path()});
  const AgentSpec& agent = policy.task().agents[0];
  AgentObservation seen{.values = std::vector<float>(agent.observation.value_count()),
                        .available_actions = std::vector<uint8_t>(agent.action.mask_width())};
  Policy::Memory memory;
  CHECK_FAILS(ConfigError, policy.act({{agent.name, seen}}, memory), "has no available action");
  seen.available_actions[3] = 1;
  CHECK(policy.act({{agent.name, seen}}, memory, true).at(agent.name) == std::vector{3.0F});
}

}  // namespace
}  // namespace harl
