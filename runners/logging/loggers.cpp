#include "runners/logging/loggers.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>

#include <nlohmann/json.hpp>
#include <unistd.h>

#include "harl/core/system/installation.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/logging/console.hpp"
#include "runners/train/interrupts.hpp"

namespace harl {
namespace {

using namespace std::chrono_literals;

/// For the last metrics, when the run has ended by itself and when a signal has ended it.
constexpr auto kPatience = 60s;
constexpr auto kPatienceAfterSignal = 10s;

OptionGroup options("algo_args.logger", Applies::kToTheRun);
const Option<Json> kLoggers(
    options, "loggers", {"[]"},
    R"(Where else the metrics go, as ["wandb", "mlflow"]. On the command line, also --loggers a,b.)");
const Option<std::string> kProject(options, "logger_project", "harl",
                                   "The project of Weights & Biases, or the experiment of MLflow.");

const std::map<std::string, std::string>& sources() {
  static const std::map<std::string, std::string> all = {
#include "logger_sources.inc"
  };
  return all;
}

}  // namespace

Loggers::Running::Running(std::string logger, const std::filesystem::path& folder,
                          const std::string& project)
    : name(std::move(logger)) {
  const std::string attempt = "run " + in_quotes(host_program().python);
  const Descriptor their_lifeline = connect_socket(lifeline, attempt);
  // In a group of its own, a Ctrl-C reaches only the run, which then has it finish.
  process.emplace(Process::Launch{.words = {host_program().python, "-c", sources().at("loggers.py"),
                                            name, std::filesystem::absolute(folder), project},
                                  .files = {{their_lifeline.get(), STDIN_FILENO},
                                            {STDERR_FILENO, STDOUT_FILENO}},
                                  .searches_path = true,
                                  .leads_group = true},
                  attempt);
}

Loggers::Loggers(const Config& config) {
  const std::vector<std::string> known = {"mlflow", "wandb"};
  const Json chosen = config[kLoggers];
  for (const Json& item : chosen) {  // A single value iterates over itself.
    if (!item.is_string() || chosen.is_object()) {
      throw ConfigError(text("{} is {}; it must be a list of names", kLoggers.path(),
                             in_quotes(json_text(chosen))));
    }
    const std::string typed(trimmed(item.get<std::string>()));
    if (typed.empty()) continue;
    const std::string& name = known[require_name(typed, known, "logger")];
    if (!find_name(name, names_)) names_.push_back(name);
  }
  if (!names_.empty()) project_ = config[kProject];
}

void Loggers::start(const std::filesystem::path& folder) {
  for (const std::string& name : names_) {
    try {
      running_.emplace_back(name, folder, project_);
    } catch (const RunError& error) {
      log_warning(text("the logger {} is left out: {}", name, error.what()));
    }
  }
}

void Loggers::finish() {
  for (Running& logger : running_) logger.lifeline = {};
  const auto start = std::chrono::steady_clock::now();
  const auto is_late = [&] {
    return std::chrono::steady_clock::now() - start >
           (pending_interrupt() == 0 ? kPatience : kPatienceAfterSignal);
  };
  for (const Running& logger : running_) {
    while (!logger.process->poll() && !is_late()) std::this_thread::sleep_for(10ms);
    const std::optional<Process::Ending> ending = logger.process->poll();
    if (ending && ending->signal == 0) continue;  // It reports its own failures.
    log_warning(text("the logger {} {}; `harl resume` sends what is missing", logger.name,
                     ending ? ending->describe() : "has not finished in time"));
  }
  running_.clear();
}

}  // namespace harl
