// Specs as the JSON that pyharl/spaces.py reads.
#pragma once

#include "harl/core/config/json.hpp"
#include "harl/core/spaces/task_spec.hpp"

namespace harl::bindings {

Json space_json(const Space& space);
Json agent_json(const AgentSpec& agent);
Json task_json(const TaskSpec& task);

}  // namespace harl::bindings
