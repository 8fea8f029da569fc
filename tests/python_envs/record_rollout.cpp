// record_rollout FAMILY ENV_ARGS ENVS STEPS
//
// Plays random legal actions through a VectorEnv, on two threads, and prints as JSON all that
// reaches the rollout buffer, as [step][environment][width], and a frame of a new episode.
#include <iostream>

#include <nlohmann/json.hpp>

#include "envs/conformance_player.hpp"
#include "envs/frame.hpp"
#include "envs/vector_env.hpp"
#include "harl/core/system/thread_pool.hpp"

namespace harl {
namespace {

template <class T>
Json rows(const StepArray<T>& array) {
  Json all = Json::array();
  for (int t = 0; t < array.steps(); ++t) {
    for (int env = 0; env < array.envs(); ++env) all[t][env] = array.row(t, env);
  }
  return all;
}

Json rows(const Observations& observations) {
  return {{"values", rows(observations.values)}, {"pixels", rows(observations.pixels)}};
}

void play(VectorEnv& envs, Trajectories& out, Range range) {
  envs.reset(out, range);
  for (int t = 0; t < out.steps; ++t) {
    for (int env = range.begin; env < range.end; ++env) {
      RandomStream random(1, Purpose::kActions, env, t);
      for (int index = 0; index < envs.spec().agent_count(); ++index) {
        AgentTrajectories& agent = out.agents[index];
        conformance::draw_action(envs.spec().agents[index].action,
                                 agent.available_actions.row(t, env), random,
                                 agent.actions.row(t, env));
      }
    }
    envs.step(out, t, range);
  }
}

Json record(const EnvironmentFactory& make, int count, int steps) {
  VectorEnv envs(make, count, 1, Purpose::kEpisodes);
  Trajectories out(envs.spec(), steps, count);
  ThreadPool(2).run(2, [&](int half) { play(envs, out, even_part(count, 2, half)); });

  Json result = {{"statistics", envs.spec().statistics}};
  for (const AgentTrajectories& agent : out.agents) {
    result["agents"].push_back({{"obs", rows(agent.obs)},
                                {"final_obs", rows(agent.final_obs)},
                                {"available_actions", rows(agent.available_actions)},
                                {"actions", rows(agent.actions)},
                                {"rewards", rows(agent.rewards)},
                                {"masks", rows(agent.masks)},
                                {"active_masks", rows(agent.active_masks)},
                                {"bad_masks", rows(agent.bad_masks)}});
  }
  for (const Observations& view : out.states) result["states"].push_back(rows(view));
  for (const Observations& view : out.final_states) result["final_states"].push_back(rows(view));
  for (int env = 0; env < count; ++env) {
    result["episodes"][env] = Json::array();
    for (const Episode& episode : envs.finished_episodes(env)) {
      result["episodes"][env].push_back(episode.statistics);
    }
    for (int episode = 0; episode <= steps; ++episode) {
      result["seeds"][env][episode] =
          RandomStream(1, Purpose::kEpisodes, env, episode).bits() >> 33U;
    }
  }

  const std::unique_ptr<Environment> shown = make();
  RandomStream random(1, Purpose::kEpisodes);
  shown->reset(random);
  Frame frame;
  shown->draw(frame);
  if (frame.picture) {
    result["frame"] = {{"shape", {frame.picture->height, frame.picture->width, 3}},
                       {"pixels", frame.picture->pixels}};
  }
  return result;
}

}  // namespace
}  // namespace harl

int main(int argc, char** argv) {
  using namespace harl;
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const EnvironmentFamily& family = Registry<EnvironmentFamily>::find(words.at(0));
    const Config config(environment_options(family),
                        settings_from_json({{"env_args", Json::parse(words.at(1))}}, "ENV_ARGS"));
    std::cout << record(make_factory(family, config), std::stoi(words.at(2)),
                        std::stoi(words.at(3)));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
