#include "runners/train/device_choice.hpp"

#include <algorithm>
#include <fstream>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/core/util/text.hpp"
#include "harl/models/architecture.hpp"
#include "harl/models/network_kind.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/train/gpu_trial.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

/// It is there while the run's last start was on a GPU.
constexpr const char* kGpuNote = "trains_on_gpu";

/// The multiply-adds of one step, in all the environments, from which on a GPU is taken. A CPU's
/// core needs about as long for them as a GPU takes for any step at all.
constexpr double kWorkForGpu = 1e6;

bool has_trained_on_gpu(const fs::path& run_dir) {
  if (fs::exists(run_dir / kGpuNote)) return true;
  // A run of the first release has only its summary to tell.
  std::ifstream file(run_dir / "summary.json");
  const Json summary = Json::parse(file, nullptr, /*allow_exceptions=*/false);
  return summary.is_object() && summary.value("device", Json("cpu")) != "cpu";
}

DeviceChoice by_sizes(const Experiment& experiment, int envs) {
  double weights = 0;
  for (const TeamSetup& team : experiment.teams()) {
    for (const int agent : team.agents) {
      const Config config = team.setup_of(agent).config.untracked();
      const Space& seen = experiment.task().agents[agent].observation;
      if (!seen.images().empty() || has_custom_network(config, NetworkRole::kActor)) {
        return {.is_gpu = true, .notice = "using the GPU, for images or a custom network"};
      }
      weights += Architecture(config, {seen}, {{"head", 1}}).parameter_count();
    }
  }
  const bool pays = envs * weights >= kWorkForGpu;
  return {.is_gpu = pays,
          .notice = text("using the {}: {} environments x {:.0f} weights of actors is {} {:.0f}; "
                         "--device {} chooses otherwise",
                         pays ? "GPU" : "CPU", envs, weights, pays ? "at least" : "under",
                         kWorkForGpu, pays ? "cpu" : "cuda")};
}

/// `demand` is empty, or says why nothing but a GPU will do.
DeviceChoice checked(DeviceChoice choice, const std::string& demand) {
  if (!choice.is_gpu) return choice;
  const std::string& fault = fault_of_gpu();
  if (fault.empty()) return choice;
  const std::string verdict = text("the GPU failed its check ({})", fault);
  if (!demand.empty()) {
    throw ConfigError(
        text("{}, but {}; see `harl gpu-check`, or give --device cpu", demand, verdict));
  }
  return {.notice = verdict + "; using the CPU"};
}

DeviceChoice choose(const Experiment& experiment, int envs) {
  const DeviceChoice allowed = DeviceChoice::allowed_by(experiment.config());
  if (allowed.is_demanded || !allowed.is_gpu) return checked(allowed, "device is cuda");
  return checked(by_sizes(experiment, envs), "");
}

}  // namespace

DeviceChoice device_to_train_on(const Experiment& experiment, const fs::path& resumed) {
  DeviceChoice allowed = DeviceChoice::allowed_by(experiment.config());
  // A run that was stopped before it wrote anything starts as a new one does.
  if (resumed.empty() || allowed.is_demanded || !fs::exists(resumed / "checkpoints")) {
    return choose(experiment, experiment.config()[run::kEnvs]);
  }
  if (!has_trained_on_gpu(resumed)) {
    if (!allowed.is_gpu) return allowed;
    return {.notice = "using the CPU, as this run has so far; --device cuda chooses otherwise"};
  }
  if (!allowed.is_gpu) {
    throw ConfigError(
        "this run has trained on a GPU, and there is none to use; give --device cpu to go on with "
        "other rounding");
  }
  return checked({.is_gpu = true, .notice = "using the GPU, as this run has so far"},
                 "this run has trained on a GPU");
}

DeviceChoice device_to_play_on(const Experiment& experiment) {
  const Config config = experiment.config().untracked();
  return choose(experiment, std::min(config[run::kEvalEnvs], config[run::kEvalEpisodes]));
}

void note_device(const Compute& compute, const fs::path& run_dir) {
  if (compute.device == "cpu") {
    fs::remove(run_dir / kGpuNote);
  } else {
    write_file_atomically(run_dir / kGpuNote, "");
  }
}

}  // namespace harl
