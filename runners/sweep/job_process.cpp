#include "runners/sweep/job_process.hpp"

#include <cerrno>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/sweep/checks.hpp"
#include "runners/train/interrupts.hpp"
#include "runners/train/training_run.hpp"

namespace harl::sweep {
namespace {

namespace fs = std::filesystem;
using python::Descriptor;

constexpr int kCannotStart = 127;

/// CBOR, as paths need not be UTF-8.
Descriptor orders_for(const SweepFolder& folder, const Job& job, const Horizon& horizon) {
  Json orders = {{"run", folder.run_of(job).string()},
                 {"claims", folder.claims()},
                 {"steps", horizon.steps},
                 {"seconds", horizon.seconds}};
  for (const Setting& setting : job.settings()) {
    // A task may be a saved config. The user has agreed to its code while it was checked.
    if (setting.names(run::kFormat)) continue;
    orders["settings"].push_back({setting.key, *setting.value, setting.origin,
                                  setting.key_is_whole_path, setting.from_command_line});
  }
  const std::vector<uint8_t> bytes = Json::to_cbor(orders);
  Descriptor file(memfd_create("orders", MFD_CLOEXEC), "start a job");
  if (pwrite(file.get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    python::fail_system_call("start a job");
  }
  return file;
}

/// Runs between `fork` and `exec`, and so allocates nothing.
[[noreturn]] void become_worker(pid_t parent, int orders, int log, int claims, char* const* words,
                                char* const* variables) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(kCannotStart);
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(orders, STDIN_FILENO);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  fcntl(claims, F_SETFD, 0);
  execve(words[0], words, variables);
  _exit(kCannotStart);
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

fs::path this_program() {
  static const fs::path path = fs::read_symlink("/proc/self/exe");
  return path;
}

JobProcess::JobProcess(const SweepFolder& folder, const Job& job, const Horizon& horizon, int cores)
    : log_(folder.log_of(job)) {
  make_folders(log_.parent_path());
  const Descriptor log(open(log_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666),
                       "write " + in_quotes(log_.string()));
  const Descriptor orders = orders_for(folder, job, horizon);
  std::array<std::string, 4> words = {this_program(), "sweep", "--worker", job.name()};
  const std::array<char*, 5> arguments = {words[0].data(), words[1].data(), words[2].data(),
                                          words[3].data(), nullptr};
  // Unlike `torch_threads`, this leaves the run's config the same on any machine.
  std::string share = text("HARL_CORES={}", cores);
  std::vector<char*> variables = {share.data()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("HARL_CORES=")) variables.push_back(*entry);
  }
  variables.push_back(nullptr);

  // Until the child has dropped our handlers, they would swallow a signal that is meant for it.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ == 0) {
    become_worker(parent, orders.get(), log.get(), folder.claims(), arguments.data(),
                  variables.data());
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (id_ < 0) python::fail_system_call("start a job");
}

JobProcess::~JobProcess() {
  if (id_ <= 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void JobProcess::interrupt() const {
  if (id_ > 0) kill(id_, SIGTERM);
}

std::optional<std::string> JobProcess::poll() {
  int status = 0;
  if (id_ <= 0 || waitpid(id_, &status, WNOHANG) == 0) return std::nullopt;
  id_ = 0;
  if (WIFSIGNALED(status)) {
    return text("it was killed by signal {} ({})", WTERMSIG(status),
                std::string_view(strsignal(WTERMSIG(status))));
  }
  const int code = WEXITSTATUS(status);
  if (code == 0) return "";
  if (code == kCannotStart) return text("cannot run {}", in_quotes(this_program().string()));
  if (code > 128) return text("it was interrupted by signal {}", code - 128);
  constexpr std::string_view kPrefix = "error: ";
  for (const std::string& line : last_lines(log_)) {
    if (line.starts_with(kPrefix)) return line.substr(kPrefix.size());
  }
  return text("it exited with status {}", code);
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
                        .from_command_line = given.at(4).get<bool>()});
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
