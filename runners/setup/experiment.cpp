#include "runners/setup/experiment.hpp"

#include <algorithm>
#include <random>

#include <nlohmann/json.hpp>

#include "harl/callbacks/callback_list.hpp"
#include "runners/plugins/plugins.hpp"
#include "runners/plugins/python_parts.hpp"
#include "runners/setup/code_consent.hpp"
#include "runners/setup/players.hpp"
#include "runners/setup/pool_options.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/setup/sides.hpp"
#include "runners/setup/starting_weights.hpp"
#include "runners/storage/model_folder.hpp"
#include "runners/storage/past_weights.hpp"

namespace harl {
namespace {

const Algorithm& algorithm_of(const Config& config) {
  return Registry<Algorithm>::find(config[run::kAlgo]);
}

Config resolve(const Settings& settings) {
  const Config main = Config::of_some({&run::main_options, &run::top_options}, settings);
  const Algorithm& algorithm = algorithm_of(main);
  const EnvironmentFamily& family = Registry<EnvironmentFamily>::find(main[run::kEnv]);
  const OptionGroups groups = run_option_groups(&algorithm, &family);
  require_no_clash(groups);
  const std::vector<std::string>& under = family.defaults_hold_under;
  Json defaults = Json::object();
  if (under.empty() || find_name(algorithm.name, under)) defaults = Json::parse(family.defaults);
  defaults.update(Json::parse(algorithm.defaults));
  return {groups, settings, defaults.dump()};
}

/// A config that a run has saved may be anyone's; any other is the user's own.
Settings with_code_loaded(const Settings& settings) {
  return is_saved_config(settings) ? with_consent_to_code(settings) : with_plugins_loaded(settings);
}

/// "game.py:make" or "venv/bin/python" with its path absolute, so that it holds from any folder.
Json with_absolute_path(const Json& code) {
  if (!code.is_string()) return code;
  const auto words = code.get<std::string>();
  const std::string file = words.substr(0, words.rfind(':'));
  std::error_code unreadable;
  const bool is_path = file.ends_with(".py") || file.find('/') != std::string::npos;
  if (!is_path || !std::filesystem::is_regular_file(file, unreadable)) return code;
  return std::filesystem::absolute(file).string() + words.substr(file.size());
}

/// Weights keep the rules that they were trained under, and HARL's expect unlike agents to be
/// padded. The user's own settings come later, and so have the last word.
Settings with_rules_of_weights(Settings settings) {
  const std::optional<std::string> start = resolve(settings)[run::kModelDir];
  if (!start || start->empty()) return settings;
  const std::filesystem::path models = find_models(WeightsAddress::parse(*start).run);
  const Settings implied = settings_implied_by_weights(models);
  settings.insert(settings.begin(), implied.begin(), implied.end());
  if (holds_harl_models(models)) {
    settings.insert(settings.begin(), Setting::written(kPadAgents.path(), true, "HARL's weights"));
    settings.front().is_implied = true;
  }
  return settings;
}

std::string unused_message(const Setting& setting) {
  return text("{}: {} has no effect in this run", setting.origin, setting.key);
}

}  // namespace

OptionGroups run_option_groups(const Algorithm* algorithm, const EnvironmentFamily* family) {
  OptionGroups groups;
  for (const OptionGroups& more :
       {OptionGroup::all(Applies::kToTheRun), algorithm ? algorithm->actor.options : OptionGroups(),
        algorithm ? algorithm->options : OptionGroups(), OptionGroup::all(Applies::kToEveryTeam),
        network_and_callback_options(), family ? environment_options(*family) : OptionGroups()}) {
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
    : settings_(
          with_rules_of_weights(take_team_settings(with_code_loaded(settings), team_settings_))),
      config_(resolve(settings_)),
      environment_(make_factory(Registry<EnvironmentFamily>::find(config_[run::kEnv]), config_)),
      task_(environment_()->spec()),
      seed_(config_[run::kSeedSpecify] ? config_[run::kSeed] : std::random_device()() % 100'000) {
  // Both only describe the file that they stand in.
  config_[run::kFormat];
  config_[run::kLoadConfig];
  form_teams();
}

Settings Experiment::settings_of(const std::string& team) const {
  Settings settings = settings_;
  if (const TeamSettings* own = find_team(team_settings_, team)) {
    settings.insert(settings.end(), own->options.begin(), own->options.end());
  }
  return settings;
}

void Experiment::form_teams() {
  const auto lists_agents = [](const TeamSettings& team) { return team.agents.has_value(); };
  if (has_rival_pool(config_) && std::ranges::none_of(team_settings_, lists_agents))
    part_rivals(task_);
  for (const TeamMembers& members : assign_teams(task_, team_settings_)) {
    const Config config =
        find_team(team_settings_, members.name) ? resolve(settings_of(members.name)) : config_;
    teams_.push_back({members.name, members.agents, &algorithm_of(config), config});
  }
  agent_settings_.apply(config_, settings_, task_, teams_,
                        [&](const TeamSetup& team, const Settings& own) {
                          Settings settings = settings_of(team.name);
                          settings.insert(settings.end(), own.begin(), own.end());
                          return resolve(settings);
                        });
  declared_teams_ = teams_;
  teams_ = teams_for_pool(teams_, config_, task_);
}

Json Experiment::resolved() const {
  Json document = config_.to_json();
  // Every key is written out, so the rules of an earlier version stay.
  document[run::kFormat.name()] = kConfigVersion;
  document["main_args"]["load_config"] = "";
  document["algo_args"]["seed"] = {{"seed_specify", true}, {"seed", seed_}};
  const EnvironmentFamily& family = Registry<EnvironmentFamily>::find(config_[run::kEnv]);
  if (family.code_options) {
    // On a config of its own, so that no option counts as read by this.
    for (const OptionBase* option : family.code_options(resolve(settings_))) {
      Json& code = document["env_args"][option->name()];
      code = with_absolute_path(code);
    }
  }
  if (const OptionBase* option = family.keeps_description_in) {
    document["env_args"][option->name()] = task_.description;
  }
  document.erase(kPlugin.name());
  for (const auto& file : loaded_plugins()) document[kPlugin.name()].push_back(file.string());
  document.erase("teams");
  Json teams = Json::object();
  for (const TeamSetup& team : declared_teams_) {
    if (const TeamSettings* own = find_team(team_settings_, team.name)) {
      teams[team.name] = resolved_team(team, *own);
    }
  }
  if (!teams.empty()) document["teams"] = teams;
  AgentSettings::write_resolved(document, task_, teams_);
  make_players_absolute(config_, document);
  note_python_parts(document);
  return document;
}

Json Experiment::resolved_team(const TeamSetup& team, const TeamSettings& given) const {
  Json own = Json::object();
  for (const int agent : given.agents ? team.agents : std::vector<int>()) {
    own["agents"].push_back(task_.agents[agent].name);
  }
  own.update(own_options(team.config, config_));
  return own;
}

std::vector<std::string> Experiment::unused_settings(bool command_line_only) const {
  std::vector<std::string> messages;
  const auto note = [&](const Setting& setting, bool is_default) {
    if (setting.is_implied) return;
    if (setting.names(kTrustCode) && !loaded_plugins().empty()) return;
    if (setting.from_command_line || (!is_default && !command_line_only)) {
      messages.push_back(unused_message(setting));
    }
  };
  for (size_t index = 0; index < settings_.size(); ++index) {
    const auto uses = [&](const TeamSetup& team) { return used_setting(team, index); };
    if (config_.used_setting(index) || std::ranges::any_of(teams_, uses)) continue;
    note(settings_[index], config_.setting_is_default(index));
  }
  for (const TeamSetup& team : teams_) {
    const TeamSettings* own = find_team(team_settings_, team.name);
    for (size_t index = 0; own != nullptr && index < own->options.size(); ++index) {
      const size_t place = settings_.size() + index;
      if (used_setting(team, place)) continue;
      note(own->options[index], team.config.setting_is_default(place));
    }
    agent_settings_.for_each_unused(team, settings_of(team.name).size(), note);
  }
  return messages;
}

}  // namespace harl
