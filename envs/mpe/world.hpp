// The physics of the multi-agent particle environments (Lowe et al., 2017), as PettingZoo has it.
//
// Discs of unit mass move in an unbounded plane, in steps of 0.1 s. Each step keeps three quarters
// of a disc's velocity and adds its own thrust and a soft repulsion from the discs that it
// overlaps. Agents may also utter a message, which others observe from the next step on.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "harl/core/archive.hpp"

namespace harl::mpe {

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
  /// The landmark that the scenario has picked for this agent, or -1.
  int goal = -1;
  Point thrust;
  /// `World::message_size` long, and all zero for an agent that does not speak.
  std::vector<double> message;
};

struct World {
  /// Moves every body by one step under the agents' thrust.
  void advance();
  void serialize(const Archive& archive);

  std::vector<Agent> agents;
  std::vector<Body> landmarks;
  int message_size = 0;
};

inline double distance(const Body& a, const Body& b) { return (a.position - b.position).length(); }
inline bool touch(const Body& a, const Body& b) { return distance(a, b) < a.radius + b.radius; }

}  // namespace harl::mpe
