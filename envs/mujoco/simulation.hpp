#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include <mujoco/mujoco.h>

#include "harl/core/archive.hpp"

namespace harl::mujoco {

/// A compiled model. It never changes, so all copies of an environment share one.
using Model = std::shared_ptr<const mjModel>;

/// The variable HARL_MUJOCO_MODELS, or else the folder in Gymnasium that the build found.
std::filesystem::path models_folder();

/// Compiles a file of `models_folder()`; a missing or bad one is a ConfigError. From the first call
/// on, MuJoCo prints and logs nothing in this process, and its fatal errors are RunErrors.
Model load_model(std::string_view file);

/// The arrays of mjData that agents observe.
enum class Field {
  kPositions,       // qpos
  kVelocities,      // qvel
  kInertias,        // cinert, [link][10]
  kLinkVelocities,  // cvel, [link][6]
  kMotorForces,     // qfrc_actuator, laid out as the velocities are
  kContactForces,   // cfrc_ext, [link][6]
};

/// One running copy of a model.
class Simulation {
 public:
  explicit Simulation(Model model);

  const mjModel& model() const { return *model_; }
  const Model& shared_model() const { return model_; }
  const mjData& data() const { return *data_; }
  std::span<const double> operator[](Field field) const { return array(field); }
  std::span<double> positions() { return array(Field::kPositions); }
  std::span<double> velocities() { return array(Field::kVelocities); }
  std::span<double> controls() { return {data_->ctrl, static_cast<size_t>(model_->nu)}; }

  /// Returns to the model's pose, at rest and with no memory of earlier steps.
  void clear();
  /// Computes what follows from the positions and velocities, except the contact forces.
  void derive();
  /// Takes `count` of MuJoCo's steps. Divergence is a NonFiniteError, and any other warning of
  /// MuJoCo's a RunError, since the physics is wrong after it.
  void advance(int count);
  /// MuJoCo leaves these at zero unless it is asked.
  void compute_contact_forces();

  void serialize(const Archive& archive);

 private:
  std::span<double> array(Field field) const;
  void require_no_warning() const;

  Model model_;
  std::unique_ptr<mjData, void (*)(mjData*)> data_;
};

}  // namespace harl::mujoco
