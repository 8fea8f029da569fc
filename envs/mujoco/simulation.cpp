#include "envs/mujoco/simulation.hpp"

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::mujoco {
namespace {

std::span<double> values(double* first, mjtSize count) {
  return {first, static_cast<size_t>(count)};
}

}  // namespace

Simulation::Simulation(Model model)
    : model_(std::move(model)), data_(mj_makeData(model_.get()), mj_deleteData) {}

void Simulation::clear() { mj_resetData(model_.get(), data_.get()); }

void Simulation::derive() { mj_forward(model_.get(), data_.get()); }

void Simulation::advance(int count) {
  for (int step = 0; step < count; ++step) {
    mj_step(model_.get(), data_.get());
    require_no_warning();
  }
  // MuJoCo checks a state when the next step begins, and after a fall there is no next step.
  mj_checkPos(model_.get(), data_.get());
  mj_checkVel(model_.get(), data_.get());
  require_no_warning();
}

void Simulation::compute_contact_forces() { mj_rnePostConstraint(model_.get(), data_.get()); }

void Simulation::serialize(const Archive& archive) {
  if (archive.restoring()) clear();
  archive.field("qpos", positions());
  archive.field("qvel", velocities());
  archive.field("qacc_warmstart", values(data_->qacc_warmstart, model_->nv));
  // A step leaves these as they were before its last integration, so the state does not give them.
  archive.field("xpos", values(data_->xpos, 3 * model_->nbody));
  archive.field("xipos", values(data_->xipos, 3 * model_->nbody));
  archive.field("cinert", array(Field::kInertias));
  archive.field("cvel", array(Field::kLinkVelocities));
  archive.field("qfrc_actuator", array(Field::kMotorForces));
  archive.field("cfrc_ext", array(Field::kContactForces));
}

std::span<double> Simulation::array(Field field) const {
  switch (field) {
    case Field::kPositions:
      return values(data_->qpos, model_->nq);
    case Field::kVelocities:
      return values(data_->qvel, model_->nv);
    case Field::kInertias:
      return values(data_->cinert, 10 * model_->nbody);
    case Field::kLinkVelocities:
      return values(data_->cvel, 6 * model_->nbody);
    case Field::kMotorForces:
      return values(data_->qfrc_actuator, model_->nv);
    case Field::kContactForces:
      break;
  }
  return values(data_->cfrc_ext, 6 * model_->nbody);
}

void Simulation::require_no_warning() const {
  for (int kind = 0; kind < mjNWARNING; ++kind) {
    if (data_->warning[kind].number == 0) continue;
    const std::string reason = mju_warningText(kind, data_->warning[kind].lastinfo);
    if (kind == mjWARN_BADQPOS || kind == mjWARN_BADQVEL || kind == mjWARN_BADQACC) {
      throw NonFiniteError(text("the MuJoCo simulation diverged: {}", reason));
    }
    throw RunError(text("the MuJoCo simulation failed: {}", reason));
  }
}

}  // namespace harl::mujoco
