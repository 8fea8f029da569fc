// The rules that Gymnasium's MuJoCo tasks have in common:
//
//   reward = goal + healthy reward - control cost - contact cost
//
// v5 withholds the healthy reward on the step that falls, and v2 pays it. v2 has no contact forces:
// Gym never asked for them, and MuJoCo has not computed them unasked since version 2.0.
#include "envs/mujoco/robot.hpp"

#include <algorithm>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::mujoco {
namespace {

constexpr double kLargestContactCost = 10;

double sum_of_squares(std::span<const double> values, double limit = kUnlimited) {
  double sum = 0;
  for (const double value : values) sum += std::min(value * value, limit * limit);
  return sum;
}

double centre_of_mass_x(const mjModel& model, const mjData& data) {
  double moment = 0;
  for (mjtSize link = 0; link < model.nbody; ++link) {
    moment += model.body_mass[link] * data.xipos[3 * link];
  }
  return moment / mj_getTotalmass(&model);
}

}  // namespace

Model load_model(const Scenario& scenario, CapsuleInertia capsules) {
  const Body& body = *scenario.body;
  const bool revised = scenario.version == Version::kV5 && !body.v5_model_file.empty();
  const std::string& file = revised ? body.v5_model_file : body.model_file;
  Model model = load_model(file, capsules);

  const auto sizes = [](int64_t positions, int64_t velocities, int64_t links, int64_t motors) {
    return text("{} positions, {} velocities, {} bodies and {} motors", positions, velocities,
                links, motors);
  };
  const std::string found = sizes(model->nq, model->nv, model->nbody, model->nu);
  const std::string needed =
      sizes(body.shape.positions, body.shape.velocities, body.shape.links, std::ssize(body.joints));
  if (found != needed) {
    throw ConfigError(text("the MuJoCo model {} has {}; {} needs {}",
                           (models_folder() / file).string(), found, scenario.name(), needed));
  }
  return model;
}

Space motor_space(const mjModel& model, std::span<const int> motors) {
  std::vector<float> low;
  std::vector<float> high;
  for (const int motor : motors) {
    low.push_back(model.actuator_ctrlrange[2 * motor]);
    high.push_back(model.actuator_ctrlrange[2 * motor + 1]);
  }
  return Space::box(std::move(low), std::move(high));
}

Robot::Robot(const Scenario& scenario, Model model)
    : body_(*scenario.body), version_(scenario.version), simulation_(std::move(model)) {}

void Robot::reset(RandomStream& random) {
  const double noise = body_.reset_noise;
  simulation_.clear();
  for (double& position : simulation_.positions()) position += random.uniform(-noise, noise);
  for (double& velocity : simulation_.velocities()) {
    velocity = noise * (body_.normal_velocity_noise ? random.normal() : random.uniform(-1, 1));
  }
  simulation_.derive();
}

Robot::Result Robot::step() {
  const double before = progress();
  simulation_.advance(body_.frame_skip);
  const double time_step = simulation_.model().opt.timestep;
  const double achieved = body_.goal == Goal::kHeight
                              ? progress() / time_step
                              : (progress() - before) / (time_step * body_.frame_skip);
  const bool fell =
      body_.healthy != nullptr && !body_.healthy(simulation_.positions(), simulation_.velocities());

  double reward =
      body_.goal_weight * achieved - body_.control_cost * sum_of_squares(simulation_.controls());
  if (!fell || version_ == Version::kV2) reward += body_.healthy_reward;
  if (version_ == Version::kV5 && body_.senses >= Senses::kContacts) {
    simulation_.compute_contact_forces();
    const double impact = sum_of_squares(simulation_[Field::kContactForces], body_.force_limit);
    reward -= std::min(body_.contact_cost * impact, kLargestContactCost);
  }
  return {reward, fell};
}

double Robot::progress() const {
  const mjData& data = simulation_.data();
  switch (body_.goal) {
    case Goal::kRootSpeed:
      return data.qpos[0];
    case Goal::kTorsoSpeed:
      return data.xpos[3];
    case Goal::kCentreSpeed:
      return centre_of_mass_x(simulation_.model(), data);
    case Goal::kHeight:
      break;
  }
  return data.qpos[2];
}

}  // namespace harl::mujoco
