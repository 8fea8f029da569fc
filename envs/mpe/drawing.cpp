#include "envs/mpe/drawing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "envs/frame.hpp"
#include "envs/mpe/world.hpp"
#include "harl/core/util/text.hpp"

namespace harl::mpe {
namespace {

using Colour = Frame::Colour;

enum Hue : int { kBlue, kOrange, kGreen, kRed, kPurple };

constexpr Colour kStone = Frame::rgb(0x566074);
constexpr Colour kLeader = Frame::rgb(0x9E2A32);
/// In world_comm, a landmark at least this large is a forest.
constexpr double kForestRadius = 0.25;
/// In spread, an agent's centre this near covers a landmark.
constexpr double kCovering = 0.1;

Frame::Point place(const Body& body) { return {body.position.x, body.position.y}; }

/// A bubble above the speaker with a letter for each word, as dark as the word is loud.
void draw_message(const Agent& speaker, Frame::Point above, double scale, Frame& frame) {
  const int words = static_cast<int>(speaker.message().size());
  const double cell = 0.075 * scale;
  const double reach = cell * (words - 1) / 2;
  const double limit = std::max(frame.view.high.x - reach - cell, 0.0);
  const Frame::Point centre = {std::clamp(above.x, -limit, limit), above.y + 1.25 * cell};
  const std::vector<Frame::Point> ends = {{centre.x - reach, centre.y},
                                          {centre.x + reach, centre.y}};
  frame.line({above, {above.x, centre.y}}, 0.1 * cell, Frame::kGrey);
  frame.line(ends, 1.4 * cell, Frame::kGrey);
  frame.line(ends, 1.26 * cell, Frame::kWhite);
  for (int word = 0; word < words; ++word) {
    const double loudness = std::clamp<double>(speaker.message()[word], 0, 1);
    const Frame::Point spot = {ends[0].x + word * cell, centre.y};
    frame.circle(spot, 0.46 * cell, Frame::kInk.faded(loudness));
    frame.label(spot, 0.62 * cell, std::string(1, static_cast<char>('A' + word % 26)),
                loudness > 0.4 ? Frame::kWhite : Frame::kGrey);
  }
}

/// Nothing moves in crypto, so its agents stand in a row.
void draw_crypto(const World& world, Frame& frame) {
  frame.view = {{-1.2, -0.55}, {1.2, 0.65}};
  frame.step_seconds = 0.2;
  const Agent& bob = world.agents[1];
  const Agent& alice = world.agents[2];
  const auto letter = [](const Agent& agent) { return static_cast<char>('A' + agent.goal); };
  const std::array<std::string, 3> knowledge = {
      "overhears", text("key {}", letter(bob)),
      text("secret {}, key {}", letter(alice), letter(bob))};
  constexpr std::array kColumns = {0.0, 0.75, -0.75};
  constexpr std::array kHues = {kRed, kGreen, kBlue};
  for (size_t index = 0; index < kColumns.size(); ++index) {
    const double x = kColumns[index];
    frame.circle({x, 0}, 0.13, Frame::palette(kHues[index]));
    frame.label({x, -0.23}, 0.07, world.agents[index].name());
    frame.label({x, -0.34}, 0.06, knowledge[index], kStone);
    draw_message(world.agents[index], {x, 0.13}, 1.5, frame);
  }
}

/// What the scenarios have in common, and the little in which their colours differ.
class Drawing {
 public:
  Drawing(const World& world, std::string_view scenario)
      : world_(world),
        has_sides_(std::ranges::any_of(world.agents, &Agent::adversary)),
        has_forests_(scenario.starts_with("simple_world_comm")),
        guides_other_(scenario.starts_with("simple_reference") ||
                      scenario.starts_with("simple_speaker_listener")) {}

  void draw(Frame& frame) const {
    double extent = 1.2;
    for (const Agent& agent : world_.agents) {
      const Frame::Point centre = place(agent.body);
      const double farthest = std::max(std::abs(centre.x), std::abs(centre.y));
      extent = std::max(extent, farthest + agent.body.radius + (agent.speaks ? 0.25 : 0.08));
    }
    frame.view = {{-extent, -extent}, {extent, extent}};
    frame.rectangle({-1, -1}, {1, 1}, Frame::kWhite);
    frame.grid({{-1, -1}, {1, 1}}, 0.25);
    for (int landmark = 0; landmark < std::ssize(world_.landmarks); ++landmark) {
      draw_landmark(landmark, frame);
    }
    for (int agent = 0; agent < std::ssize(world_.agents); ++agent) draw_goal(agent, frame);
    for (int agent = 0; agent < std::ssize(world_.agents); ++agent) {
      const Body& body = world_.agents[agent].body;
      const Colour colour = agent_colour(agent);
      frame.circle(place(body), body.radius, colour.faded(body.radius > 0.1 ? 0.7 : 0.95))
          .outlined(colour, 0.01)
          .trails = true;
    }
    for (const Agent& agent : world_.agents) {
      if (!agent.speaks) continue;
      const Frame::Point centre = place(agent.body);
      draw_message(agent, {centre.x, centre.y + agent.body.radius}, extent / 1.2, frame);
    }
  }

 private:
  /// The agent that should reach the goal of `agent`.
  int seeker(int agent) const { return guides_other_ ? 1 - agent : agent; }

  Colour agent_colour(int index) const {
    const Agent& agent = world_.agents[index];
    if (agent.adversary) return agent.speaks ? kLeader : Frame::palette(kRed);
    if (has_sides_) return Frame::palette(kBlue);
    if (!guides_other_) return Frame::palette(index);
    const int goal = world_.agents[seeker(index)].goal;
    return goal < 0 ? kStone : Frame::palette(goal);
  }

  Colour landmark_colour(int index) const {
    if (guides_other_) return Frame::palette(index);
    if (has_forests_) return Frame::palette(kOrange);
    const auto seeks = [&](const Agent& agent) { return agent.goal == index; };
    if (has_sides_)
      return std::ranges::any_of(world_.agents, seeks) ? Frame::palette(kGreen) : Frame::kGrey;
    return nearest_distance(world_.landmarks[index], world_.agents) < kCovering ? Frame::kInk
                                                                                : Frame::kGrey;
  }

  void draw_landmark(int index, Frame& frame) const {
    const Body& body = world_.landmarks[index];
    if (body.collides) {
      frame.circle(place(body), body.radius, kStone);
    } else if (has_forests_ && body.radius >= kForestRadius) {
      const Colour green = Frame::palette(kGreen);
      frame.circle(place(body), body.radius, green.faded(0.2)).outlined(green.faded(0.5), 0.006);
    } else {
      const Colour colour = landmark_colour(index);
      frame.circle(place(body), body.radius, colour.faded(0.2)).outlined(colour, 0.012);
      frame.circle(place(body), 0.35 * body.radius, colour);
    }
  }

  /// A ring about the goal, and a thread from the agent that seeks it.
  void draw_goal(int agent, Frame& frame) const {
    const int goal = world_.agents[agent].goal;
    if (goal < 0) return;
    const Body& landmark = world_.landmarks[goal];
    const Colour colour = landmark_colour(goal);
    frame.circle(place(landmark), landmark.radius + 0.045, {}).outlined(colour.faded(0.6), 0.008);
    if (!guides_other_) return;
    frame.line({place(world_.agents[seeker(agent)].body), place(landmark)}, 0.005,
               colour.faded(0.4));
  }

  const World& world_;
  bool has_sides_;
  bool has_forests_;
  /// Whether there are two agents, and an agent's goal is where the other should go.
  bool guides_other_;
};

}  // namespace

void draw_world(const World& world, std::string_view scenario, Frame& frame) {
  if (scenario.starts_with("simple_crypto")) return draw_crypto(world, frame);
  Drawing(world, scenario).draw(frame);
}

}  // namespace harl::mpe
