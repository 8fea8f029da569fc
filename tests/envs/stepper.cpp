#include "tests/envs/stepper.hpp"

#include <nlohmann/json.hpp>

namespace harl::testing {

EnvironmentFactory configure_environment(const std::string& family, const std::string& env_args) {
  const EnvironmentFamily& entry = Registry<EnvironmentFamily>::find(family);
  const Json document = {{"env_args", Json::parse(env_args)}};
  return make_factory(entry,
                      Config(environment_options(entry), settings_from_json(document, "test")));
}

Stepper::Stepper(const std::string& family, const std::string& env_args, uint64_t seed)
    : random(seed), environment_(configure_environment(family, env_args)()) {
  reset();
}

void Stepper::step(const std::vector<std::vector<float>>& actions) {
  rewards.assign(actions.size(), 0);
  terminated.assign(actions.size(), 0);
  truncated.assign(actions.size(), 0);
  const std::vector<std::span<const float>> views(actions.begin(), actions.end());
  environment_->step(views, {rewards, terminated, truncated}, random);
}

std::vector<float> Stepper::observation(int agent) const {
  const Space& space = spec().agents.at(agent).observation;
  std::vector<float> values(space.value_count());
  std::vector<uint8_t> pixels(space.pixel_count());
  environment_->observe(agent, {values, pixels});
  return values;
}

StoredArrays Stepper::saved() {
  StoredArrays state;
  environment_->serialize(Archive::saving_to(state));
  return state;
}

std::vector<float> state_of(Stepper& game, int agent) {
  std::vector<float> values(game.spec().state->value_count(), -7);
  game.environment().observe_state(agent, {values});
  return values;
}

std::vector<uint8_t> mask_of(Stepper& game, int agent) {
  std::vector<uint8_t> mask(game.spec().agents.at(agent).action.mask_width(), 7);
  game.environment().available_actions(agent, mask);
  return mask;
}

}  // namespace harl::testing
