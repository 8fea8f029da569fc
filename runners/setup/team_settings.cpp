#include "runners/setup/team_settings.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/agents/team_setup.hpp"
#include "runners/setup/run_options.hpp"

namespace harl {
namespace {

/// There is a limit because each team is looked for among all the others.
constexpr size_t kMostTeams = 2'000;

/// Flags are read with '-' as '_', so names compare that way too.
bool same_name(std::string a, std::string b) {
  std::ranges::replace(a, '-', '_');
  std::ranges::replace(b, '-', '_');
  return equal_ignoring_case(a, b);
}

TeamSettings& team_named(std::vector<TeamSettings>& teams, const std::string& name) {
  const TeamSettings* found = find_team(teams, name);
  if (found == nullptr && teams.size() == kMostTeams) {
    throw ConfigError(text("teams is over the limit of {} teams", kMostTeams));
  }
  return found ? teams[found - teams.data()] : teams.emplace_back(name);
}

/// `setting.key` is what follows "teams.NAME.".
void add_to_team(TeamSettings& team, Setting setting) {
  setting.origin = text("{}, team {}", setting.origin, in_quotes(team.name));
  setting.key_is_whole_path = false;
  if (equal_ignoring_case(setting.key, "agents")) {
    team.agents = setting;
  } else {
    refuse_run_option(setting, "a team");
    team.options.push_back(setting);
  }
}

void add_teams_object(std::vector<TeamSettings>& teams, const Setting& setting) {
  const Json all = run::kTeams.accept(*setting.value);
  const auto is_object = [](const Json& value) { return value.is_object(); };
  if (!all.is_null() && !(all.is_object() && std::ranges::all_of(all, is_object))) {
    throw ConfigError(
        text("{}: teams must be an object of objects. {}", setting.origin, run::kTeams.help()));
  }
  for (const auto& [name, members] : all.items()) {
    TeamSettings& team = team_named(teams, name);
    for (Setting own : settings_from_json(members, setting.origin)) {
      own.from_command_line = setting.from_command_line;
      add_to_team(team, std::move(own));
    }
  }
}

/// A list, or as typed: "agent_0,agent_1" or a JSON list.
Json agent_names(const Setting& setting) {
  if (!setting.value->is_string()) return *setting.value;
  const auto words = setting.value->get<std::string>();
  if (words.find('"') != std::string::npos) return parse_json(words, setting.origin);
  const bool bracketed = words.starts_with('[') && words.ends_with(']');
  Json names = Json::array();
  for (const std::string& word :
       split(bracketed ? words.substr(1, words.size() - 2) : words, ',')) {
    names.push_back(trimmed(word));
  }
  return names;
}

}  // namespace

void refuse_run_option(const Setting& setting, std::string_view part) {
  OptionGroups groups = OptionGroup::all(Applies::kToTheRun);
  for (const OptionGroup* group : OptionGroup::all()) {
    if (group->section() == "env_args") groups.push_back(group);
  }
  for (const OptionGroup* group : groups) {
    for (const OptionBase* option : group->options()) {
      if (option == &run::kAlgo || !setting.names(*option)) continue;
      throw ConfigError(
          text("{}: {} belongs to the whole run, not to {}", setting.origin, option->path(), part));
    }
  }
}

Json own_options(const Config& own, const Config& common) {
  const Json ours = own.to_json();
  const Json theirs = common.to_json();
  Json changed = Json::object();
  if (ours["main_args"]["algo"] != theirs["main_args"]["algo"])
    changed["algo"] = ours["main_args"]["algo"];
  for (const auto& [section, values] : ours["algo_args"].items()) {
    const Json others = theirs["algo_args"].value(section, Json::object());
    for (const auto& [name, value] : values.items()) {
      if (!others.contains(name) || others[name] != value)
        changed["algo_args"][section][name] = value;
    }
  }
  return changed;
}

const TeamSettings* find_team(const std::vector<TeamSettings>& teams, const std::string& name) {
  const auto found = std::ranges::find_if(
      teams, [&](const TeamSettings& team) { return same_name(team.name, name); });
  return found == teams.end() ? nullptr : &*found;
}

Settings take_team_settings(const Settings& settings, std::vector<TeamSettings>& teams) {
  Settings others;
  for (const Setting& setting : settings) {
    const std::vector<std::string> parts = split(setting.key, '.');
    if (!equal_ignoring_case(parts[0], run::kTeams.name())) {
      others.push_back(setting);
    } else if (parts.size() == 1) {
      add_teams_object(teams, setting);
    } else if (parts.size() == 2) {
      throw ConfigError(text("{}: {} must name a key too, as teams.red.lr", setting.origin,
                             in_quotes(setting.key)));
    } else {
      Setting own = setting;
      own.key = join(std::span(parts).subspan(2), ".");
      add_to_team(team_named(teams, parts[1]), std::move(own));
    }
  }
  return others;
}

std::vector<TeamMembers> assign_teams(const TaskSpec& task,
                                      const std::vector<TeamSettings>& teams) {
  std::vector<std::string> listed(task.agents.size());
  for (const TeamSettings& team : teams) {
    if (!team.agents) continue;
    const std::string key = text("teams.{}.agents", team.name);
    for (const int agent : select_agents(agent_names(*team.agents), task, {}, key)) {
      if (!listed[agent].empty()) {
        throw ConfigError(text("{}: {} is already in the team {}", key, task.agents[agent].name,
                               in_quotes(listed[agent])));
      }
      listed[agent] = team.name;
    }
  }

  std::vector<TeamMembers> assigned;
  std::vector<std::string> names;
  const auto place_of = [&](const std::string& name) {
    return std::ranges::find_if(names, [&](const auto& other) { return same_name(name, other); }) -
           names.begin();
  };
  for (int agent = 0; agent < task.agent_count(); ++agent) {
    const std::string& name = listed[agent].empty() ? task.agents[agent].team : listed[agent];
    if (place_of(name) == std::ssize(names)) names.push_back(assigned.emplace_back(name).name);
    assigned[place_of(name)].agents.push_back(agent);
  }
  for (const TeamSettings& team : teams) {
    if (place_of(team.name) < std::ssize(names)) continue;
    throw ConfigError(text("teams: {} has no agents; list its `agents`, or choose from {}",
                           in_quotes(team.name), join(names)));
  }
  return assigned;
}

}  // namespace harl
