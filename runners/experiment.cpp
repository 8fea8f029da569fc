#include "runners/experiment.hpp"

#include <algorithm>
#include <random>

#include <nlohmann/json.hpp>

#include "runners/run_options.hpp"
#include "runners/storage/model_folder.hpp"

namespace harl {
namespace {

const Algorithm& algorithm_of(const Config& config) {
  return Registry<Algorithm>::find(config[run::kAlgo]);
}

Config resolve(const Settings& settings) {
  const Config main = Config::of_some({&run::main_options, &run::top_options}, settings);
  const Algorithm& algorithm = algorithm_of(main);
  return {run_option_groups(&algorithm, &Registry<EnvironmentFamily>::find(main[run::kEnv])),
          settings, algorithm.defaults};
}

/// Weights that HARL trained expect unlike agents to be padded. The user's own settings come later,
/// and so have the last word.
Settings with_padding_for_harl(Settings settings) {
  const std::optional<std::string> start = resolve(settings)[run::kModelDir];
  if (start && holds_harl_models(find_models(*start))) {
    settings.insert(settings.begin(), Setting::written(kPadAgents.path(), true, "HARL's weights"));
  }
  return settings;
}

std::string unused_message(const Setting& setting) {
  return text("{}: {} has no effect in this run", setting.origin, setting.key);
}

/// The parts of `own` that `common` lacks or has otherwise, two levels deep.
Json differences(const Json& own, const Json& common) {
  Json changed = Json::object();
  for (const auto& [section, values] : own.items()) {
    for (const auto& [name, value] : values.items()) {
      const bool same = common.contains(section) && common[section].contains(name) &&
                        common[section][name] == value;
      if (!same) changed[section][name] = value;
    }
  }
  return changed;
}

}  // namespace

OptionGroups run_option_groups(const Algorithm* algorithm, const EnvironmentFamily* family) {
  OptionGroups groups;
  for (const OptionGroups& more :
       {OptionGroup::all(Applies::kToTheRun), algorithm ? algorithm->actor.options : OptionGroups(),
        OptionGroup::all(Applies::kToEveryTeam),
        family ? environment_options(*family) : OptionGroups()}) {
    groups.insert(groups.end(), more.begin(), more.end());
  }
  const std::vector<std::string> order = split(
      ",main_args,algo_args.seed,algo_args.device,algo_args.train,algo_args.eval,algo_args.render,"
      "algo_args.model,algo_args.algo,algo_args.logger",
      ',');
  std::ranges::stable_sort(groups, {}, [&](const OptionGroup* group) {
    return std::ranges::find(order, group->section());
  });
  return groups;
}

Experiment::Experiment(const Settings& settings)
    : settings_(with_padding_for_harl(take_team_settings(settings, team_settings_))),
      config_(resolve(settings_)),
      environment_(make_factory(Registry<EnvironmentFamily>::find(config_[run::kEnv]), config_)),
      task_(environment_()->spec()),
      seed_(config_[run::kSeedSpecify] ? config_[run::kSeed] : std::random_device()() % 100'000) {
  // Both only describe the file that they stand in.
  config_[run::kFormat];
  config_[run::kLoadConfig];
  form_teams();
}

void Experiment::form_teams() {
  for (const TeamMembers& members : assign_teams(task_, team_settings_)) {
    Config config = config_;
    if (const TeamSettings* own = find_team(team_settings_, members.name)) {
      Settings settings = settings_;
      settings.insert(settings.end(), own->options.begin(), own->options.end());
      config = resolve(settings);
    }
    teams_.push_back({members.name, members.agents, &algorithm_of(config), config});
  }
}

Json Experiment::resolved() const {
  Json document = config_.to_json();
  document["main_args"]["load_config"] = "";
  document["algo_args"]["seed"] = {{"seed_specify", true}, {"seed", seed_}};
  document.erase("teams");
  Json teams = Json::object();
  for (const TeamSetup& team : teams_) {
    if (const TeamSettings* own = find_team(team_settings_, team.name)) {
      teams[team.name] = resolved_team(team, *own, config_.to_json());
    }
  }
  if (!teams.empty()) document["teams"] = teams;
  return document;
}

Json Experiment::resolved_team(const TeamSetup& team, const TeamSettings& given,
                               const Json& common) const {
  Json own = Json::object();
  for (const int agent : given.agents ? team.agents : std::vector<int>()) {
    own["agents"].push_back(task_.agents[agent].name);
  }
  if (team.algorithm->name != config_[run::kAlgo]) own["algo"] = team.algorithm->name;
  const Json changed = differences(team.config.to_json()["algo_args"], common["algo_args"]);
  if (!changed.empty()) own["algo_args"] = changed;
  return own;
}

std::vector<std::string> Experiment::unused_settings(bool command_line_only) const {
  std::vector<std::string> messages;
  const auto note = [&](const Setting& setting, bool is_default) {
    if (setting.from_command_line || (!is_default && !command_line_only)) {
      messages.push_back(unused_message(setting));
    }
  };
  for (size_t index = 0; index < settings_.size(); ++index) {
    const auto uses = [&](const TeamSetup& team) { return team.config.used_setting(index); };
    if (config_.used_setting(index) || std::ranges::any_of(teams_, uses)) continue;
    note(settings_[index], config_.setting_is_default(index));
  }
  for (const TeamSetup& team : teams_) {
    const TeamSettings* own = find_team(team_settings_, team.name);
    for (size_t index = 0; own != nullptr && index < own->options.size(); ++index) {
      const size_t place = settings_.size() + index;
      if (team.config.used_setting(place)) continue;
      note(own->options[index], team.config.setting_is_default(place));
    }
  }
  return messages;
}

}  // namespace harl
