#include "envs/mpe/world.hpp"

#include "harl/core/util/text.hpp"

namespace harl::mpe {
namespace {

void serialize_body(const Archive& archive, Body& body) {
  archive.field("x", body.position.x);
  archive.field("y", body.position.y);
  archive.field("vx", body.velocity.x);
  archive.field("vy", body.velocity.y);
}

}  // namespace

void World::serialize(const Archive& archive) {
  for (size_t i = 0; i < agents.size(); ++i) {
    const Archive scope = archive.scope(text("agent{}", i));
    serialize_body(scope, agents[i].body);
    const bool has_goal = agents[i].goal >= 0;
    const int last_landmark = static_cast<int>(landmarks.size()) - 1;
    scope.bounded_field("goal", agents[i].goal, has_goal ? 0 : -1, has_goal ? last_landmark : -1);
    scope.field("message", agents[i].message());
  }
  for (size_t i = 0; i < landmarks.size(); ++i) {
    serialize_body(archive.scope(text("landmark{}", i)), landmarks[i]);
  }
}

}  // namespace harl::mpe
