#include "envs/mujoco/task_options.hpp"

#include "envs/gym/task.hpp"
#include "harl/core/config/versions.hpp"

namespace harl::mujoco {
namespace {

const Option<std::string> kCapsuleInertia(
    gym::task_options, "capsule_inertia", "auto",
    "The masses and inertias of MuJoCo's limbs: cylinder as in MuJoCo 2.1 and the HARL paper, or "
    "exact. auto is cylinder in v2 and exact in v5.",
    one_of({"auto", "exact", "cylinder"}));
const Version1Default kEarlierCapsuleInertia(kCapsuleInertia, {R"("exact")"});

const Option<std::string> kControlCost(
    gym::task_options, "control_cost", "auto",
    "What MuJoCo's control cost is charged on: raw actions as in HARL, or clipped ones. auto is "
    "raw in v2 and clipped in v5.",
    one_of({"auto", "clipped", "raw"}));
const Version1Default kEarlierControlCost(kControlCost, {R"("clipped")"});

/// Whether an option has the value that it has in the paper's tasks.
bool is_papers(const std::string& value, std::string_view papers, Version version) {
  return value == "auto" ? version == Version::kV2 : value == papers;
}

}  // namespace

CapsuleInertia capsule_inertia(const Config& config, Version version) {
  return is_papers(config[kCapsuleInertia], "cylinder", version) ? CapsuleInertia::kCylinder
                                                                 : CapsuleInertia::kExact;
}

bool charges_raw_actions(const Config& config, Version version) {
  return is_papers(config[kControlCost], "raw", version);
}

std::map<std::string, std::string> settled_options(const Config& config, Version version) {
  const bool is_cylinder = capsule_inertia(config, version) == CapsuleInertia::kCylinder;
  return {{kCapsuleInertia.name(), is_cylinder ? "cylinder" : "exact"},
          {kControlCost.name(), charges_raw_actions(config, version) ? "raw" : "clipped"}};
}

}  // namespace harl::mujoco
