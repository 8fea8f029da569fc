#include "runners/setup/agent_settings.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "runners/setup/frozen_agents.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/setup/team_settings.hpp"

namespace harl {
namespace {

OptionGroup options("", Applies::kToTheRun);
const Option<Json> kAgentOptions(
    options, "agent_options", {"{}"},
    R"(Single agents' own `algo` and actor options, as {"agent_1": {"algo": "hatrpo", )"
    R"("hidden_sizes": [64]}}. The order of updates and the critic stay the team's.)");
const Option<Json> kFrozen(
    options, "frozen", {"{}"},
    R"(Agents or teams that play a saved policy and do not learn, as {"prey": "RUN@STEP"} or )"
    R"({"agent_1": {"run": "RUN", "agent": "agent_0", "best": true}}.)");

/// What one source of settings says of one agent.
struct Entry {
  int agent;
  /// As "frozen.agent_*".
  std::string key;
  std::string origin;
  Json value;
};

/// The entries of every setting of the option, in order. A later setting does not take the place of
/// an earlier one, or overriding one agent of a saved run would change how the others load.
std::vector<Entry> entries_of(const Option<Json>& option, const Settings& settings,
                              const TaskSpec& task, const std::vector<TeamSetup>& teams) {
  std::vector<Entry> entries;
  for (const Setting& setting : settings) {
    if (!setting.names(option)) continue;
    const Json all = option.accept(*setting.value);
    if (!all.is_null() && !all.is_object()) {
      throw ConfigError(text("{} is {}; it must be an object. {}", option.name(),
                             in_quotes(json_text(all)), option.help()));
    }
    for (const auto& [name, value] : all.items()) {
      for (const int agent : select_agents(name, task, teams, option.name())) {
        entries.push_back({agent, text("{}.{}", option.name(), name), setting.origin, value});
      }
    }
  }
  return entries;
}

TeamSetup& team_of(int agent, std::vector<TeamSetup>& teams) {
  return *std::ranges::find_if(
      teams, [&](const TeamSetup& team) { return std::ranges::binary_search(team.agents, agent); });
}

Settings settings_of(const Entry& entry) {
  const std::string origin = text("{}, {}", entry.origin, entry.key);
  if (!entry.value.is_object()) {
    throw ConfigError(text("{} must be an object. {}", origin, kAgentOptions.help()));
  }
  Settings settings = settings_from_json(entry.value, origin);
  for (Setting& setting : settings) {
    setting.key_is_whole_path = false;
    refuse_run_option(setting, "an agent");
  }
  return settings;
}

bool same_settings(const Settings& a, const Settings& b) {
  return std::ranges::equal(a, b, [](const Setting& one, const Setting& other) {
    return one.key == other.key && *one.value == *other.value;
  });
}

}  // namespace

void AgentSettings::apply(const Config& run, const Settings& given, const TaskSpec& task,
                          std::vector<TeamSetup>& teams, Resolve resolve) {
  // Their values are taken from the settings, but they count as read.
  run[kAgentOptions];
  run[kFrozen];
  for (const Entry& entry : entries_of(kAgentOptions, given, task, teams)) {
    std::ranges::copy(settings_of(entry), std::back_inserter(of_agent_[entry.agent]));
  }

  std::map<int, Entry> frozen;
  for (const Entry& entry : entries_of(kFrozen, given, task, teams)) {
    if (frozen.contains(entry.agent) && frozen[entry.agent].origin == entry.origin) {
      throw ConfigError(text("frozen gives {} two policies", task.agents[entry.agent].name));
    }
    frozen[entry.agent] = entry;
  }
  for (const auto& [agent, entry] : frozen) {
    if (entry.value.is_null()) continue;
    team_of(agent, teams).exceptions.push_back(frozen_agent(entry.value, entry.key, agent, task));
    of_agent_.erase(agent);  // So that a run with agent_options can play with another's agents.
  }

  for (const auto& [agent, own] : of_agent_) {
    const Settings& settings = own;
    TeamSetup& team = team_of(agent, teams);
    // Agents with the same settings have one config, as only the first of those that share reads
    // it.
    const auto twin = std::ranges::find_if(team.exceptions, [&](const AgentSetup& other) {
      return !other.frozen && same_settings(of_agent_.at(other.agent), settings);
    });
    const Config config = twin == team.exceptions.end() ? resolve(team, settings) : twin->config;
    team.exceptions.push_back({agent, &Registry<Algorithm>::find(config[run::kAlgo]), config});
  }
}

void AgentSettings::write_resolved(Json& document, const TaskSpec& task,
                                   const std::vector<TeamSetup>& teams) {
  document.erase(kAgentOptions.name());
  document.erase(kFrozen.name());
  for (const TeamSetup& team : teams) {
    for (const int agent : team.agents) {
      const AgentSetup setup = team.setup_of(agent);
      const std::string& name = task.agents[agent].name;
      if (setup.frozen) {
        document[kFrozen.name()][name] = resolved_frozen_agent(setup);
      } else if (const Json own = own_options(setup.config, team.config); !own.empty()) {
        document[kAgentOptions.name()][name] = own;
      }
    }
  }
}

void AgentSettings::for_each_unused(const TeamSetup& team, size_t first,
                                    FunctionRef<void(const Setting&, bool)> visit) const {
  for (const auto& [agent, settings] : of_agent_) {
    if (!std::ranges::binary_search(team.agents, agent)) continue;
    const Config config = team.setup_of(agent).config;
    for (size_t index = 0; index < settings.size(); ++index) {
      if (config.used_setting(first + index)) continue;
      visit(settings[index], config.setting_is_default(first + index));
    }
  }
}

bool used_setting(const TeamSetup& team, size_t index) {
  return team.config.used_setting(index) ||
         std::ranges::any_of(team.exceptions, [&](const AgentSetup& agent) {
           return !agent.frozen && agent.config.used_setting(index);
         });
}

}  // namespace harl
