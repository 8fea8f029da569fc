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
#include "runners/train/pack.hpp"

namespace harl::sweep {
namespace {

namespace fs = std::filesystem;

using Report = JobProcess::Report;

Json order_for(const SweepFolder& folder, const Assignment& assignment) {
  Json order = {{"run", folder.run_of(assignment.job).string()},
                {"log", folder.log_of(assignment.job).string()},
                {"steps", assignment.horizon.steps},
                {"seconds", assignment.horizon.seconds}};
  for (const Setting& setting : assignment.job.settings()) {
    // A task may be a saved config. Its version's rules hold, but the user has agreed to its code
    // while it was checked.
    order["settings"].push_back({setting.key, *setting.value, setting.origin,
                                 setting.key_is_whole_path, setting.from_command_line,
                                 setting.is_implied || setting.names(run::kFormat)});
  }
  return order;
}

/// CBOR, as paths need not be UTF-8.
Descriptor orders_for(const SweepFolder& folder, std::span<const Assignment> jobs, int reports) {
  Json orders = {{"claims", folder.claims()}, {"reports", reports}};
  for (const Assignment& job : jobs) orders["jobs"].push_back(order_for(folder, job));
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

Descriptor open_log(const fs::path& path) {
  make_folders(path.parent_path());
  return {open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666),
          "write " + in_quotes(path.string())};
}

/// What the process itself prints goes to the first job's log.
Process start(const SweepFolder& folder, std::span<const Assignment> jobs, int cores, int reports) {
  const Descriptor log = open_log(folder.log_of(jobs.front().job));
  const Descriptor orders = orders_for(folder, jobs, reports);
  std::vector<std::string> words = this_program();
  words.insert(words.end(), {"sweep", "--worker", jobs.front().job.name()});
  return {{.words = words,
           .files = {{orders.get(), STDIN_FILENO},
                     {log.get(), STDOUT_FILENO},
                     {log.get(), STDERR_FILENO},
                     {folder.claims(), folder.claims()},
                     {reports, reports}},
           // Unlike `torch_threads`, this leaves the run's config the same on any machine.
           .variables = {text("HARL_CORES={}", cores)},
           .dies_with_parent = true},
          "start a job"};
}

ThreadConsole::Listener writer_to(const fs::path& path) {
  return [log = std::make_shared<Descriptor>(open_log(path))](Severity severity,
                                                              const std::string& message) {
    const std::string line = labelled(severity, message) + "\n";
    // As with standard error, a message that cannot be written ends no run.
    [[maybe_unused]] const auto written = write(log->get(), line.data(), line.size());
  };
}

void set_up(PackedRun& packed, const Json& order) {
  Settings settings;
  for (const Json& given : order.at("settings")) {
    settings.push_back({.key = given.at(0).get<std::string>(),
                        .value = std::make_shared<const Json>(given.at(1)),
                        .origin = given.at(2).get<std::string>(),
                        .key_is_whole_path = given.at(3).get<bool>(),
                        .from_command_line = given.at(4).get<bool>(),
                        .is_implied = given.at(5).get<bool>()});
  }
  const Horizon horizon{order.at("steps").get<int64_t>(), order.at("seconds").get<double>()};

  packed.listener = writer_to(order.at("log").get<std::string>());
  const ThreadConsole console(packed.listener);
  const fs::path run_dir = order.at("run").get<std::string>();
  packed.run = std::make_unique<TrainingRun>(settings, Ranks::alone(), run_dir);
  packed.folder.emplace(open_run(*packed.run, run_dir));
  packed.run->pause_when(
      [horizon](int64_t steps, double seconds) { return horizon.is_reached(steps, seconds); });
}

bool fell_short(const PackedRun& packed) {
  return packed.failure || (packed.summary.at("status") != "finished" && pending_interrupt() != 0);
}

}  // namespace

std::vector<std::string> this_program() {
  static const std::string path = fs::read_symlink("/proc/self/exe");
  return host_program().command.empty() ? std::vector{path} : host_program().command;
}

JobProcess::JobProcess(const SweepFolder& folder, std::span<const Assignment> jobs, int cores)
    : reports_(file_in_memory("start a job")),
      process_(start(folder, jobs, cores, reports_.get())) {}

Report JobProcess::report_of(size_t job) const {
  Report report = Report::kNone;
  return pread(reports_.get(), &report, 1, static_cast<off_t>(job)) == 1 ? report : Report::kNone;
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
  const int reports = orders.at("reports").get<int>();
  for (const int file : {orders.at("claims").get<int>(), reports}) fcntl(file, F_SETFD, FD_CLOEXEC);

  std::vector<PackedRun> runs(orders.at("jobs").size());
  for (size_t index = 0; index < runs.size(); ++index) {
    try {
      set_up(runs[index], orders.at("jobs").at(index));
    } catch (const std::exception&) {
      runs[index].failure = std::current_exception();
    }
  }
  catch_interrupts();
  // The sweep has set cores aside for each job, so none waits for another.
  train_pack(runs, static_cast<int>(runs.size()), [&](size_t index) {
    const PackedRun& packed = runs[index];
    if (runs.size() == 1) return;  // The exit status tells.
    if (packed.failure && packed.listener) {
      packed.listener(Severity::kWarning, "failed in a pack: " + message_of(packed.failure));
    }
    const Report report = fell_short(packed) ? Report::kFellShort : Report::kReachedHorizon;
    // A report that is lost counts as falling short.
    [[maybe_unused]] const auto written = pwrite(reports, &report, 1, static_cast<off_t>(index));
  });
  if (runs.size() > 1) return 0;
  if (runs.front().failure) std::rethrow_exception(runs.front().failure);
  return fell_short(runs.front()) ? 128 + pending_interrupt() : 0;
}

}  // namespace harl::sweep
