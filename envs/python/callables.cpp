#include "envs/python/callables.hpp"

#include <map>

#include <nlohmann/json.hpp>

#include "envs/python/description.hpp"
#include "envs/python/python_environment.hpp"

namespace harl::python {
namespace {

OptionGroup options("env_args");
const Option<std::string> kName(options, "callable", "",
                                "Written by pyharl: the name of the function that was given as "
                                "`env`, and a hash of its code and of the values that it uses.");
const Option<std::string> kId(options, "callable_id", "",
                              "Written by pyharl: what finds that function in the same process.");

OptionGroup vmas_options("env_args");
const Option<std::string> kScenario(vmas_options, "scenario", "navigation",
                                    "One of VMAS's scenarios, whose own settings go in `kwargs`.");
const Option<bool> kContinuous(vmas_options, "continuous_actions", true,
                               "Box actions instead of Discrete ones.");
const Option<int> kMaxSteps(vmas_options, "max_steps", 100, "The time limit of an episode.",
                            at_least(1));

OptionGroup description_options("env_args");
const Option<std::string> kDescription(
    description_options, "callable_description", "",
    "Written by a run: the environment's spaces, so that its policies load without it.");

std::map<std::string, std::function<EnvironmentFactory(const Config&)>>& provided() {
  static std::map<std::string, std::function<EnvironmentFactory(const Config&)>> all;
  return all;
}

/// It has the spec of an environment that is not provided, and cannot be played.
class MissingEnvironment : public Environment {
 public:
  MissingEnvironment(TaskSpec spec, std::string advice)
      : spec_(std::move(spec)), advice_(std::move(advice)) {}

  const TaskSpec& spec() const override { return spec_; }
  void reset(RandomStream& /*random*/) override { refuse(); }
  void step(Actions /*actions*/, const Outcome& /*outcome*/, RandomStream& /*random*/) override {
    refuse();
  }
  void observe(int /*agent*/, const ObservationSlot& /*slot*/) const override { refuse(); }
  void serialize(const Archive& /*archive*/) override { refuse(); }

 private:
  [[noreturn]] void refuse() const { throw ConfigError(advice_); }

  TaskSpec spec_;
  std::string advice_;
};

EnvironmentFactory configure(const Config& config, const std::string& id,
                             const std::string& advice) {
  const std::string description = config[kDescription];
  if (const auto found = provided().find(id); found != provided().end()) {
    return found->second(config);
  }
  if (description.empty()) throw ConfigError(advice);
  try {
    return [advice, spec = read_spec(Json::parse(description))] {
      return std::make_unique<MissingEnvironment>(spec, advice);
    };
  } catch (const Json::exception&) {
    throw ConfigError(text("{} is not as a run writes it", kDescription.path()));
  }
}

EnvironmentFactory configure_callable(const Config& config) {
  return configure(
      config, "callable " + config[kId],
      text("the environment is that of the Python callable {}, and a config holds no code; give "
           "the callable to pyharl as env=, or name it with --env pettingzoo --factory "
           "FILE.py:FUNCTION",
           in_quotes(config[kName])));
}

EnvironmentFactory configure_vmas(const Config& config) {
  return configure(config, "vmas",
                   "VMAS runs inside Python; use the package pyharl, or that package's `harl`");
}

const Registration<EnvironmentFamily> callable({
    .name = "callable",
    .help = "A Python environment that a function makes, given to pyharl as env=.",
    .options = options_with({&options, &description_options}),
    .configure = configure_callable,
    .tasks = no_tasks,
    .code_options = common_code_options,
    .keeps_description_in = &kDescription,
});

const Registration<EnvironmentFamily> vmas({
    .name = "vmas",
    .help = "The vectorised multi-agent simulator, which needs the package pyharl.",
    .options = options_with({&vmas_options, &description_options}),
    .configure = configure_vmas,
    .tasks = no_tasks,
    .code_options = common_code_options,
    .keeps_description_in = &kDescription,
});

}  // namespace

void provide_callable(const std::string& id,
                      std::function<EnvironmentFactory(const Config&)> configure) {
  provided()[id] = std::move(configure);
}

}  // namespace harl::python
