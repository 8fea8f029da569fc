#pragma once

#include "envs/environment.hpp"
#include "envs/mujoco/body.hpp"

namespace harl::mujoco {

/// The scenario as a task of the family `gym`: one agent sets every motor and sees the whole body.
EnvironmentFactory configure_single_agent(const Scenario& scenario, const Config& config);

}  // namespace harl::mujoco
