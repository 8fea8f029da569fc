#pragma once

#include <memory>
#include <string>
#include <vector>

#include "envs/environment.hpp"

namespace harl::testing {

/// `env_args` is a JSON object.
EnvironmentFactory configure_environment(const std::string& family, const std::string& env_args);

/// Steps one environment by hand, with vectors in place of slots.
class Stepper {
 public:
  Stepper(const std::string& family, const std::string& env_args, uint64_t seed = 0);

  const TaskSpec& spec() const { return environment_->spec(); }
  Environment& environment() { return *environment_; }

  void reset() { environment_->reset(random); }
  /// Leaves what happened in `rewards`, `terminated` and `truncated`.
  void step(const std::vector<std::vector<float>>& actions);
  std::vector<float> observation(int agent) const;

  /// Replaces one of the fields that the environment saves, which is how a test sets up a state.
  template <class T>
  void set(const std::string& field, T value) {
    StoredArrays state = saved();
    const std::vector<int64_t> shape = state.at(field).shape;
    state.erase(field);
    Archive::saving_to(state).field(field, value);
    state.at(field).shape = shape;
    environment_->serialize(Archive::restoring_from(state));
  }
  StoredArrays saved();

  RandomStream random;
  std::vector<float> rewards;
  std::vector<uint8_t> terminated;
  std::vector<uint8_t> truncated;

 private:
  std::unique_ptr<Environment> environment_;
};

std::vector<float> state_of(Stepper& game, int agent = 0);
std::vector<uint8_t> mask_of(Stepper& game, int agent);

}  // namespace harl::testing
