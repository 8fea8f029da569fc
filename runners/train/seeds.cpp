#include "runners/train/seeds.hpp"

#include <algorithm>
#include <fstream>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/system/core_limit.hpp"
#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/train/interrupts.hpp"
#include "runners/train/pack.hpp"
#include "runners/train/resume_rules.hpp"
#include "runners/train/seed_list.hpp"
#include "runners/train/seeds_console.hpp"
#include "runners/train/seeds_folder.hpp"
#include "runners/train/seeds_resources.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

Settings with_seed(Settings settings, int64_t seed) {
  settings.push_back(Setting::written(run::kSeedSpecify.path(), true, "seeds"));
  settings.push_back(Setting::written(run::kSeed.path(), seed, "seeds"));
  return settings;
}

void refuse_typed_seed(const Settings& settings) {
  for (const Setting& setting : settings) {
    if (setting.from_command_line &&
        (setting.names(run::kSeed) || setting.names(run::kSeedSpecify))) {
      throw ConfigError(text("seeds and {} are both given; leave one out", setting.key));
    }
  }
}

SeedsConsole::Course course_of(const TrainerState& run) {
  return {run.env_steps(), run.total_updates * run.steps_per_update, run.record.train_return,
          run.record.eval_return};
}

/// The runs of some seeds, from their set-up to the result.
class SeedPack {
 public:
  SeedPack(std::vector<int64_t> seeds, const ThreadPlan& threads)
      : seeds_(std::move(seeds)),
        threads_(threads),
        console_(seeds_.size()),
        runs_(seeds_.size()) {}

  /// Calls `step` for one seed after another, with its share of the cores and of the console.
  void set_up(FunctionRef<void(int64_t, PackedRun&)> step) {
    const CoreLimit share(threads_.for_each);
    for (size_t index = 0; index < seeds_.size(); ++index) {
      give_up_if_interrupted();
      runs_[index].listener = console_.listener_for(seeds_[index]);
      const ThreadConsole own(runs_[index].listener);
      step(seeds_[index], runs_[index]);
    }
  }

  /// The first that has been set up. If all have failed, it throws the first failure.
  const TrainingRun& first_run() const {
    for (const PackedRun& packed : runs_) {
      if (!packed.failure) return *packed.run;
    }
    std::rethrow_exception(runs_.front().failure);
  }

  void create_folders(const fs::path& folder) {
    for (size_t index = 0; index < seeds_.size(); ++index) {
      runs_[index].folder.emplace(RunFolder::create(folder_of_seed(folder, seeds_[index])));
    }
  }

  void show_messages() { console_.release(); }

  Json train(const fs::path& folder) {
    announce(folder);
    for (size_t index = 0; index < seeds_.size(); ++index) {
      if (runs_[index].failure) continue;
      TrainingRun& run = *runs_[index].run;
      console_.begin(seeds_[index], course_of(run.state()));
      run.share_console([this, &run, seed = seeds_[index]] {
        // After a signal the total shrinks with every seed that stops, and tells nothing.
        if (pending_interrupt() == 0) console_.advance(seed, course_of(run.state()));
      });
    }
    train_pack(runs_, threads_.at_once(), [&](size_t index) {
      const PackedRun& packed = runs_[index];
      if (packed.failure) packed.listener(Severity::kError, message_of(packed.failure));
      console_.end(seeds_[index]);
    });
    return result(folder);
  }

 private:
  void announce(const fs::path& folder) {
    const TrainingRun& first = first_run();
    first.describe(describe_seeds(seeds_));
    if (!first.state().compute.on_gpu() && std::ssize(seeds_) > threads_.at_once()) {
      const int cores = available_cores();
      log_info(text("the seeds take turns, {} at a time{}", threads_.at_once(),
                    cores > threads_.in_all
                        ? text("; with --torch_threads {} they would use all the cores", cores)
                        : ""));
    }
    log_info(text("run folders: {}", (folder / "seed-*").string()));
    console_.release();

    int64_t made = 0;
    std::set<int64_t> lengths;
    std::set<std::string> devices;
    for (const PackedRun& packed : runs_) {
      if (packed.failure) continue;
      made += packed.run->state().env_steps();
      devices.insert(packed.run->state().compute.device);
      lengths.insert(course_of(packed.run->state()).total_steps);
    }
    if (made > 0) log_info(text("resuming with {} steps made in all", made));
    if (devices.size() > 1)
      log_warning("some seeds are on the CPU and some on the GPU; --device gives all one");
    if (lengths.size() > 1) {
      log_warning(text("the seeds train for {} to {} steps; --num_env_steps gives all one length",
                       *lengths.begin(), *lengths.rbegin()));
    }
  }

  Json result(const fs::path& folder) const {
    Json all = Json::array();
    std::string status = "finished";
    for (size_t index = 0; index < seeds_.size(); ++index) {
      const PackedRun& packed = runs_[index];
      Json own = {{"seed", seeds_[index]}};
      own.update(packed.failure ? Json{{"status", "failed"}, {"error", message_of(packed.failure)}}
                                : packed.summary);
      own["run_dir"] = folder_of_seed(folder, seeds_[index]).string();
      if (own["status"] != "finished" && status != "interrupted") {
        status = own["status"].get<std::string>();
      }
      all.push_back(std::move(own));
    }
    return {{"status", status}, {"run_dir", folder.string()}, {"runs", all}};
  }

  std::vector<int64_t> seeds_;
  ThreadPlan threads_;
  SeedsConsole console_;
  std::vector<PackedRun> runs_;
};

bool has_begun(const fs::path& run_dir) {
  std::error_code missing;
  return fs::exists(run_dir / "config.json", missing);
}

bool has_finished(const fs::path& run_dir) {
  const Json summary = Json::parse(std::ifstream(run_dir / "summary.json"), nullptr, false);
  return summary.is_object() && summary.value("status", Json()) == "finished";
}

/// What `harl resume` asks of a folder of seeds.
struct Resumption {
  Settings settings_of(int64_t seed) const {
    const fs::path run_dir = folder_of_seed(folder, seed);
    if (has_begun(run_dir)) return settings_to_resume(run_dir, changes);
    Settings settings = with_seed(saved.settings, seed);
    settings.insert(settings.end(), changes.begin(), changes.end());
    return settings;
  }

  /// The first that can be read stands for all.
  Settings typical_settings() const {
    for (const int64_t seed : saved.seeds) {
      try {
        return settings_of(seed);
      } catch (const ConfigError&) {
        continue;  // It is reported when that seed is set up.
      }
    }
    return settings_of(saved.seeds.front());
  }

  int busy_seeds() const {
    return static_cast<int>(std::ranges::count_if(saved.seeds, [&](int64_t seed) {
      return !changes.empty() || !has_finished(folder_of_seed(folder, seed));
    }));
  }

  void set_up(int64_t seed, PackedRun& packed) const {
    const fs::path run_dir = folder_of_seed(folder, seed);
    const Settings settings = settings_of(seed);
    packed.folder.emplace(has_begun(run_dir) ? RunFolder::open(run_dir)
                                             : RunFolder::create(run_dir));
    packed.run = std::make_unique<TrainingRun>(settings, Ranks::alone(), run_dir);
    resume_from(packed.run->state(), run_dir);
    std::ranges::for_each(packed.run->experiment().unused_settings(true), log_warning);
  }

  fs::path folder;
  Settings changes;
  SavedSeeds saved;
};

}  // namespace

Json start_seeds(const Settings& settings, std::string_view seeds, const RunStart& start) {
  const std::vector<int64_t> all = parse_seeds(seeds);
  refuse_typed_seed(settings);
  if (start.run_dir) check_can_create_seeds_folder(expand_home(*start.run_dir));
  const int count = static_cast<int>(all.size());
  // The last seed is the one that may be too large for the option.
  const ThreadPlan threads = plan_seeds(with_seed(settings, all.back()), count, count);

  SeedPack pack(start.dry_run ? std::vector{all.front()} : all, threads);
  pack.set_up([&](int64_t seed, PackedRun& packed) {
    packed.run = std::make_unique<TrainingRun>(with_seed(settings, seed));
    packed.run->load_starting_weights();
    check_new_run(*packed.run);
  });
  const TrainingRun& first = pack.first_run();
  const fs::path path = start.run_dir ? expand_home(*start.run_dir) : first.default_folder("seeds");
  if (!start.run_dir) RunFolder::check_can_create(path / "any");
  Json document = seeds_document(all, first.experiment().resolved());
  if (start.dry_run) {
    pack.show_messages();
    return document;
  }

  if (start.catch_signals) catch_interrupts();
  const RunFolder folder = start.run_dir ? create_seeds_folder(path) : RunFolder::create_near(path);
  write_seeds(folder, document);
  pack.create_folders(folder.path());
  return pack.train(folder.path());
}

Json resume_seeds(const fs::path& folder, const Settings& changes, bool catch_signals) {
  std::ranges::for_each(changes, require_resumable);
  const Resumption resumption{folder, changes, read_seeds(folder)};
  const std::vector<int64_t>& seeds = resumption.saved.seeds;
  SeedPack pack(seeds, plan_seeds(resumption.typical_settings(), static_cast<int>(seeds.size()),
                                  resumption.busy_seeds()));
  pack.set_up([&](int64_t seed, PackedRun& packed) {
    try {
      resumption.set_up(seed, packed);
    } catch (const std::exception&) {
      packed.failure = std::current_exception();
    }
  });
  if (catch_signals) catch_interrupts();
  return pack.train(folder);
}

void require_no_failed_seed(const Json& result) {
  if (result.value("status", "") != "failed") return;
  std::vector<int64_t> failed;
  std::string first_error;
  for (const Json& own : result.at("runs")) {
    if (own.at("status") != "failed") continue;
    if (failed.empty()) first_error = own.at("error").get<std::string>();
    failed.push_back(own.at("seed").get<int64_t>());
  }
  throw RunError(text("{} failed, {} of the {} in {}{}: {}", describe_seeds(failed), failed.size(),
                      result.at("runs").size(), in_quotes(result.at("run_dir").get<std::string>()),
                      failed.size() > 1 ? "; the first" : "", first_error));
}

}  // namespace harl
