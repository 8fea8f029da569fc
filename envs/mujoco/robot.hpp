#pragma once

#include "envs/mujoco/body.hpp"
#include "envs/mujoco/simulation.hpp"
#include "harl/core/spaces/space.hpp"
#include "harl/core/util/random.hpp"

namespace harl::mujoco {

/// The scenario's model. A file that holds another body is a ConfigError.
Model load_model(const Scenario& scenario, CapsuleInertia capsules = CapsuleInertia::kExact);

/// The values that the motors take, in the order given.
Space motor_space(const mjModel& model, std::span<const int> motors);

/// A body under its rules, whoever sets its controls: starts, rewards and falls.
class Robot {
 public:
  struct Result {
    double reward = 0;
    bool fell = false;
  };

  Robot(const Scenario& scenario, Model model);

  Simulation& simulation() { return simulation_; }
  const Simulation& simulation() const { return simulation_; }

  double step_seconds() const { return simulation_.model().opt.timestep * body_.frame_skip; }

  void reset(RandomStream& random);
  /// Holds the simulation's controls for one step of the task.
  Result step();

 private:
  /// The length whose growth, or for `Goal::kHeight` whose size, is rewarded.
  double progress() const;

  const Body& body_;
  Version version_;
  Simulation simulation_;
};

}  // namespace harl::mujoco
