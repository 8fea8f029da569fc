#include "envs/mujoco/view.hpp"

#include <set>

namespace harl::mujoco {
namespace {

constexpr int kInertiaWidth = 10;
constexpr int kSpatialWidth = 6;

int root_positions(const Body& body) { return body.shape.positions - std::ssize(body.joints); }
int root_velocities(const Body& body) { return body.shape.velocities - std::ssize(body.joints); }

Joints by_name(const Body& body, Joints joints) {
  std::ranges::sort(joints, {}, [&](int joint) { return body.joints[joint].name; });
  return joints;
}

/// The neighbours of `ring` that are not yet in `reached`, to which they are added.
Joints next_ring(const Body& body, const Joints& ring, std::set<int>& reached) {
  Joints next;
  for (const Joints& group : body.neighbours) {
    if (std::ranges::find_first_of(group, ring) == group.end()) continue;
    for (const int joint : group) {
      if (reached.insert(joint).second) next.push_back(joint);
    }
  }
  return next;
}

void add_angle(View& view, const Body& body, int joint) {
  view.add(Field::kPositions, root_positions(body) + joint, root_positions(body) + joint + 1);
}

/// A link that several of an agent's joints share is observed once, with the first of them.
void add_own_joint(View& view, const Body& body, int joint, std::set<int>& seen_links) {
  std::vector<int> links;
  for (const int link : body.joints[joint].links) {
    if (seen_links.insert(link).second) links.push_back(link);
  }
  const auto add_links = [&](Field field, int width, double limit = kUnlimited) {
    for (const int link : links) view.add(field, link * width, (link + 1) * width, limit);
  };
  const int velocity = root_velocities(body) + joint;

  add_angle(view, body, joint);
  if (const int root = body.joints[joint].root_velocity; root >= 0) {
    view.add(Field::kVelocities, root, root + 1, body.partial_speed_limit);
  }
  view.add(Field::kVelocities, velocity, velocity + 1, body.partial_speed_limit);
  if (body.senses >= Senses::kDynamics) {
    add_links(Field::kInertias, kInertiaWidth);
    add_links(Field::kLinkVelocities, kSpatialWidth);
    view.add(Field::kMotorForces, velocity, velocity + 1);
  }
  if (body.senses >= Senses::kContacts) {
    add_links(Field::kContactForces, kSpatialWidth, body.force_limit);
  }
}

}  // namespace

View whole_view(const Scenario& scenario) {
  const Body& body = *scenario.body;
  const auto [positions, velocities, links] = body.shape;
  // v5 leaves out what is always zero: the world's link, and the motors' forces on the root.
  const bool trimmed = scenario.version == Version::kV5;
  const int first_link = trimmed ? 1 : 0;

  View view;
  view.add(Field::kPositions, body.hidden_positions, positions);
  view.add(Field::kVelocities, 0, velocities, body.speed_limit);
  if (body.senses >= Senses::kDynamics) {
    view.add(Field::kInertias, first_link * kInertiaWidth, links * kInertiaWidth);
    view.add(Field::kLinkVelocities, first_link * kSpatialWidth, links * kSpatialWidth);
    view.add(Field::kMotorForces, trimmed ? root_velocities(body) : 0, velocities);
  }
  if (body.senses >= Senses::kContacts) {
    view.add(Field::kContactForces, first_link * kSpatialWidth, links * kSpatialWidth,
             body.force_limit);
  }
  return view;
}

View partial_view(const Body& body, const Joints& own, int depth) {
  View view;
  std::set<int> seen_links;
  for (const int joint : by_name(body, own)) add_own_joint(view, body, joint, seen_links);

  std::set<int> reached(own.begin(), own.end());
  Joints ring = own;
  for (int distance = 0; distance < depth && !ring.empty(); ++distance) {
    ring = by_name(body, next_ring(body, ring, reached));
    for (const int joint : ring) add_angle(view, body, joint);
  }

  view.add(Field::kPositions, body.hidden_positions, root_positions(body));
  view.add(Field::kVelocities, body.private_velocities, root_velocities(body),
           body.partial_speed_limit);
  return view;
}

}  // namespace harl::mujoco
