// The physics of the multi-agent particle environments (Lowe et al., 2017), as PettingZoo has it.
//
// Discs of unit mass move in an unbounded plane, in steps of 0.1 s. Each step keeps three quarters
// of a disc's velocity and adds its own thrust and a soft repulsion from the discs that it
// overlaps, up to its speed limit. Agents may also utter a message, which others observe from the
// next step on.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "harl/core/archive.hpp"

namespace harl::mpe {

/// The tasks of PettingZoo 1.22.2, on which HARL's results were measured, or those of mpe2 1.2.0.
enum class Edition { k2022, kCurrent };

inline constexpr double kUnlimited = std::numeric_limits<double>::infinity();

struct Point {
  double x = 0;
  double y = 0;

  Point operator+(Point other) const { return {x + other.x, y + other.y}; }
  Point operator-(Point other) const { return {x - other.x, y - other.y}; }
  Point operator*(double factor) const { return {x * factor, y * factor}; }
  double squared_length() const { return x * x + y * y; }
  double length() const { return std::sqrt(squared_length()); }
};

struct Body {
  double radius = 0.05;
  bool collides = false;
  bool movable = false;
  Point position;
  Point velocity;
};

struct Agent {
  std::string name;
  Body body{.movable = true};
  bool speaks = false;
  bool adversary = false;
  /// The thrust of a move at full strength.
  double acceleration = 5;
  double speed_limit = kUnlimited;
  /// The landmark that the scenario has picked for this agent; -1 for an agent that never has one.
  int goal = -1;
  Point thrust;
  /// `World::message_size` long, and all zero for an agent that does not speak.
  std::vector<double> message;
};

struct World {
  /// Moves every body by one step under the agents' thrust.
  void advance(Edition edition);
  void serialize(const Archive& archive);

  std::vector<Agent> agents;
  std::vector<Body> landmarks;
  int message_size = 0;
  /// Landmarks start in the square of this half-width about the origin. For agents it is 1.
  double landmark_extent = 1;
};

inline double distance(const Body& a, const Body& b) { return (a.position - b.position).length(); }
inline bool touch(const Body& a, const Body& b) { return distance(a, b) < a.radius + b.radius; }

/// The distance from `body` to the nearest of some agents.
inline double nearest_distance(const Body& body, std::span<const Agent> agents) {
  double nearest = kUnlimited;
  for (const Agent& agent : agents) nearest = std::min(nearest, distance(agent.body, body));
  return nearest;
}

inline int count_touching(const Body& body, std::span<const Agent> agents) {
  return std::ranges::count_if(agents, [&](const Agent& agent) { return touch(agent.body, body); });
}

}  // namespace harl::mpe
