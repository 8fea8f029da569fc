#include "runners/setup/weights.hpp"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "runners/logging/console.hpp"
#include "runners/setup/learning_options.hpp"
#include "runners/storage/model_folder.hpp"
#include "runners/storage/past_weights.hpp"

namespace harl {
namespace {

std::string file_of(const std::string& name) { return name.substr(0, name.find('.')); }

std::set<std::string> files_of(const StoredArrays& weights) {
  std::set<std::string> files;
  for (const auto& [name, array] : weights) files.insert(file_of(name));
  return files;
}

/// Restoring ignores what it does not ask for, so what was taken is compared with what was given.
void require_all_taken(const StoredArrays& given, const StoredArrays& taken) {
  const std::set<std::string> files = files_of(taken);
  for (const auto& [name, array] : given) {
    if (!files.contains(file_of(name))) continue;
    const auto found = taken.find(name);
    if (found == taken.end()) throw ConfigError(text("this config has no place for {}", name));
    if (found->second != array) {
      throw ConfigError(text("{} differs between agents that share weights in this config", name));
    }
  }
}

std::string actor_file(int agent) { return text("actor_agent{}", agent); }

std::vector<AgentSetup> frozen_agents(const Roster& roster, bool copies_suffice) {
  std::vector<AgentSetup> agents;
  for (const TeamSetup& team : roster.teams()) {
    std::ranges::copy_if(team.exceptions, std::back_inserter(agents), [&](const AgentSetup& agent) {
      return agent.frozen && !(copies_suffice && agent.frozen->has_copy);
    });
  }
  return agents;
}

/// Gives an agent that has no file that of one whose network it shares, as when a team has grown.
void add_files_of_sharers(const Roster& roster, StoredArrays& weights) {
  const std::set<std::string> present = files_of(weights);
  for (int team = 0; team < std::ssize(roster.teams()); ++team) {
    for (const ActorGroup& group : roster.groups(team)) {
      const std::string source = actor_file(group.agents.front());
      StoredArrays copies;
      for (const int agent : group.agents) {
        if (present.contains(actor_file(agent))) continue;
        for (const auto& [name, array] : weights) {
          if (file_of(name) == source)
            copies[actor_file(agent) + name.substr(source.size())] = array;
        }
      }
      weights.merge(copies);
    }
  }
}

void warn_if_unfinished(const FrozenSource& source, const AgentSpec& agent) {
  if (source.step || holds_harl_models(find_models(source.run))) return;
  const std::filesystem::path file = source.run / "summary.json";
  const Json summary = std::filesystem::exists(file) ? read_json(file) : Json();
  const Json status = summary.is_object() ? summary.value("status", Json()) : Json();
  if (status == "finished") return;
  log_warning(text("{} is frozen at {}, which {}", agent.name, in_quotes(source.run.string()),
                   status == "failed" ? "has failed" : "has not finished"));
}

void load_frozen(const FrozenSource& source, const AgentSpec& agent, Network& network) {
  const StoredArrays given = WeightsAddress{source.run, source.best, source.step}.read();
  const std::string file = actor_file(source.agent);
  if (!files_of(given).contains(file)) {
    throw ConfigError(text("it has no {}; that agent was scripted, or not in its task", file));
  }
  try {
    network.serialize(Archive::restoring_from(given).scope(file));
    StoredArrays taken;
    network.serialize(Archive::saving_to(taken).scope(file));
    require_all_taken(given, taken);
  } catch (const ConfigError& error) {
    throw ConfigError(text("its policy is not one that observes {} and acts in {} ({})",
                           agent.observation.describe(), agent.action.describe(), error.what()));
  }
  warn_if_unfinished(source, agent);
}

}  // namespace

void load_frozen_weights(Roster& roster, bool copies_suffice) {
  for (const AgentSetup& setup : frozen_agents(roster, copies_suffice)) {
    try {
      load_frozen(*setup.frozen, roster.task().agents[setup.agent],
                  roster.policy(setup.agent)->network());
    } catch (const ConfigError& error) {
      throw ConfigError(text("cannot freeze {} at {}: {}", roster.task().agents[setup.agent].name,
                             in_quotes(setup.frozen->run.string()), error.what()));
    }
  }
}

void serialize_weights(const Archive& archive, Roster& roster, std::span<Team> teams) {
  roster.serialize_weights(archive);
  for (Team& team : teams) team.serialize_weights(archive);
}

void load_weights(const std::filesystem::path& folder, Roster& roster, std::span<Team> teams) {
  load_weights(read_models(folder), folder, roster, teams);
}

void load_weights(StoredArrays given, const std::filesystem::path& folder, Roster& roster,
                  std::span<Team> teams) {
  add_files_of_sharers(roster, given);
  load_frozen_weights(roster, teams.empty());
  for (const AgentSetup& setup : frozen_agents(roster, teams.empty())) {
    const std::string file = actor_file(setup.agent);
    std::erase_if(given, [&](const auto& array) { return file_of(array.first) == file; });
    roster.policy(setup.agent)->network().serialize(Archive::saving_to(given).scope(file));
  }
  const auto serialize = [&](const Archive& archive) { serialize_weights(archive, roster, teams); };

  // HARL saves an empty normaliser when it trains on a GPU, and a scripted agent has no weights.
  StoredArrays fresh;
  if (!teams.empty()) serialize(Archive::saving_to(fresh));
  const std::set<std::string> present = files_of(given);
  for (const std::string& file : files_of(fresh)) {
    if (present.contains(file)) continue;
    log_warning(text("{} has no {}, which starts afresh", in_quotes(folder.string()), file));
  }
  if (std::ranges::includes(present, files_of(fresh))) {
    forget_options_of_first_weights(roster.teams());
  }
  for (const auto& [name, array] : fresh) {
    if (!present.contains(file_of(name))) given[name] = array;
  }

  try {
    serialize(Archive::restoring_from(given));
    StoredArrays taken;
    serialize(Archive::saving_to(taken));
    require_all_taken(given, taken);
  } catch (const ConfigError& error) {
    throw ConfigError(
        text("the weights in {} do not fit: {}; check that no network's file is missing, and "
             "that the task and network options are those that they were trained with",
             in_quotes(folder.string()), error.what()));
  }
}

}  // namespace harl
