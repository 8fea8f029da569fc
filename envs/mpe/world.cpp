#include "envs/mpe/world.hpp"

#include <algorithm>

#include "harl/core/text.hpp"

namespace harl::mpe {
namespace {

constexpr double kTimeStep = 0.1;
constexpr double kVelocityKept = 0.75;
constexpr double kContactStiffness = 100;
constexpr double kContactSoftness = 1e-3;

/// The push on `a` away from `b`: a softplus of their overlap.
Point contact_force(const Body& a, const Body& b) {
  if (!a.collides || !b.collides) return {};
  const double apart = distance(a, b);
  const double overlap = (a.radius + b.radius - apart) / kContactSoftness;
  // Below -40 the force is under 1e-18. Discs on one spot have no direction to part in.
  if (overlap < -40 || apart == 0) return {};
  const double softplus = std::max(overlap, 0.0) + std::log1p(std::exp(-std::abs(overlap)));
  return (a.position - b.position) * (kContactStiffness * kContactSoftness * softplus / apart);
}

void serialize_body(const Archive& archive, Body& body) {
  archive.field("x", body.position.x);
  archive.field("y", body.position.y);
  archive.field("vx", body.velocity.x);
  archive.field("vy", body.velocity.y);
}

}  // namespace

void World::advance(Edition edition) {
  for (size_t i = 0; i < agents.size(); ++i) {
    for (size_t j = i + 1; j < agents.size(); ++j) {
      const Point push = contact_force(agents[i].body, agents[j].body);
      agents[i].thrust = agents[i].thrust + push;
      agents[j].thrust = agents[j].thrust - push;
    }
  }
  for (Agent& agent : agents) {
    Body& body = agent.body;
    if (!body.movable) continue;
    for (const Body& landmark : landmarks)
      agent.thrust = agent.thrust + contact_force(body, landmark);
    const Point before = body.velocity;
    body.velocity = before * kVelocityKept + agent.thrust * kTimeStep;
    if (body.velocity.squared_length() > agent.speed_limit * agent.speed_limit) {
      body.velocity = body.velocity * (agent.speed_limit / body.velocity.length());
    }
    body.position =
        body.position + (edition == Edition::k2022 ? body.velocity : before) * kTimeStep;
  }
}

void World::serialize(const Archive& archive) {
  for (size_t i = 0; i < agents.size(); ++i) {
    const Archive scope = archive.scope(text("agent{}", i));
    serialize_body(scope, agents[i].body);
    const bool has_goal = agents[i].goal >= 0;
    const int last_landmark = static_cast<int>(landmarks.size()) - 1;
    scope.bounded_field("goal", agents[i].goal, has_goal ? 0 : -1, has_goal ? last_landmark : -1);
    scope.field("message", agents[i].message);
  }
  for (size_t i = 0; i < landmarks.size(); ++i) {
    serialize_body(archive.scope(text("landmark{}", i)), landmarks[i]);
  }
}

}  // namespace harl::mpe
