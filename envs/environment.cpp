#include "envs/environment.hpp"

#include "envs/padding.hpp"
#include "harl/core/config/versions.hpp"

namespace harl {
namespace {

OptionGroup common_options("env_args");
const Option<std::string> kStateType(
    common_options, "state_type", "EP",
    "EP: the critic has one input and value for the team. FP: one for each agent, from the agent's "
    "own view of the state or, where the environment has none, the state and the agent's id.",
    one_of({"EP", "FP"}));
const Version1Default kEarlierStateType(kStateType, {R"("EP")"});

}  // namespace

const Option<bool> kPadAgents(
    common_options, "pad_agents", false,
    "Pad unlike agents to the widest, as HARL does. Loading HARL's weights turns it on.");

OptionGroup trust_options("env_args");
const Option<bool> kTrustCode(
    trust_options, "trust_code", false,
    "Run the code that a run folder's config names, without asking. It counts only on the command "
    "line.");

EnvironmentFactory make_factory(const EnvironmentFamily& family, const Config& config) {
  if (family.code_options) config[kTrustCode];  // It had its effect before this config was made.
  EnvironmentFactory make = family.configure(config);
  if (!config[kPadAgents]) return make;
  return [make, config] {
    std::unique_ptr<Environment> environment = make();
    const Environment* unpadded = environment.get();
    environment = pad_agents(std::move(environment));
    if (environment.get() == unpadded) config.forget_read(kPadAgents);
    return environment;
  };
}

StateType state_type(const Config& config) {
  return config[kStateType] == "FP" ? StateType::kFeaturePruned : StateType::kEnvironmentProvided;
}

OptionGroups environment_options(const EnvironmentFamily& family) {
  OptionGroups groups = family.options;
  groups.push_back(&common_options);
  return groups;
}

}  // namespace harl
