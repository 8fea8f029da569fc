#pragma once

#include <memory>
#include <span>

#include "envs/mujoco/model.hpp"
#include "harl/core/util/archive.hpp"

namespace harl::mujoco {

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
