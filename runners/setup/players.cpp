#include "runners/setup/players.hpp"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/agents/scripts.hpp"
#include "harl/algorithms/algorithm.hpp"
#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/device/torch_scope.hpp"
#include "runners/setup/frozen_agents.hpp"
#include "runners/setup/pool_options.hpp"
#include "runners/setup/weights.hpp"
#include "runners/storage/past_weights.hpp"
#include "runners/storage/run_folder.hpp"
#include "runners/train/seeds_folder.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWholePool = "@pool";

/// By agent, the scripts that a run's config gives.
Json scripts_of(const fs::path& run, const Venue& venue) {
  const Json config = read_json(config_of_run(expand_home(run)));
  std::vector<Json> layers = {config};
  if (config.contains("teams"))
    layers.insert(layers.end(), config["teams"].begin(), config["teams"].end());
  Json scripts = Json::object();
  const Json::json_pointer place("/algo_args/algo/scripted");
  for (const Json& layer : layers) {
    if (!layer.contains(place)) continue;
    for (const auto& [name, script] : layer[place].items()) {
      for (const int agent : select_agents(name, venue.task, venue.teams, "scripted"))
        scripts[venue.task.agents[agent].name] = script;
    }
  }
  return scripts;
}

Json describe(const std::string& name, const std::string& source, const Venue& venue) {
  Json scripts =
      is_script(source) ? Json::object() : scripts_of(WeightsAddress::parse(source).run, venue);
  Json networks = Json::object();
  for (int agent = 0; agent < venue.task.agent_count(); ++agent) {
    const std::string& own = venue.task.agents[agent].name;
    if (is_script(source)) scripts[own] = source;
    if (!scripts.contains(own))
      networks[own] = resolved_frozen_agent(frozen_agent(source, own, agent, venue.task));
  }
  return {{"name", name}, {"scripted", scripts}, {"frozen", networks}};
}

void add_players(const std::string& entry, std::vector<std::string>& sources) {
  std::error_code unreadable;
  const bool is_folder = !is_script(entry) && fs::is_directory(expand_home(entry), unreadable);
  const size_t mark = is_folder ? entry.size() : std::min(entry.rfind('@'), entry.size());
  const fs::path folder = expand_home(entry.substr(0, mark));
  const std::string which = entry.substr(mark);
  if (!is_script(entry) && is_seeds_folder(folder)) {
    for (const int64_t seed : read_seeds(folder).seeds)
      add_players(folder_of_seed(folder, seed).string() + which, sources);
  } else if (equal_ignoring_case(which, kWholePool)) {
    config_of_run(folder);
    const std::vector<int64_t> steps = snapshot_steps(folder);
    if (steps.empty())
      throw ConfigError(
          text("{} has no snapshots, which self_play keeps", in_quotes(folder.string())));
    for (const int64_t step : steps) sources.push_back(text("{}@{}", folder.string(), step));
  } else if (is_script(entry) || fs::exists(folder, unreadable) ||
             fs::exists(expand_home(entry), unreadable)) {
    sources.push_back(entry);
  } else {
    throw ConfigError(text("{} is neither a run folder nor one of the scripts {}", in_quotes(entry),
                           join(Registry<Script>::names())));
  }
  if (sources.size() > run::kMostPlayers)
    throw ConfigError(text("there are over {} players, which is the limit", run::kMostPlayers));
}

fs::path whole_path(const std::string& source) {
  const fs::path path = fs::absolute(expand_home(source)).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

std::vector<std::string> short_names(const std::vector<std::string>& sources) {
  std::optional<fs::path> common;
  for (const std::string& source : sources) {
    if (is_script(source)) continue;
    const fs::path parent = whole_path(source).parent_path();
    fs::path shared = common.value_or(parent);
    while (std::ranges::mismatch(shared, parent).in1 != shared.end()) shared = shared.parent_path();
    common = shared;
  }
  std::vector<std::string> names;
  for (const std::string& source : sources) {
    const std::string stem =
        is_script(source) ? source : whole_path(source).lexically_relative(common.value()).string();
    std::string name = stem;
    for (int copy = 2; std::ranges::count(names, name) > 0; ++copy)
      name = text("{} ({})", stem, copy);
    names.push_back(name);
  }
  return names;
}

}  // namespace

bool is_script(const std::string& source) {
  return find_name(source, Registry<Script>::names()).has_value();
}

Player::Player(const std::string& name, const std::string& source, const Venue& venue)
    : description_(json_text(describe(name, source, venue))) {
  make_roster(venue);
  load_frozen_weights(*roster_);
}

Player::Player(const Archive& archive, const Venue& venue) {
  std::vector<uint8_t> bytes;
  archive.resizable_field("description", bytes);
  description_.assign(bytes.begin(), bytes.end());
  make_roster(venue);
  serialize_each_network(archive, *roster_);
}

void Player::save(const Archive& archive) const {
  archive.field("description", std::vector<uint8_t>(description_.begin(), description_.end()));
  serialize_each_network(archive, *roster_);
}

void Player::make_roster(const Venue& venue) {
  const Json description = parse_json(description_, "a player's description");
  name_ = description.at("name");
  const Config config = Config::of_some(
      OptionGroup::all(Applies::kToEveryTeam),
      {Setting::written("algo_args.algo.scripted", description.at("scripted"), "a player")});
  std::vector<TeamSetup> teams;
  for (const TeamSetup& model : venue.teams) {
    // Nobody learns, so any algorithm without a policy of its own will do.
    TeamSetup& team =
        teams.emplace_back(model.name, model.agents, &Registry<Algorithm>::find("happo"), config);
    for (const int agent : team.agents) {
      const std::string& own = venue.task.agents[agent].name;
      if (description.at("frozen").contains(own))
        team.exceptions.push_back(frozen_agent(description["frozen"][own], own, agent, venue.task));
    }
  }
  const TorchScope scope(venue.compute);
  roster_ = std::make_unique<Roster>(venue.task, teams, venue.compute, 0);
}

std::vector<std::string> list_players(const Json& given, std::string_view key) {
  if (!given.is_null() && !(given.is_array() && std::ranges::all_of(given, &Json::is_string))) {
    throw ConfigError(
        text(R"({} is {}; it must be a list of runs and scripts, as ["RUN", "random"])", key,
             in_quotes(json_text(given))));
  }
  std::vector<std::string> sources;
  try {
    for (const Json& entry : given)
      add_players(std::string(trimmed(entry.get_ref<const std::string&>())), sources);
  } catch (const ConfigError& error) {
    throw ConfigError(text("{}: {}", key, error.what()));
  }
  return sources;
}

std::vector<Player> load_players(const std::vector<std::string>& sources, std::string_view key,
                                 const Venue& venue) {
  const std::vector<std::string> names = short_names(sources);
  std::vector<Player> players;
  for (const std::string& source : sources) {
    try {
      players.emplace_back(names[players.size()], source, venue);
    } catch (const ConfigError& error) {
      throw ConfigError(
          text("{}: {} cannot play {}: {}", key, in_quotes(source), venue.task.name, error.what()));
    }
  }
  return players;
}

void serialize_players(const Archive& archive, std::vector<Player>& players, const Venue& venue) {
  int count = static_cast<int>(players.size());
  archive.bounded_field("count", count, 0, run::kMostPlayers);
  if (archive.restoring()) players.clear();
  for (int index = 0; index < count; ++index) {
    const Archive own = archive.scope(std::to_string(index));
    if (archive.restoring()) {
      players.emplace_back(own, venue);
    } else {
      players[index].save(own);
    }
  }
}

void serialize_each_network(const Archive& archive, const Roster& roster) {
  std::set<const StochasticPolicy*> done = {nullptr};
  for (int agent = 0; agent < roster.task().agent_count(); ++agent) {
    if (done.insert(roster.policy(agent)).second)
      roster.policy(agent)->network().serialize(archive.scope(text("actor_agent{}", agent)));
  }
}

void make_players_absolute(const Config& config, Json& document) {
  for (const auto* option :
       {&run::kOpponents, &run::kPartners, &run::kEvalOpponents, &run::kEvalPartners}) {
    if (config.untracked()[*option].empty()) continue;  // A plugin may have its name.
    for (Json& entry : document[Json::json_pointer("/" + join(split(option->path(), '.'), "/"))]) {
      if (!entry.is_string()) continue;
      const std::string source(trimmed(entry.get_ref<const std::string&>()));
      entry = is_script(source) ? source : whole_path(source).string();
    }
  }
}

}  // namespace harl
