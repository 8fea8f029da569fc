// The physics of the multi-agent particle environments (Lowe et al., 2017), as PettingZoo has it.
//
// Discs of unit mass move in an unbounded plane, in steps of 0.1 s. Each step keeps three quarters
// of a disc's velocity and adds its own thrust and a soft repulsion from the discs that it
// overlaps, up to its speed limit. Agents may also utter a message, which others observe from the
// next step on. Bodies are plain bytes, so that a GPU can hold them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "harl/core/system/portable.hpp"
#include "harl/core/util/archive.hpp"

namespace harl::mpe {

/// The tasks of PettingZoo 1.22.2, on which HARL's results were measured, or those of mpe2 1.2.0.
enum class Edition { k2022, kCurrent };

inline constexpr double kUnlimited = std::numeric_limits<double>::infinity();
inline constexpr int kMostWords = 10;

struct Point {
  double x = 0;
  double y = 0;

  HARL_PORTABLE Point operator+(Point other) const { return {x + other.x, y + other.y}; }
  HARL_PORTABLE Point operator-(Point other) const { return {x - other.x, y - other.y}; }
  HARL_PORTABLE Point operator*(double factor) const { return {x * factor, y * factor}; }
  HARL_PORTABLE double squared_length() const { return x * x + y * y; }
  HARL_PORTABLE double length() const { return std::sqrt(squared_length()); }
};

struct Body {
  double radius = 0.05;
  bool collides = false;
  bool movable = false;
  Point position;
  Point velocity;
};

struct Agent {
  std::string name() const { return std::string(role) + "_" + std::to_string(number); }
  /// All zero for an agent that does not speak.
  HARL_PORTABLE std::span<double> message() { return {words.data(), word_count}; }
  HARL_PORTABLE std::span<const double> message() const { return {words.data(), word_count}; }

  /// A string literal.
  const char* role = "agent";
  int number = 0;
  Body body{.movable = true};
  bool speaks = false;
  bool adversary = false;
  /// The thrust of a move at full strength.
  double acceleration = 5;
  double speed_limit = kUnlimited;
  /// The landmark that the scenario has picked for this agent; -1 for an agent that never has one.
  int goal = -1;
  Point thrust;
  /// The environment sets it to `World::message_size`.
  size_t word_count = 0;
  std::array<double, kMostWords> words{};
};

/// The bodies of a world, wherever they are kept.
struct Scene {
  std::span<Agent> agents;
  std::span<Body> landmarks;
};

struct World {
  Scene scene() { return {agents, landmarks}; }
  void serialize(const Archive& archive);

  std::vector<Agent> agents;
  std::vector<Body> landmarks;
  /// At most `kMostWords`.
  int message_size = 0;
  /// Landmarks start in the square of this half-width about the origin. For agents it is 1.
  double landmark_extent = 1;
};

HARL_PORTABLE inline double distance(const Body& a, const Body& b) {
  return (a.position - b.position).length();
}

HARL_PORTABLE inline bool touch(const Body& a, const Body& b) {
  return distance(a, b) < a.radius + b.radius;
}

/// The distance from `body` to the nearest of some agents.
HARL_PORTABLE inline double nearest_distance(const Body& body, std::span<const Agent> agents) {
  double nearest = kUnlimited;
  for (const Agent& agent : agents) nearest = std::min(nearest, distance(agent.body, body));
  return nearest;
}

HARL_PORTABLE inline int count_touching(const Body& body, std::span<const Agent> agents) {
  int count = 0;
  for (const Agent& agent : agents) count += touch(agent.body, body) ? 1 : 0;
  return count;
}

/// The push on `a` away from `b`: a softplus of their overlap.
HARL_PORTABLE inline Point contact_force(const Body& a, const Body& b) {
  constexpr double kStiffness = 100;
  constexpr double kSoftness = 1e-3;
  if (!a.collides || !b.collides) return {};
  const double apart = distance(a, b);
  const double overlap = (a.radius + b.radius - apart) / kSoftness;
  // Below -40 the force is under 1e-18. Discs on one spot have no direction to part in.
  if (overlap < -40 || apart == 0) return {};
  const double softplus = std::max(overlap, 0.0) + std::log1p(std::exp(-std::abs(overlap)));
  return (a.position - b.position) * (kStiffness * kSoftness * softplus / apart);
}

/// Moves every body by one step under the agents' thrust.
HARL_PORTABLE inline void move_bodies(const Scene& scene, Edition edition) {
  constexpr double kTimeStep = 0.1;
  constexpr double kVelocityKept = 0.75;
  const std::span<Agent> agents = scene.agents;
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
    for (const Body& landmark : scene.landmarks)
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

}  // namespace harl::mpe
