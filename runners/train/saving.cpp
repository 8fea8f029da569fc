#include "runners/train/saving.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "harl/core/util/finite.hpp"
#include "harl/core/util/stored_floats.hpp"
#include "harl/kernels/peak.hpp"
#include "runners/logging/console.hpp"
#include "runners/ranks/shards.hpp"
#include "runners/ranks/world.hpp"
#include "runners/setup/code_consent.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/setup/weights.hpp"
#include "runners/storage/checkpoints.hpp"
#include "runners/storage/model_folder.hpp"
#include "runners/storage/past_weights.hpp"
#include "runners/storage/sha256.hpp"
#include "runners/train/device_choice.hpp"
#include "runners/train/resume_rules.hpp"
#include "runners/version.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBestPrefix = "best.";
constexpr const char* kUnreportedNames = "unreported.names";
constexpr const char* kUnreportedValues = "unreported.values";
constexpr std::string_view kHowToTrainOn =
    "train on from its weights with: harl train FOLDER/config.json --model_dir FOLDER";

/// For a run without a checkpoint, which resuming starts afresh and would train over its weights.
void require_no_weights(const fs::path& run_dir) {
  if (!fs::exists(run_dir / "models")) return;
  throw ConfigError(
      text("{} has weights but no checkpoints; {}", in_quotes(run_dir.string()), kHowToTrainOn));
}

/// A finite gradient can still take a weight out of range.
void require_finite(const StoredArrays& weights) {
  for (const auto& [name, array] : weights) {
    const std::span<const float> values = floats_of(array);
    if (const auto bad = first_non_finite(values)) {
      throw NonFiniteError(text("the weight {} is {}", name, values[*bad]));
    }
  }
}

void write_json(const fs::path& file, const Json& document) {
  write_file_atomically(file, json_text(document, 2) + "\n");
}

std::vector<uint8_t> bytes_of(const std::string& words) { return {words.begin(), words.end()}; }

void store_unreported(const Metrics& metrics, StoredArrays& state) {
  Json names = Json::array();
  std::vector<double> values;
  values.reserve(metrics.size());
  for (const auto& [name, value] : metrics) {
    names.push_back(name);
    values.push_back(value);
  }
  std::vector<uint8_t> packed = bytes_of(json_text(names));
  Archive::saving_to(state).field(kUnreportedNames, packed);
  Archive::saving_to(state).field(kUnreportedValues, values);
}

std::optional<Metrics> stored_unreported(const StoredArrays& state) {
  if (!state.contains(kUnreportedNames)) return std::nullopt;
  std::vector<uint8_t> packed;
  Archive::restoring_from(state).resizable_field(kUnreportedNames, packed);
  const Json names = parse_json(std::string(packed.begin(), packed.end()), "the saved metrics");
  std::vector<double> values(names.size());
  Archive::restoring_from(state).field(kUnreportedValues, values);
  Metrics metrics;
  metrics.reserve(values.size());
  for (const Json& name : names) metrics.push_back({name, values[metrics.size()]});
  return metrics;
}

/// The options whose rule has changed between config versions, and that nothing in this run reads.
std::vector<std::string> idle_rules(const Experiment& experiment) {
  std::vector<const Config*> configs = {&experiment.config()};
  for (const TeamSetup& team : experiment.teams()) {
    configs.push_back(&team.config);
    for (const AgentSetup& agent : team.exceptions) configs.push_back(&agent.config);
  }
  std::vector<std::string> names;
  for (const OptionGroup* group :
       run_option_groups(experiment.teams().front().algorithm, nullptr)) {
    for (const OptionBase* option : group->options()) {
      const auto reads = [&](const Config* config) { return config->was_read(*option); };
      if (Version1Default::of(*option) == nullptr || std::ranges::any_of(configs, reads)) continue;
      names.push_back(option->name());
    }
  }
  return names;
}

/// All but the best weights and the unreported metrics. Returns what `Stepper::serialize` does.
int serialize_checkpoint(TrainerState& run, const Archive& archive) {
  const std::string present = json_text(run.experiment.resolved());
  std::vector<uint8_t> config = bytes_of(present);
  archive.resizable_field("config", config);
  if (archive.restoring()) {
    require_same_run(parse_json(std::string(config.begin(), config.end()), "the saved config"),
                     parse_json(present, "the config"));
  }
  const int restarted = run.serialize(archive);
  archive.field("train_return", run.record.train_return);
  archive.field("eval_return", run.record.eval_return);
  archive.field("best_return", run.record.best_return);
  archive.field("log_lengths", run.record.log_lengths);
  archive.field("seconds", run.record.earlier_seconds);
  return restarted;
}

}  // namespace

void load_starting_weights(TrainerState& run) {
  const std::optional<std::string> folder = run.experiment.config()[run::kModelDir];
  if (folder && !folder->empty()) {
    const WeightsAddress start = WeightsAddress::parse(*folder);
    load_weights(start.read(), find_models(*folder), run.roster, run.teams);
  } else {
    load_frozen_weights(run.roster);
  }
  run.pool.load();
  if (run.examiners) run.examiners->load();
}

Settings settings_to_resume(const fs::path& run_dir, const Settings& changes) {
  std::ranges::for_each(changes, require_resumable);
  Settings settings = read_settings(config_of_run(run_dir));
  if (!is_saved_config(settings) || holds_harl_models(run_dir / "models")) {
    throw ConfigError(text("{} was not written by this program, and has no checkpoints; {}",
                           in_quotes(run_dir.string()), kHowToTrainOn));
  }
  // Opening writes a lock, which a folder of trained weights alone should not be left with.
  if (!fs::exists(run_dir / "checkpoints")) require_no_weights(run_dir);
  settings.insert(settings.end(), changes.begin(), changes.end());
  return settings;
}

bool restore_checkpoint(TrainerState& run, const fs::path& run_dir) {
  const Config& config = run.experiment.config();
  std::optional<LoadedCheckpoint> loaded = Checkpoints(run_dir / "checkpoints").load_newest();
  require_same_on_all(run.compute.ranks, loaded ? loaded->file.filename() : "",
                      "newest checkpoint");
  if (!loaded) return false;
  keep_shard(loaded->state, run.compute.ranks.shard_of(config[run::kEnvs]));
  for (const std::string& damage : loaded->damage) log_warning(damage + "; using an earlier one");

  int restarted = 0;
  try {
    restarted = serialize_checkpoint(run, Archive::restoring_from(loaded->state));
    run.record.unreported = stored_unreported(loaded->state);
  } catch (const ConfigError& error) {
    throw ConfigError(text("{} does not fit the run's config.json: {}",
                           in_quotes(loaded->file.string()), error.what()));
  }
  for (const auto& [name, array] : loaded->state) {
    if (!name.starts_with(kBestPrefix)) continue;
    run.record.best_weights[name.substr(kBestPrefix.size())] = array;
  }
  if (run.updates > run.total_updates) {
    throw ConfigError(text("num_env_steps is {}; it must be at least the {} that the run has made",
                           config[run::kTotalSteps], run.env_steps()));
  }
  if (restarted > 0) {
    log_warning(
        text("{} of {} environments could not be saved or restored in mid-episode, and start new "
             "episodes; the run will differ from one that was never stopped",
             restarted, config[run::kEnvs]));
  }
  return true;
}

void resume_from(TrainerState& run, const fs::path& run_dir) {
  if (restore_checkpoint(run, run_dir)) return;
  require_no_weights(run_dir);
  load_starting_weights(run);
}

void write_config(const TrainerState& run, const RunFolder& folder) {
  const Json config = run.experiment.resolved();
  write_json(folder.path() / "config.json", config);
  note_device(run.compute, folder.path());
  approve_code(settings_from_json(config, "the run's config"));
  fs::remove(folder.path() / "summary.json");
}

void write_checkpoint(TrainerState& run, const RunFolder* folder) {
  const PhaseTimes::Timer timer(run.times, PhaseTimes::kSaving);
  run.compute.readings.finish();  // A callback may have trained something since the update.
  const StoredArrays weights = run.weights();
  require_finite(weights);
  RunRecord& record = run.record;
  record.earlier_seconds = record.seconds();
  record.start = RunRecord::Clock::now();

  StoredArrays state;
  serialize_checkpoint(run, Archive::saving_to(state));
  join_shards(state, run.compute.ranks);
  if (folder == nullptr) return;
  for (const auto& [name, array] : record.best_weights) {
    state[std::string(kBestPrefix) + name] = array;
  }
  if (record.unreported) store_unreported(*record.unreported, state);
  Checkpoints(folder->path() / "checkpoints")
      .save(run.env_steps(), state, run.experiment.config()[run::kCheckpointsKept]);
  write_models(folder->path() / "models", weights, record.best_weights);
  run.pool.write(folder->path());
}

Json summary_of(TrainerState& run, const std::string& status) {
  const auto or_null = [](double value) { return std::isnan(value) ? Json() : Json(value); };
  Json phases = Json::object();
  for (const auto& [name, value] : run.times.metrics()) phases[name] = value;
  Json summary = {{"format_version", kFormatVersion},
                  {"status", status},
                  {"task", run.experiment.task().name},
                  {"env_steps", run.env_steps()},
                  {"train_seconds", run.record.seconds()},
                  {"eval_return", or_null(run.record.eval_return)},
                  {"best_eval_return", or_null(run.record.best_return)},
                  {"eval_actions", run.evaluates_by_sampling ? "sampled" : "greedy"},
                  {"idle_rules", idle_rules(run.experiment)},
                  {"return_is", describe_return(run.roster)},
                  {"weights_sha256", sha256(run.weights())},
                  {"versions", {{"harl", harl_version()}, {"libtorch", torch_version()}}},
                  {"device", run.compute.device},
                  {"backend", run.backend()},
                  {"instruction_set", instruction_set()},
                  {"threads", run.compute.pool.threads()},
                  {"ranks", run.compute.ranks.size()},
                  {"time", phases}};
  if (run.record.unreported) summary["evaluation_is_due"] = true;
  return summary;
}

void write_summary(const RunFolder& folder, const Json& summary) {
  write_json(folder.path() / "summary.json", summary);
}

void save_whole_folder(TrainerState& run, const fs::path& path, bool is_finished) {
  std::error_code missing;
  if (!run.folder || !fs::equivalent(run.folder->path(), path, missing)) {
    run.folder.emplace(RunFolder::create(path.empty() ? path : fs::absolute(path)));
    run.record.log_lengths = {};
  }
  write_config(run, *run.folder);
  write_checkpoint(run, &*run.folder);
  write_summary(*run.folder, summary_of(run, is_finished ? "finished" : "interrupted"));
}

}  // namespace harl
