#include "runners/setup/frozen_agents.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/config/versions.hpp"
#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/models/network_kind.hpp"
#include "runners/storage/past_weights.hpp"
#include "runners/storage/run_folder.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

OptionGroups network_options() {
  OptionGroups groups = OptionGroup::all(Applies::kToEveryTeam);
  std::erase_if(groups,
                [](const OptionGroup* group) { return group->section() != "algo_args.model"; });
  for (const NetworkKind& kind : Registry<NetworkKind>::entries()) {
    std::ranges::copy(kind.options, std::back_inserter(groups));
  }
  return groups;
}

Json member(const Json& object, const std::string& key) {
  return object.is_object() ? object.value(key, Json()) : Json();
}

/// The parts of a saved config that hold an agent's `algo_args`, the most general first.
std::vector<Json> layers_for(const Json& config, const AgentSpec& agent) {
  if (Json frozen = member(member(config, "frozen"), agent.name); !frozen.is_null())
    return {frozen};
  const Json teams = member(config, "teams");
  Json team = member(teams, agent.team);
  for (const Json& other : teams) {
    const Json listed = member(other, "agents");
    if (std::ranges::count(listed, Json(agent.name)) > 0) team = other;
  }
  return {config, team, member(member(config, "agent_options"), agent.name)};
}

int source_agent(const Json& named, int agent, const TaskSpec& task) {
  if (named.is_null()) return agent;
  if (named.is_string()) return require_name(named.get<std::string>(), task.agent_names(), "agent");
  if (named.is_number_integer() && named >= 0 && named < task.agent_count())
    return named.get<int>();
  throw ConfigError(text("agent is {}; it must be a name, or an index below {}",
                         in_quotes(json_text(named)), task.agent_count()));
}

AgentSetup read_entry(const Json& given, int agent, const TaskSpec& task) {
  const Json entry = given.is_object() ? given : Json{{"run", given}};
  const std::vector<std::string> keys = {"run", "agent", "best", "step", "algo_args"};
  for (const auto& [name, value] : entry.items()) {
    if (std::ranges::find(keys, name) != keys.end()) continue;
    throw ConfigError(text("unknown key {}; choose from run, agent, best, step", in_quotes(name)));
  }
  if (!member(entry, "run").is_string()) throw ConfigError("it must give a run folder's path");
  if (!entry.value("best", Json(false)).is_boolean())
    throw ConfigError("best must be true or false");
  const bool has_copy = entry.contains("algo_args");
  const std::string typed = entry["run"];
  WeightsAddress address = has_copy ? WeightsAddress{typed} : WeightsAddress::parse(typed);
  if (entry.contains("step")) {
    address.step = to_step(entry["step"]);
    if (!address.step) throw ConfigError("step must be a whole number of steps");
  }
  const FrozenSource source{.run = fs::absolute(expand_home(address.run)),
                            .agent = source_agent(member(entry, "agent"), agent, task),
                            .best = address.best || entry.value("best", false),
                            .has_copy = has_copy,
                            .step = address.step};
  const Json config = source.has_copy ? Json() : read_json(config_of_run(source.run));
  // A saved config has every option of its day. One that lacks an option is HARL's, or older.
  Settings settings = {version_1_rules("a frozen agent")};
  for (const Json& layer :
       source.has_copy ? std::vector{entry} : layers_for(config, task.agents[source.agent])) {
    const Settings own = settings_from_json({{"algo_args", member(layer, "algo_args")}},
                                            "the options of " + in_quotes(source.run.string()));
    for (const Setting& setting : own) {
      std::erase_if(settings, [&](const Setting& earlier) { return earlier.key == setting.key; });
    }
    settings.insert(settings.end(), own.begin(), own.end());
  }
  try {
    return {agent, nullptr, Config::of_some(network_options(), settings), source};
  } catch (const ConfigError& error) {
    const Json plugins = member(config, "plugin");
    if (plugins.is_null()) throw;
    throw ConfigError(
        text("{}. That run had the plugins {}; pass the one with its network as --plugin",
             error.what(), plugins.dump(-1, ' ', true, Json::error_handler_t::replace)));
  }
}

}  // namespace

AgentSetup frozen_agent(const Json& entry, const std::string& key, int agent,
                        const TaskSpec& task) {
  try {
    return read_entry(entry, agent, task);
  } catch (const ConfigError& error) {
    throw ConfigError(text("{}: {}", key, error.what()));
  }
}

Json resolved_frozen_agent(const AgentSetup& setup) {
  const FrozenSource& source = setup.frozen.value();
  Json entry = {{"run", source.run.string()}, {"agent", source.agent}, {"best", source.best}};
  if (source.step) entry["step"] = *source.step;
  entry["algo_args"] = setup.config.to_json()["algo_args"];
  return entry;
}

}  // namespace harl
