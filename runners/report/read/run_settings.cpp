// Sorts a run's options into those of its task, those of its method, and the rest.
#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/config/provenance.hpp"
#include "runners/report/read/run.hpp"
#include "runners/setup/experiment.hpp"
#include "runners/setup/run_options.hpp"

namespace harl::report {
namespace {

bool is_among(std::string_view name, std::string_view names) {
  return text(" {} ", names).find(text(" {} ", name)) != std::string::npos;
}

/// These stand in env_args, but leave the game as it is.
constexpr std::string_view kLearnersView = "state_type pad_agents global_state image_stride";
constexpr std::string_view kHosting =
    "python workers step_timeout start_timeout trust_code info_keys render adapter_version "
    "remake_each_episode";
/// No reader wants to compare these.
constexpr std::string_view kBookkeeping =
    "format_version algo env load_config log_dir seed seed_specify python_parts loggers "
    "logger_project callable_id callable_description";
constexpr std::string_view kHousekeeping =
    "exp_name plugin log_interval eval_interval checkpoint_interval checkpoint_minutes "
    "keep_checkpoints";

/// HARL writes 1 where we write 1.0.
std::string value_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_number_float()) return json_text(value);
  const auto number = value.get<double>();
  const bool is_whole = number == std::trunc(number) && std::abs(number) < 1e15;
  return is_whole ? text("{:.0f}", number) : json_text(value);
}

/// Sections leave no trace in the names, so a team's own rate is "teams.red.lr".
void flatten(const Json& object, const std::string& prefix, OptionValues& values) {
  if (!object.is_object()) return;
  for (const auto& [key, value] : object.items()) {
    if (key == "algo_args" && value.is_object()) {
      for (const Json& section : value) flatten(section, prefix, values);
    } else if (value.is_object()) {
      flatten(value, key == "main_args" ? prefix : prefix + key + ".", values);
    } else {
      values[prefix + key] = value_text(value);
    }
  }
}

OptionValues flattened(const Json& object) {
  OptionValues values;
  flatten(object, "", values);
  return values;
}

/// For a config that cannot be resolved, as when its plugin is not loaded. One of format version 1
/// lacks the later options, so others leave out those that mean what it does.
void drop_later_defaults(OptionValues& values) {
  for (const OptionGroup* group : OptionGroup::all()) {
    for (const OptionBase* option : group->options()) {
      const auto found = values.find(option->name());
      if (found == values.end()) continue;
      const JsonText* earlier = Version1Default::of(*option);
      const bool is_later =
          provenance_of(group->section(), option->name(), true) == Provenance::kAddedLater;
      if (earlier == nullptr && !is_later) continue;
      const Json implied = earlier ? Json::parse(earlier->text) : option->default_value();
      if (found->second == value_text(implied)) values.erase(found);
    }
  }
}

/// The options outside env_args. They are as written if we do not know the algorithm or the keys.
OptionValues resolved_learner(const Run& run, Json config) {
  config.erase("env_args");
  config["main_args"].erase("env");
  try {
    const Algorithm& algorithm = Registry<Algorithm>::find(run.algorithm);
    return flattened(Config(run_option_groups(&algorithm, nullptr),
                            settings_from_json(config, "the config"), algorithm.defaults)
                         .to_json());
  } catch (const ConfigError&) {
    OptionValues values = flattened(config);
    if (!run.from_harl) drop_later_defaults(values);
    return values;
  }
}

struct EnvironmentOptions {
  OptionValues values;
  OptionValues defaults;
  /// What those that can be `auto` have come to.
  OptionValues settled;
};

/// Configuring a family shows which options it reads, and its name for the task. One that can run
/// a user's code is not configured, so all its options count.
EnvironmentOptions resolved_environment(Run& run, const Json& config) {
  const EnvironmentFamily& family = Registry<EnvironmentFamily>::find(run.environment);
  const OptionGroups groups = environment_options(family);
  const auto settings_of = [](const Json& values) {
    return settings_from_json({{"env_args", values}}, "the config");
  };
  // The config's version decides what its missing keys mean.
  Settings written = settings_of(config.value("env_args", Json::object()));
  if (number_at(config, "format_version") == 1) written.push_back(version_1_rules("the config"));
  const std::vector<std::string>& under = family.defaults_hold_under;
  const std::string defaults =
      under.empty() || find_name(run.algorithm, under) ? family.defaults : "{}";
  Json values = Config(groups, written, defaults).to_json().at("env_args");
  EnvironmentOptions options{.defaults = flattened(Config(groups, {}).to_json().at("env_args"))};
  if (!family.code_options) {
    const Settings settings = settings_of(values);
    const Config whole(groups, settings);
    const TaskSpec task = make_factory(family, whole)()->spec();
    run.task_name = task.name;
    options.settled = task.settled_options;
    for (size_t index = 0; index < settings.size(); ++index) {
      const std::string name = split(settings[index].key, '.').back();
      if (!whole.used_setting(index) && !is_among(name, kLearnersView)) values.erase(name);
    }
  }
  options.values = flattened(values);
  return options;
}

void sort_environment_options(Run& run, const Json& config) {
  EnvironmentOptions options;
  try {
    options = resolved_environment(run, config);
  } catch (const std::exception&) {
    // One of HARL's that we lack, or a plugin that is not loaded.
    options.values = flattened(config.value("env_args", Json::object()));
    if (!run.from_harl) drop_later_defaults(options.values);
  }
  for (const auto& [name, value] : options.values) {
    if (is_among(name, kBookkeeping)) continue;
    if (is_among(name, kLearnersView) || is_among(name, kHosting)) {
      run.options[name] = value;
      continue;
    }
    run.task_options[name] = options.settled.contains(name) ? options.settled.at(name) : value;
    const auto usual = options.defaults.find(name);
    if (usual == options.defaults.end() || usual->second != value) {
      run.changed_task_options[name] = value;
    }
  }
}

/// An override that repeats the run's own value, or that has no effect, changes nothing.
OptionValues changes_to_task(const Run& run, const Json& played_config) {
  Run played{.environment = lower_case(played_config.at("main_args").value("env", ""))};
  sort_environment_options(played, played_config);
  OptionValues changes;
  std::ranges::set_difference(played.task_options, run.task_options,
                              std::inserter(changes, changes.end()));
  if (played.environment != run.environment) changes["env"] = played.environment;
  return changes;
}

}  // namespace

void resolve_options(Run& run) {
  const Json config = read_json(run.folder / "config.json");
  run.options = resolved_learner(run, config);
  std::erase_if(run.options, [](const auto& entry) { return is_among(entry.first, kBookkeeping); });
  // Each seed may start from weights of its own, and the path is the writer's affair.
  std::string& start = run.options[run::kModelDir.name()];
  start = start.empty() || start == "null" ? "null" : "given";
  sort_environment_options(run, config);
  if (run.played_config) run.played_with = changes_to_task(run, *run.played_config);
}

void level_idle_rules(std::vector<Run>& runs) {
  std::map<std::pair<std::string, OptionValues>, std::set<std::string>> idle_on_task;
  for (const Run& run : runs) {
    if (!run.idle_rules) continue;
    idle_on_task[{run.environment, run.task_options}].insert(run.idle_rules->begin(),
                                                             run.idle_rules->end());
  }
  for (Run& run : runs) {
    const std::set<std::string> idle =
        run.idle_rules.value_or(idle_on_task[{run.environment, run.task_options}]);
    for (const std::string& name : idle) run.options[name] = "no effect";
  }
}

bool changes_learning(const std::string& option) {
  // It changes what is logged, so such curves must not be averaged.
  if (option == run::kEvalActions.name()) return true;
  if (is_among(option, kHosting) || is_among(option, kHousekeeping)) return false;
  return std::ranges::none_of(OptionGroup::all(), [&](const OptionGroup* group) {
    return is_among(group->section(),
                    "algo_args.device algo_args.eval algo_args.render algo_args.logger") &&
           std::ranges::count(group->options(), option, &OptionBase::name) > 0;
  });
}

}  // namespace harl::report
