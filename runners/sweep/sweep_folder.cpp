#include "runners/sweep/sweep_folder.hpp"

#include <cerrno>
#include <chrono>
#include <fstream>
#include <set>
#include <thread>

#include <fcntl.h>
#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/logging/console.hpp"
#include "runners/report/read/metrics_log.hpp"
#include "runners/storage/run_folder.hpp"
#include "runners/sweep/checks.hpp"
#include "runners/sweep/field.hpp"
#include "runners/sweep/names.hpp"

namespace harl::sweep {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view kMarker = ".sweep.json";
constexpr std::string_view kLocks = ".sweep.lock";

/// Each job has a byte of the lock file, and byte 0 stands for the shared files. Returns false only
/// if another holds it: a file system without locks is no reason to refuse a sweep.
bool set_lock(int descriptor, int command, short type, uint64_t byte) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(byte);
  range.l_len = 1;
  return fcntl(descriptor, command, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

/// The folders four levels below `runs` that hold a run, as the names of jobs.
std::set<std::string> runs_below(const fs::path& runs) {
  std::set<std::string> names;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(runs, error), end; entry != end;
       entry.increment(error)) {
    if (entry.depth() < 3) continue;
    entry.disable_recursion_pending();
    if (fs::exists(entry->path() / "config.json", error)) {
      names.insert(entry->path().lexically_relative(runs));
    }
  }
  return names;
}

}  // namespace

SweepFolder::SweepFolder(fs::path path) : path_(std::move(path)) {
  if (path_.empty()) throw ConfigError("--out is empty");
  RunFolder::check_can_create(path_ / "runs" / "-");  // No task has this name.
  // Listed first: another shard writes the marker before anything that would count here.
  bool has_files = false;
  std::error_code missing;
  for (const fs::path& entry : fs::directory_iterator(path_, missing)) {
    has_files = has_files || !entry.filename().string().starts_with(".sweep.");
  }
  if (fs::exists(path_ / kMarker)) {
    const Json marker = read_json(path_ / kMarker);
    const Field top(marker, in_quotes((path_ / kMarker).string()));
    if (const auto version = top.find("format_version")) version->integer(1, kSweepVersion);
    if (const auto version = top.find("config_version")) {
      config_version_ = static_cast<int>(version->integer(1, kConfigVersion));
    } else if (!runs_below(path_ / "runs").empty()) {
      config_version_ = 1;
    }
  } else if (has_files) {
    throw ConfigError(text("{} is neither empty nor a sweep's folder; choose another with --out",
                           in_quotes(path_.string())));
  }
}

void SweepFolder::impose_rules(Sweep& sweep) const {
  if (config_version_ != 1) return;
  log_info(text("{} was begun with configs of format version 1, and keeps that version's defaults",
                in_quotes(path_.string())));
  const Setting rules = version_1_rules(in_quotes((path_ / kMarker).string()));
  for (Variant& variant : sweep.variants) variant.settings.insert(variant.settings.begin(), rules);
}

void SweepFolder::check_earlier_runs(const Sweep& sweep) const {
  std::set<std::string> others = runs_below(path_ / "runs");
  Findings changes;
  for (const Job& job : sweep.jobs()) {
    others.erase(job.name());
    if (!fs::exists(run_of(job) / "config.json")) continue;
    Json wanted = *job.variant->resolved.config;
    wanted["algo_args"]["seed"]["seed"] = job.seed;
    try {
      const Json saved = read_json(run_of(job) / "config.json");
      for (const std::string& change : changed_options(saved, wanted)) {
        changes.add(job.name(), change);
      }
    } catch (const ConfigError& error) {
      changes.add(job.name(), error.what());
    }
  }
  changes.refuse(
      text("these runs in {} do not match their jobs. Undo the change, remove them, or choose "
           "another --out",
           in_quotes((path_ / "runs").string())));
  if (others.empty()) return;
  log_warning(
      text("{} also holds runs of no job of this sweep, {} in all, such as {}; they are "
           "kept, and left out of the ranking",
           in_quotes(path_.string()), others.size(), in_quotes(*others.begin())));
}

void SweepFolder::claim(const Sweep& sweep, const std::vector<Job>& jobs) {
  make_folders(path_);
  const fs::path file = path_ / kLocks;
  locks_ = Descriptor(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666),
                      "write " + in_quotes(file.string()));
  exclusively([&] {
    // The jobs of a sweep that has just been killed take a moment to end.
    const auto deadline = std::chrono::steady_clock::now() + 3s;
    for (const Job& job : jobs) {
      while (!set_lock(claims(), F_OFD_SETLK, F_WRLCK, 1 + stable_hash(job.name()))) {
        if (std::chrono::steady_clock::now() > deadline) {
          throw ConfigError(
              text("another sweep is at work on {} in {}", job.name(), in_quotes(path_.string())));
        }
        std::this_thread::sleep_for(50ms);
      }
    }
    write_marker(sweep);
  });
}

void SweepFolder::write_marker(const Sweep& sweep) const {
  const Json earlier = fs::exists(path_ / kMarker) ? read_json(path_ / kMarker) : Json::object();
  // The names of other sweeps that share the folder stay.
  Json names = earlier.value("task_names", Json());
  if (!names.is_object()) names = Json::object();
  for (const Variant& variant : sweep.variants) {
    if (variant.task_is_named) names[variant.task] = variant.task_label;
  }
  const Json marker = {{"format_version", kSweepVersion},
                       {"config_version", config_version_},
                       {"task_names", names}};
  if (marker != earlier) write_file_atomically(path_ / kMarker, json_text(marker) + "\n");
}

void SweepFolder::exclusively(FunctionRef<void()> write) const {
  set_lock(claims(), F_OFD_SETLKW, F_WRLCK, 0);
  write();  // If it throws, the sweep ends, and its locks with it.
  set_lock(claims(), F_OFD_SETLK, F_UNLCK, 0);
}

std::string task_name_in_sweep(const fs::path& run) {
  const fs::path task = run.parent_path().parent_path().parent_path();
  const fs::path marker = task.parent_path().parent_path() / kMarker;
  std::error_code missing;
  if (task.parent_path().filename() != "runs" || !fs::is_regular_file(marker, missing)) return "";
  const Json document = Json::parse(std::ifstream(marker), nullptr, false);
  if (!document.contains("task_names")) return "";
  return report::word_at(document["task_names"], task.filename().string());
}

}  // namespace harl::sweep
