// `harl gpu-check`: whether a GPU computes what the CPU does, repeats itself, and is fast. It needs
// no file beyond the program.
#include <chrono>
#include <functional>

#include <dlfcn.h>
#include <nlohmann/json.hpp>

#include "harl/core/system/installation.hpp"
#include "harl/core/system/temporary_folder.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/device/gpu/platform.hpp"
#include "runners/train/gpu_trial.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

struct Case {
  const char* name;
  std::string flags;
  double tolerance = Disagreement::kTolerance;
};

const std::string kBattle = "env=smax map_name=3m max_steps=4 hidden_sizes=[32,32] ";

std::vector<Case> agreement_cases() {
  return {
      {"MLP, discrete actions", "continuous_actions=false"},
      {"MLP, Box actions", "hidden_sizes=[40,72]"},
      {"two GRU layers, in chunks",
       "use_recurrent_policy=true recurrent_n=2 data_chunk_length=3 hidden_sizes=48"},
      {"a shared actor, minibatches",
       "algo=mappo use_agent_id=true actor_num_mini_batch=3 critic_num_mini_batch=2 "
       "hidden_sizes=32"},
      {"SMAX, masks, an FP critic", kBattle + "state_type=FP use_recurrent_policy=true"},
      {"environments on the host", "env=gym scenario=Pendulum-v1 algo=ppo hidden_sizes=32"},
      {"ReLU, full tiles, several to a block",
       "scenario=simple_v3 algo=ppo hidden_sizes=16 activation_func=relu n_rollout_threads=4800"},
      // The CPU has no TF32, and rounds to bfloat16 after folding its norms.
      {"tf32", "precision=tf32 use_recurrent_policy=true hidden_sizes=48", 0.05},
      {"bf16", "precision=bf16 use_recurrent_policy=true hidden_sizes=48", 0.2},
      {"HATRPO", "algo=hatrpo cg_steps=2 hidden_sizes=8"},
      {"LibTorch's operators", "backend=torch use_recurrent_policy=true hidden_sizes=8"},
  };
}

std::vector<Case> repetition_cases() {
  const std::string small = "episode_length=8 n_rollout_threads=5 ppo_epoch=2 critic_epoch=2 ";
  return {{"spread", small + "max_cycles=5 hidden_sizes=16 actor_num_mini_batch=2"},
          {"SMAX with a GRU", small + kBattle + "use_recurrent_policy=true"}};
}

std::vector<Case> speed_cases() {
  const std::string reference = "continuous_actions=false ";
  return {{"reference, MLP", reference},
          {"reference, MLP, tf32", reference + "precision=tf32"},
          {"reference, GRU", reference + "use_recurrent_policy=true"},
          {"IPPO at JaxMARL's sizes, tf32",
           reference + "algo=ippo share_param=true hidden_sizes=[64,64] activation_func=tanh "
                       "n_rollout_threads=16 episode_length=128 ppo_epoch=4 critic_epoch=4 "
                       "actor_num_mini_batch=4 critic_num_mini_batch=4 precision=tf32"}};
}

void iterate(Trainer& run, int iterations) {
  for (int iteration = 0; iteration < iterations; ++iteration) {
    run.collect();
    run.update();
  }
}

Json check_agreement(const Case& one) {
  const Disagreement found = try_update(one.flags);
  return {{"passed", found.is_rounding(one.tolerance)},
          {"found", text("the step differs by {:.1e}, the metrics by {:.1e}; {} is allowed",
                         found.weights, found.metrics, one.tolerance)}};
}

Json same_weights(bool are_same) {
  return {{"passed", are_same}, {"found", are_same ? "the same weights" : "other weights"}};
}

Json check_resume(const std::string& flags) {
  const TemporaryFolder folder("harl-gpu-check-");
  Trainer whole = trial_run(flags, true);
  iterate(whole, 3);
  {
    Trainer stopped = trial_run(flags, true);
    iterate(stopped, 1);
    stopped.save(folder.path());
  }
  Trainer resumed = Trainer::resume(folder.path());
  iterate(resumed, 2);
  return same_weights(resumed.weights_sha256() == whole.weights_sha256());
}

Json measure_speed(const std::string& flags, int seeds, int iterations) {
  std::vector<Trainer> runs = trial_seeds(flags, seeds);
  iterate_together(runs, 1);  // The first loads kernels and finds memory.
  const double steps = static_cast<double>(runs[0].env_steps()) * seeds * iterations;
  const auto start = std::chrono::steady_clock::now();
  const int64_t launches = iterate_together(runs, iterations) / iterations;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const double speed = steps / taken.count();
  return {{"passed", true},
          {"steps_per_s", speed},
          {"launches", launches},
          {"found", text("{:>10.0f} steps/s, {} launches an iteration", speed, launches)}};
}

/// Prints each result as it comes, unless they are wanted as JSON.
class Findings {
 public:
  explicit Findings(bool as_json) : as_json_(as_json) {}

  void begin(const char* key, const std::string& heading) {
    section_ = key;
    if (!as_json_) print("\n" + heading);
  }

  void add(const std::string& name, const std::function<Json()>& check) {
    Json result;
    try {
      result = check();
    } catch (const std::exception& error) {
      result = {{"passed", false}, {"found", split(error.what(), '\n')[0]}};
    }
    const bool passed = result["passed"];
    passed_ = passed_ && passed;
    all_[section_][name] = result;
    if (as_json_) return;
    print(text("  {:<7}{:<42}{}", passed ? "ok" : "FAILED", name,
               result["found"].get<std::string>()));
  }

  int conclude() {
    all_["passed"] = passed_;
    const char* verdict =
        passed_ ? "\npassed" : "\nFAILED: train with --device cpu on this machine";
    print(as_json_ ? json_text(all_, 2) : verdict);
    return passed_ ? 0 : 1;
  }

 private:
  bool as_json_;
  bool passed_ = true;
  std::string section_;
  Json all_ = Json::object();
};

void load_simulation() {
  const std::filesystem::path library = relocated("lib/libsimulated_gpu.so");
  if (dlopen(library.c_str(), RTLD_NOW) != nullptr) return;
  throw RunError(text("cannot load the simulated GPU: {}", dlerror()));
}

int gpu_check(const Arguments& arguments) {
  if (arguments.operand || !arguments.settings.empty()) {
    throw ConfigError("gpu-check takes no config and no option, only --simulated and --json");
  }
  if (arguments.has("simulated")) load_simulation();
  if (const std::string obstacle = gpu::obstacle(); !obstacle.empty()) {
    throw ConfigError(obstacle + "; --simulated runs the kernels on the CPU");
  }
  const bool is_simulated = gpu::queue().simulate != nullptr;

  Findings findings(arguments.has("json"));
  findings.begin("agreement", text("An update on the {}GPU, against the CPU's",
                                   is_simulated ? "simulated " : ""));
  for (const Case& one : agreement_cases()) {
    findings.add(one.name, [&] { return check_agreement(one); });
  }
  findings.begin("resume", "A resumed run, against one that was never stopped");
  for (const Case& one : repetition_cases()) {
    findings.add(one.name, [&] { return check_resume(one.flags); });
  }
  findings.begin("seeds", "Seeds that share their launches, against each alone");
  for (const Case& one : repetition_cases()) {
    findings.add(one.name, [&] { return same_weights(try_seeds(one.flags, 3, 2)); });
  }

  findings.begin("speed", is_simulated ? "Speed, of shrunken runs, which says nothing of a real GPU"
                                       : "Speed, without logs or checkpoints");
  const char* shrinking =
      is_simulated ? " hidden_sizes=4 n_rollout_threads=2 episode_length=25" : "";
  for (const Case& one : speed_cases()) {
    for (const int seeds : {1, is_simulated ? 2 : 64}) {
      findings.add(text("{}, {} seed{}", one.name, seeds, seeds > 1 ? "s" : ""), [&] {
        return measure_speed(one.flags + shrinking, seeds, is_simulated ? 1 : 20);
      });
    }
  }
  return findings.conclude();
}

const Registration<Command> registration({
    .name = "gpu-check",
    .usage = "[--simulated] [--json]",
    .help =
        "Compares the GPU's updates with the CPU's, tests that it resumes exactly, and measures "
        "its speed.",
    .flags = {{"simulated", "", "Run the GPU's kernels on the CPU, as plain C++."},
              {"json", "", "Print JSON instead of lines."}},
    .run = gpu_check,
});

}  // namespace
}  // namespace harl::cli
