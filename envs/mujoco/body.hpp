#pragma once

#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/config/provenance.hpp"

namespace harl::mujoco {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

/// What a body is paid for.
enum class Goal {
  kRootSpeed,    // Along x, of the first position.
  kTorsoSpeed,   // Along x, of the first link.
  kCentreSpeed,  // Along x, of the centre of mass.
  kHeight,       // Of the root, divided by the model's time step.
};

/// What is observed of a body. Each includes the ones before it.
enum class Senses {
  kJoints,    // Positions and velocities.
  kContacts,  // The contact forces on each link.
  kDynamics,  // Each link's inertia and velocity, and the motors' forces.
};

/// A joint with a motor, as Gymnasium-Robotics describes it. "Link" is MuJoCo's "body".
struct Joint {
  /// An agent observes joints in the alphabetical order of these.
  std::string name;
  int motor = 0;
  /// The links that the joint's agent senses.
  std::vector<int> links;
  /// A velocity of the root that is observed just before the joint's own, or -1.
  int root_velocity = -1;
};

/// Indices into `Body::joints`.
using Joints = std::vector<int>;

struct Partition {
  std::string name;
  /// Each agent's joints, in the order of its actions.
  std::vector<Joints> agents;
};

/// `agents` agents that take `joints` joints each, in order.
Partition even_partition(int agents, int joints);

/// The sizes of a model, which the rules' indices rely on. The world counts as link 0.
struct Shape {
  int positions = 0;
  int velocities = 0;
  int links = 0;
};

/// The rules of one of Gymnasium's MuJoCo tasks, and the ways of sharing it among agents.
struct Body {
  static constexpr std::string_view kKind = "body";

  std::string name;
  std::string model_file;
  /// Only if it differs from `model_file`.
  std::string v5_model_file;
  Shape shape;
  int frame_skip = 1;

  /// Starts are uniform within this distance of the model's pose and of rest.
  double reset_noise = 0;
  /// The first velocities are normal instead, with `reset_noise` as their standard deviation.
  bool normal_velocity_noise = false;

  Goal goal = Goal::kRootSpeed;
  double goal_weight = 1;
  double healthy_reward = 0;
  /// The weights of the sums of squares that are subtracted from the reward.
  double control_cost = 0;
  double contact_cost = 0;
  /// The episode ends when this is false. Null for a body that cannot fall.
  bool (*healthy)(std::span<const double> positions, std::span<const double> velocities) = nullptr;

  Senses senses = Senses::kJoints;
  /// The leading positions, which say where on the floor the body is, and are not observed.
  int hidden_positions = 1;
  /// The leading velocities that are left out of what all agents see of the root.
  int private_velocities = 0;
  /// Velocities are clipped to these in the whole observation and in a partial one.
  double speed_limit = kUnlimited;
  double partial_speed_limit = kUnlimited;
  /// Contact forces are clipped to this, in observations and in their cost.
  double force_limit = kUnlimited;

  /// In the order of the model's last positions and velocities; those before are the root's.
  std::vector<Joint> joints;
  /// Groups of joints that are all next to each other.
  std::vector<Joints> neighbours;
  std::vector<Partition> partitions;
};

/// Declared at namespace scope, it adds the body's scenarios to `gym` and to `mamujoco`.
struct BodyRegistration {
  explicit BodyRegistration(const Body& body, bool built_in = kIsBuiltIn);
};

enum class Version { kV2, kV5 };

/// A body under Gym's v2 rules or Gymnasium's v5 ones.
struct Scenario {
  const Body* body;
  Version version;

  /// For example "Ant-v2".
  std::string name() const;
};

/// Both versions of every body.
std::vector<Scenario> all_scenarios();

}  // namespace harl::mujoco
