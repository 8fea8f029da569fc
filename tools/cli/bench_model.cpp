// How far an iteration could scale on more cores than this machine has.
#include "tools/cli/bench_model.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <nlohmann/json.hpp>

#include "harl/core/system/section_profile.hpp"
#include "harl/core/util/text.hpp"
#include "runners/setup/experiment.hpp"
#include "runners/train/interrupts.hpp"
#include "runners/train/trainer.hpp"

namespace harl::cli {
namespace {

constexpr std::array kModelledCores = {16, 64};

struct IterationTime {
  double whole;
  double serial;
  double modelled;
};

/// A run that cuts its work for some number of cores, and does all of it on this thread.
class ModelledRun {
 public:
  ModelledRun(const Settings& settings, int cores)
      : cores_(cores), trainer_(make_trainer(settings, cores)) {
    iterate();  // The first iteration allocates.
  }

  IterationTime iterate() {
    SectionProfile profile(cores_);
    const double start = thread_seconds();
    trainer_.collect();
    trainer_.update();
    const double whole = thread_seconds() - start;
    const double serial = whole - profile.seconds();
    return {whole, serial, serial + profile.modelled_seconds()};
  }

 private:
  static Trainer make_trainer(Settings settings, int cores) {
    settings.push_back(Setting::written("algo_args.device.torch_threads", cores, "the model"));
    settings.push_back(
        Setting::written("algo_args.train.num_env_steps", 1'000'000'000, "the model"));
    const SectionProfile profile(cores);
    return {Experiment(settings), Ranks::alone()};
  }

  int cores_;
  Trainer trainer_;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

Json model_scaling(const Settings& settings, int iterations) {
  ModelledRun alone(settings, 1);
  std::vector<double> shares;
  std::vector<std::vector<double>> gains;
  for (const int cores : kModelledCores) {
    ModelledRun wide(settings, cores);
    std::vector<double>& own = gains.emplace_back();
    do {
      const IterationTime one = alone.iterate();
      shares.push_back(one.serial / one.whole);
      own.push_back(one.whole / wide.iterate().modelled);
    } while (std::ssize(own) < iterations && pending_interrupt() == 0);
  }
  const double share = median(shares);
  Json model = Json::array();
  for (size_t index = 0; index < gains.size(); ++index) {
    const int cores = kModelledCores.at(index);
    model.push_back({{"cores", cores},
                     {"bound_by_serial_share", 1 / (share + (1 - share) / cores)},
                     {"bound_by_tasks", median(gains[index])}});
  }
  return {{"serial_share", share}, {"model", model}};
}

std::string describe_model(const Json& figures) {
  std::string words = text("{:.2f}% of a one-thread iteration is outside parallel sections\n",
                           100 * figures["serial_share"].get<double>());
  for (const Json& bound : figures["model"]) {
    words +=
        text("     model of {} cores: at most {:.1f}x by that share, and {:.1f}x by the tasks\n",
             bound["cores"].get<int>(), bound["bound_by_serial_share"].get<double>(),
             bound["bound_by_tasks"].get<double>());
  }
  return words;
}

}  // namespace harl::cli
