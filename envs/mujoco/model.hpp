#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include <mujoco/mujoco.h>

namespace harl::mujoco {

/// A compiled model. It never changes, so all copies of an environment share one.
using Model = std::shared_ptr<const mjModel>;

/// Where a capsule's mass and inertia come from. It collides and is drawn as a capsule either way.
enum class CapsuleInertia {
  kExact,
  /// A cylinder that is longer by half the radius at each end, as in MuJoCo 2.1.0.
  kCylinder,
};

/// The variable HARL_MUJOCO_MODELS, or else the folder in Gymnasium that the build found.
std::filesystem::path models_folder();

/// Compiles a file of `models_folder()`; a missing or bad one is a ConfigError. From the first call
/// on, MuJoCo prints and logs nothing in this process, and its fatal errors are RunErrors.
Model load_model(std::string_view file, CapsuleInertia capsules = CapsuleInertia::kExact);

}  // namespace harl::mujoco
