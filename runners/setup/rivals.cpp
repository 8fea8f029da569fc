#include "runners/setup/rivals.hpp"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"

namespace harl {
namespace {

bool mixes_sides(const TaskSpec& task, const TeamSetup& team) {
  if (team.name != task.agents[team.agents.front()].team) return false;
  const auto is_in_team = [&](const Rivalry::Side& side) {
    return std::ranges::find_first_of(side.agents, team.agents) != side.agents.end();
  };
  if (std::ranges::count_if(task.rivalry->sides, is_in_team) < 2) return false;
  const Json options = team.config.to_json();
  return options.at("algo_args").at("algo").at("reward_mode") == "team";
}

/// Their names, with a pattern such as "red_*" wherever it stands for several and for no others.
Json short_names(const TaskSpec& task, const std::vector<int>& agents) {
  Json names = Json::array();
  std::set<int> unnamed(agents.begin(), agents.end());
  while (!unnamed.empty()) {
    const std::string& name = task.agents[unnamed.extract(unnamed.begin()).value()].name;
    const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    std::vector<int> matched;
    if (stem.find_first_of("*?[\\") == std::string::npos) {
      matched = select_agents(Json(stem + "*"), task, {}, "teams");
    }
    if (matched.size() < 2 || !std::ranges::includes(agents, matched)) {
      names.push_back(name);
      continue;
    }
    names.push_back(stem + "*");
    for (const int agent : matched) unnamed.erase(agent);
  }
  return names;
}

/// In single quotes for a shell. JSON has another spelling for any that it holds.
std::string as_argument(const Json& value) {
  return "'" + join(split(json_text(value), '\''), "\\u0027") + "'";
}

}  // namespace

std::optional<std::string> rivals_warning(const TaskSpec& task, std::span<const TeamSetup> teams) {
  const auto is_mixed = [&](const TeamSetup& team) { return mixes_sides(task, team); };
  if (!task.rivalry || std::ranges::none_of(teams, is_mixed)) return std::nullopt;
  Json parted = Json::object();
  for (const Rivalry::Side& side : task.rivalry->sides) {
    parted[side.name]["agents"] = short_names(task, side.agents);
  }
  return text(
      "{} looks competitive, since {}, but its agents learn as one team from one reward. To part "
      "them, add --teams {}",
      task.name, task.rivalry->evidence, as_argument(parted));
}

}  // namespace harl
