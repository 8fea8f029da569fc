#include "runners/export/saved_actor.hpp"

#include "harl/algorithms/algorithm.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {

std::vector<SavedActor> saved_actors(const Roster& roster) {
  for (const TeamSetup& team : roster.teams()) {
    if (!team.algorithm->policy) continue;
    throw ConfigError(
        text("{} chooses a team's actions by code of its own, which cannot be exported",
             team.algorithm->name));
  }
  std::vector<SavedActor> actors;
  for (int index = 0; index < roster.task().agent_count(); ++index) {
    if (roster.policy(index) == nullptr) continue;
    const AgentSpec& agent = roster.task().agents[index];
    Network& network = roster.policy(index)->network();
    if (const std::string& custom = network.architecture().custom_base; !custom.empty()) {
      throw ConfigError(
          text("{} has the custom network {}, and only the standard one can be exported; its "
               "weights are in the run's models/actor_agent{}.safetensors",
               agent.name, in_quotes(custom), index));
    }
    actors.push_back(
        {index, &agent, roster.team_of(index).setup_of(index).config, &network.architecture()});
    network.serialize(Archive::saving_to(actors.back().weights));
  }
  return actors;
}

}  // namespace harl
