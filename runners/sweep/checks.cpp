#include "runners/sweep/checks.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "runners/logging/console.hpp"
#include "runners/plugins/python_parts.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/train/interrupts.hpp"
#include "runners/train/training_run.hpp"

namespace harl::sweep {
namespace {

Resolved resolve(const Experiment& experiment, const Objective& objective) {
  const Config& config = experiment.config();
  const int64_t rollout = int64_t{config[run::kRolloutSteps]} * config[run::kEnvs];
  Resolved resolved{.config = std::make_shared<const Json>(experiment.resolved()),
                    .total_steps = config[run::kTotalSteps] / rollout * rollout,
                    .figure = objective.name,
                    .stop_return = config[run::kStopReturn]};
  if (objective.is_cost() || objective.name == "return") {
    resolved.figure = config[run::kUseEval] ? "eval/return" : "train/return";
  }
  const bool is_evaluated = resolved.figure.starts_with("eval/");
  if (is_evaluated && !config[run::kUseEval]) {
    throw ConfigError(
        text("the objective is {}, but use_eval is false", in_quotes(objective.name)));
  }
  if (objective.is_cost() && !resolved.stop_return) {
    throw ConfigError(text("the objective is {}, but stop_return is not set", objective.name));
  }
  if (is_evaluated) resolved.actions = config[run::kEvalActions];
  if (resolved.figure.starts_with("train/")) resolved.actions = "sampled";
  const int64_t interval = is_evaluated ? config[run::kEvalInterval] : config[run::kLogInterval];
  resolved.figure_period = rollout * std::min(interval, resolved.total_steps / rollout);
  return resolved;
}

bool leaves_results_alone(const std::string& key) {
  static const std::vector<std::string> keys = split(
      "format_version exp_name log_dir torch_threads device cuda checkpoint_interval "
      "checkpoint_minutes keep_checkpoints python trust_code workers step_timeout start_timeout "
      "eval_episode_limit loggers logger_project python_parts callable_id callable_description",
      ' ');
  return find_name(split(key, '.').back(), keys).has_value();
}

/// A config that is resolved in the sweep's own process lists the plugins of other jobs too.
bool has_plugins(const Json& present, const Json& earlier) {
  return std::ranges::all_of(earlier, [&](const Json& file) {
    return std::ranges::any_of(present, [&](const Json& other) { return other == file; });
  });
}

/// What the keys that a saved config lacks mean, which is how its run would be resumed.
Settings implied_settings(const Settings& saved) {
  try {
    const Config main = Config::of_some({&run::main_options}, saved);
    const Algorithm& algorithm = Registry<Algorithm>::find(main[run::kAlgo]);
    const EnvironmentFamily& family = Registry<EnvironmentFamily>::find(main[run::kEnv]);
    const Config whole(run_option_groups(&algorithm, &family), saved, algorithm.defaults);
    return settings_from_json(whole.to_json(), "the run's config.json");
  } catch (const ConfigError&) {
    return {};  // The key or the value that is refused is itself a change.
  }
}

void warn_of_unlike_scores(const Sweep& sweep) {
  std::map<std::string, std::set<std::string>> actions;
  for (const Variant& variant : sweep.variants) {
    actions[variant.task_label].insert(variant.resolved.actions);
  }
  for (const auto& [task, kinds] : actions) {
    if (kinds.size() < 2) continue;
    log_warning(
        text("on {}, some settings are scored by greedy actions and others by sampled ones; give "
             "all the same eval_actions and use_eval to rank them alike",
             in_quotes(task)));
  }
}

/// By task and setting, the names of the environments that the algorithms get. A default or an
/// algorithm's own config file can make them differ.
using PlayedTasks = std::map<std::pair<std::string, std::string>, std::set<std::string>>;

void add_unlike_tasks(const PlayedTasks& played, Findings& warnings) {
  for (const auto& [place, names] : played) {
    if (names.size() < 2) continue;
    warnings.add(text("{}/*/{}", place.first, place.second),
                 text("the algorithms are ranked together, but play different tasks ({}); name one "
                      "in the sweep file",
                      join(std::vector(names.begin(), names.end()))));
  }
}

}  // namespace

void Findings::add(const std::string& job, const std::string& sentence) {
  const auto is_it = [&](const auto& entry) { return entry.first == sentence; };
  const auto found = std::ranges::find_if(jobs_by_sentence_, is_it);
  if (found == jobs_by_sentence_.end()) {
    jobs_by_sentence_.push_back({sentence, {job}});
  } else {
    found->second.push_back(job);
  }
}

std::vector<std::string> Findings::lines() const {
  std::vector<std::string> all;
  for (const auto& [sentence, jobs] : jobs_by_sentence_) {
    const size_t shown = std::min<size_t>(jobs.size(), 3);
    all.push_back(text("{}{}: {}", join(std::span(jobs).first(shown)),
                       shown < jobs.size() ? text(" and {} more", jobs.size() - shown) : "",
                       sentence));
  }
  return all;
}

void Findings::refuse(const std::string& advice) const {
  if (jobs_by_sentence_.empty()) return;
  for (const std::string& line : lines()) log_error(line);
  throw ConfigError("no job was started; " + advice);
}

void check_variants(Sweep& sweep) {
  Findings faults;
  Findings warnings;
  PlayedTasks played;
  for (Variant& variant : sweep.variants) {
    try {
      if (!variant.fault.empty()) throw ConfigError(variant.fault);
      TrainingRun run(Job{&variant, variant.seeds.front()}.settings());
      run.load_starting_weights();
      for (const std::string& warning : run.experiment().unused_settings()) {
        warnings.add(variant.name(), warning);
      }
      variant.resolved = resolve(run.experiment(), sweep.objective);
      played[{variant.task, variant.setting}].insert(run.experiment().task().name);
    } catch (const std::exception& error) {
      give_up_if_interrupted();
      faults.add(variant.name(), split(error.what(), '\n').front());
    }
  }
  faults.refuse("correct the above");
  add_unlike_tasks(played, warnings);
  for (const std::string& line : warnings.lines()) log_warning(line);
  warn_of_unlike_scores(sweep);
}

std::vector<std::string> changed_options(const Json& saved, const Json& wanted) {
  const auto leaves = [](Json config) {
    if (config.is_object()) config.emplace("teams", nullptr);  // One without teams lacks the key.
    return settings_from_json(config, "the run's config.json");
  };
  const Settings present = leaves(wanted);
  std::vector<std::string> changes;
  Settings trained_with = leaves(saved);
  warn_of_changed_parts(trained_with);
  const auto has = [](const Settings& settings, const Setting& setting) {
    return std::ranges::find(settings, setting.key, &Setting::key) != settings.end();
  };
  // Keys that only `wanted` has are options of a later release, or of another job's plugin.
  if (!std::ranges::all_of(present, [&](const Setting& one) { return has(trained_with, one); })) {
    for (const Setting& implied : implied_settings(settings_from_json(saved, "the config"))) {
      if (has(present, implied) && !has(trained_with, implied)) trained_with.push_back(implied);
    }
  }
  for (const Setting& earlier : trained_with) {
    const auto found = std::ranges::find(present, earlier.key, &Setting::key);
    const Json now = found == present.end() ? Json() : *found->value;
    if (leaves_results_alone(earlier.key)) continue;
    if (earlier.key == "plugin" && has_plugins(now, *earlier.value)) continue;
    if (nlohmann::json(now) == nlohmann::json(*earlier.value)) continue;
    changes.push_back(text("{} was {} and is now {}", in_quotes(earlier.key),
                           in_quotes(json_text(*earlier.value)), in_quotes(json_text(now))));
  }
  return changes;
}

}  // namespace harl::sweep
