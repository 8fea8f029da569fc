// The families `pettingzoo` and `gymnasium`, which take any environment written for those APIs.
#include <nlohmann/json.hpp>

#include "envs/python/python_environment.hpp"
#include "harl/core/util/text.hpp"

namespace harl::python {
namespace {

OptionGroup factory_options("env_args");
const Option<std::string> kFactory(
    factory_options, "factory", "",
    "What makes the environment, as module:function or path/to/file.py:function. A class serves "
    "too.");

OptionGroup gymnasium_options("env_args");
const Option<std::string> kScenario(
    gymnasium_options, "scenario", "CartPole-v1",
    "The id that gymnasium.make takes; with module:ID, that module is imported first. `factory` "
    "overrides it.");

EnvironmentFactory configure_factory(const Config& config) {
  const std::string factory = config[kFactory];
  const size_t colon = factory.rfind(':');
  if (colon == std::string::npos || colon == 0 || colon + 1 == factory.size()) {
    throw ConfigError(text("{} is {}; it must be module:function or path/to/file.py:function",
                           kFactory.path(), in_quotes(factory)));
  }
  return host_in_workers(
      config, "factory",
      {{"place", factory.substr(0, colon)}, {"name", factory.substr(colon + 1)}});
}

EnvironmentFactory configure_gymnasium(const Config& config) {
  if (!config[kFactory].empty()) return configure_factory(config);
  return host_in_workers(config, "gymnasium", {{"scenario", config[kScenario]}});
}

std::vector<const OptionBase*> code_options(const Config& config) {
  std::vector<const OptionBase*> found = common_code_options(config);
  if (!config[kFactory].empty()) {
    found.push_back(&kFactory);
  } else if (config.has(kScenario) && config[kScenario].find(':') != std::string::npos) {
    found.push_back(&kScenario);
  }
  return found;
}

const Registration<EnvironmentFamily> pettingzoo({
    .name = "pettingzoo",
    .help = "A Python environment with PettingZoo's, HARL's or SMAC's API, named by --factory.",
    .options = options_with({&factory_options}),
    .configure = configure_factory,
    .tasks = no_tasks,
    .code_options = code_options,
});

const Registration<EnvironmentFamily> gymnasium({
    .name = "gymnasium",
    .help = "A Python environment with Gymnasium's API, named by --scenario or --factory.",
    .options = options_with({&gymnasium_options, &factory_options}),
    .configure = configure_gymnasium,
    .tasks = no_tasks,
    .code_options = code_options,
});

}  // namespace
}  // namespace harl::python
