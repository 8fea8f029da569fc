#include "runners/weights.hpp"

#include <algorithm>
#include <set>

#include "harl/core/errors.hpp"
#include "runners/logging/console.hpp"
#include "runners/storage/model_folder.hpp"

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

void load_frozen(const FrozenSource& source, Network& network) {
  const std::filesystem::path models = find_models(source.run);
  const StoredArrays given = read_models(source.best ? models / "best" : models);
  const std::string file = actor_file(source.agent);
  network.serialize(Archive::restoring_from(given).scope(file));
  StoredArrays taken;
  network.serialize(Archive::saving_to(taken).scope(file));
  require_all_taken(given, taken);
}

}  // namespace

void load_frozen_weights(Roster& roster, bool copies_suffice) {
  for (const AgentSetup& setup : frozen_agents(roster, copies_suffice)) {
    try {
      load_frozen(*setup.frozen, roster.policy(setup.agent)->network());
    } catch (const ConfigError& error) {
      throw ConfigError(text("cannot freeze {} at {}: {}", roster.task().agents[setup.agent].name,
                             in_quotes(setup.frozen->run.string()), error.what()));
    }
  }
}

void load_weights(const std::filesystem::path& folder, Roster& roster, Learner* learner) {
  StoredArrays given = read_models(folder);
  load_frozen_weights(roster, learner == nullptr);
  for (const AgentSetup& setup : frozen_agents(roster, learner == nullptr)) {
    const std::string file = actor_file(setup.agent);
    std::erase_if(given, [&](const auto& array) { return file_of(array.first) == file; });
    roster.policy(setup.agent)->network().serialize(Archive::saving_to(given).scope(file));
  }
  const auto serialize = [&](const Archive& archive) {
    roster.serialize_weights(archive);
    if (learner) learner->serialize_weights(archive);
  };

  // HARL saves an empty normaliser when it trains on a GPU, and a scripted agent has no weights.
  StoredArrays fresh;
  if (learner) serialize(Archive::saving_to(fresh));
  const std::set<std::string> present = files_of(given);
  for (const std::string& file : files_of(fresh)) {
    if (present.contains(file)) continue;
    log_warning(text("{} has no {}, which starts afresh", in_quotes(folder.string()), file));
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
        text("the weights in {} do not fit: {}", in_quotes(folder.string()), error.what()));
  }
}

}  // namespace harl
