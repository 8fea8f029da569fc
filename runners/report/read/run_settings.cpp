// Sorts a run's options into those of its task, those of its method, and the rest.
#include <algorithm>

#include <nlohmann/json.hpp>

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
    "python workers step_timeout start_timeout trust_code info_keys render";
/// No reader wants to compare these.
constexpr std::string_view kBookkeeping =
    "format_version algo env load_config log_dir seed seed_specify";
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

/// The config without env_args. It is as written if we do not know its algorithm or its keys.
Json resolved_learner(const Run& run, Json config) {
  config.erase("env_args");
  config["main_args"].erase("env");
  try {
    const Algorithm& algorithm = Registry<Algorithm>::find(run.algorithm);
    return Config(run_option_groups(&algorithm, nullptr), settings_from_json(config, "the config"),
                  algorithm.defaults)
        .to_json();
  } catch (const ConfigError&) {
    return config;
  }
}

struct EnvironmentOptions {
  Json values;
  Json defaults = Json::object();
};

/// Configuring a family shows which options it reads, and its name for the task. One that can run
/// a user's code is not configured, so all its options count.
EnvironmentOptions resolved_environment(Run& run, const Json& written) {
  const EnvironmentFamily& family = Registry<EnvironmentFamily>::find(run.environment);
  const OptionGroups groups = environment_options(family);
  const auto settings_of = [](const Json& values) {
    return settings_from_json({{"env_args", values}}, "the config");
  };
  EnvironmentOptions options{Config(groups, settings_of(written)).to_json().at("env_args"),
                             Config(groups, {}).to_json().at("env_args")};
  if (family.code_options) return options;

  const Settings settings = settings_of(options.values);
  const Config config(groups, settings);
  run.task_name = make_factory(family, config)()->spec().name;
  for (size_t index = 0; index < settings.size(); ++index) {
    const std::string name = split(settings[index].key, '.').back();
    if (!config.used_setting(index) && !is_among(name, kLearnersView)) options.values.erase(name);
  }
  return options;
}

void sort_environment_options(Run& run, const Json& written) {
  EnvironmentOptions options{written};
  try {
    options = resolved_environment(run, written);
  } catch (const std::exception&) {
    options.values = written;  // One of HARL's that we lack, or a plugin that is not loaded.
  }
  const OptionValues defaults = flattened(options.defaults);
  for (const auto& [name, value] : flattened(options.values)) {
    if (is_among(name, kLearnersView) || is_among(name, kHosting)) {
      run.options[name] = value;
      continue;
    }
    run.task_options[name] = value;
    const auto usual = defaults.find(name);
    if (usual == defaults.end() || usual->second != value) run.changed_task_options[name] = value;
  }
}

/// An override that repeats the run's own value, or that has no effect, changes nothing.
OptionValues changes_to_task(const Run& run, const Json& played_config) {
  Run played{.environment = lower_case(played_config.at("main_args").value("env", ""))};
  sort_environment_options(played, played_config.value("env_args", Json::object()));
  OptionValues changes;
  std::ranges::set_difference(played.task_options, run.task_options,
                              std::inserter(changes, changes.end()));
  if (played.environment != run.environment) changes["env"] = played.environment;
  return changes;
}

}  // namespace

void resolve_options(Run& run) {
  const Json config = read_json(run.folder / "config.json");
  run.options = flattened(resolved_learner(run, config));
  std::erase_if(run.options, [](const auto& entry) { return is_among(entry.first, kBookkeeping); });
  // Each seed may start from weights of its own, and the path is the writer's affair.
  std::string& start = run.options[run::kModelDir.name()];
  start = start.empty() || start == "null" ? "null" : "given";
  sort_environment_options(run, config.value("env_args", Json::object()));
  if (run.played_config) run.played_with = changes_to_task(run, *run.played_config);
}

bool changes_learning(const std::string& option) {
  if (is_among(option, kHosting) || is_among(option, kHousekeeping)) return false;
  return std::ranges::none_of(OptionGroup::all(), [&](const OptionGroup* group) {
    return is_among(group->section(),
                    "algo_args.device algo_args.eval algo_args.render algo_args.logger") &&
           std::ranges::count(group->options(), option, &OptionBase::name) > 0;
  });
}

}  // namespace harl::report
