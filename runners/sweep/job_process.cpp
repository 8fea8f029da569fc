#include "runners/sweep/job_process.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include "harl/core/system/files.hpp"
#include "harl/core/system/installation.hpp"
#include "harl/core/util/errors.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/sweep/checks.hpp"
#include "runners/train/interrupts.hpp"
#include "runners/train/training_run.hpp"

namespace harl::sweep {
namespace {

namespace fs = std::filesystem;

/// CBOR, as paths need not be UTF-8.
Descriptor orders_for(const SweepFolder& folder, const Job& job, const Horizon& horizon) {
  Json orders = {{"run", folder.run_of(job).string()},
                 {"claims", folder.claims()},
                 {"steps", horizon.steps},
                 {"seconds", horizon.seconds}};
  for (const Setting& setting : job.settings()) {
    // A task may be a saved config. Its version's rules hold, but the user has agreed to its code
    // while it was checked.
    orders["settings"].push_back({setting.key, *setting.value, setting.origin,
                                  setting.key_is_whole_path, setting.from_command_line,
                                  setting.is_implied || setting.names(run::kFormat)});
  }
  const std::vector<uint8_t> bytes = Json::to_cbor(orders);
  Descriptor file = file_in_memory("start a job");
  if (pwrite(file.get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    fail_system_call("start a job");
  }
  return file;
}

RunFolder open_run(TrainingRun& run, const fs::path& path) {
  const bool has_begun = fs::exists(path / "config.json");
  RunFolder folder = has_begun ? RunFolder::open(path) : RunFolder::create(path);
  if (has_begun) {
    const auto changes =
        changed_options(read_json(path / "config.json"), run.experiment().resolved());
    if (!changes.empty()) throw ConfigError(changes.front());
    if (run.restore(folder.path())) return folder;
    if (fs::exists(path / "models")) {
      throw ConfigError("its folder has weights but no checkpoints; remove it to start again");
    }
  }
  run.load_starting_weights();
  return folder;
}

}  // namespace

std::vector<std::string> this_program() {
  static const std::string path = fs::read_symlink("/proc/self/exe");
  return host_program().command.empty() ? std::vector{path} : host_program().command;
}

Process start_job(const SweepFolder& folder, const Job& job, const Horizon& horizon, int cores) {
  const fs::path path = folder.log_of(job);
  make_folders(path.parent_path());
  const Descriptor log(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666),
                       "write " + in_quotes(path.string()));
  const Descriptor orders = orders_for(folder, job, horizon);
  std::vector<std::string> words = this_program();
  words.insert(words.end(), {"sweep", "--worker", job.name()});
  return {{.words = words,
           .files = {{orders.get(), STDIN_FILENO},
                     {log.get(), STDOUT_FILENO},
                     {log.get(), STDERR_FILENO},
                     {folder.claims(), folder.claims()}},
           // Unlike `torch_threads`, this leaves the run's config the same on any machine.
           .variables = {text("HARL_CORES={}", cores)},
           .dies_with_parent = true},
          "start a job"};
}

std::string failure_of(const Process::Ending& ending, const fs::path& log) {
  if (ending.signal != 0) return "it " + ending.describe();
  const int code = ending.status;
  if (code == 0) return "";
  if (code == Process::kCannotStart) return text("cannot run {}", in_quotes(this_program()[0]));
  if (code > 128) return text("it was interrupted by signal {}", code - 128);
  constexpr std::string_view kPrefix = "error: ";
  for (const std::string& line : last_lines(log)) {
    if (line.starts_with(kPrefix)) return line.substr(kPrefix.size());
  }
  return "it " + ending.describe();
}

int work_on_job() {
  const std::string bytes = isatty(STDIN_FILENO) ? "" : read_file("/dev/stdin");
  const Json orders = Json::from_cbor(bytes, true, false);
  if (!orders.contains("claims")) throw ConfigError("--worker is for the sweep's own use");
  fcntl(orders.at("claims").get<int>(), F_SETFD, FD_CLOEXEC);
  Settings settings;
  for (const Json& given : orders.at("settings")) {
    settings.push_back({.key = given.at(0).get<std::string>(),
                        .value = std::make_shared<const Json>(given.at(1)),
                        .origin = given.at(2).get<std::string>(),
                        .key_is_whole_path = given.at(3).get<bool>(),
                        .from_command_line = given.at(4).get<bool>(),
                        .is_implied = given.at(5).get<bool>()});
  }
  const Horizon horizon{orders.at("steps").get<int64_t>(), orders.at("seconds").get<double>()};

  TrainingRun run(settings);
  const RunFolder folder = open_run(run, orders.at("run").get<std::string>());
  run.pause_when([&](int64_t steps, double seconds) { return horizon.is_reached(steps, seconds); });
  catch_interrupts();
  const bool finished = run.run(folder)["status"] == "finished";
  return finished || pending_interrupt() == 0 ? 0 : 128 + pending_interrupt();
}

}  // namespace harl::sweep
