#include "envs/smax/drawing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "envs/frame.hpp"
#include "envs/smax/battle.hpp"

namespace harl::smax {
namespace {

/// A regular polygon, or with no corners a disc, and a letter.
struct Emblem {
  int corners;
  const char* letter;
};

/// In the order of `Kind`.
constexpr std::array<Emblem, kKindCount> kEmblems = {
    {{0, "m"}, {8, "M"}, {6, "S"}, {0, "Z"}, {4, "z"}, {5, "H"}}};

constexpr double kProportions = 4.0 / 3;
constexpr double kLeastHalfHeight = 4.5;
constexpr double kMargin = 1.8;

Frame::Point place(const Battle& battle, int unit) { return {battle.x[unit], battle.y[unit]}; }

Frame::Colour side_colour(const Battle& battle, int unit) {
  return Frame::palette(battle.is_ally(unit) ? 0 : 3);
}

/// The living, or all once there are none.
Frame::Area view_of(const Battle& battle) {
  Frame::Point low = {kMapSize, kMapSize};
  Frame::Point high = {0, 0};
  const bool all_dead = battle.dead_allies() + battle.dead_enemies() == battle.units();
  for (int unit = 0; unit < battle.units(); ++unit) {
    if (!battle.alive(unit) && !all_dead) continue;
    const auto [x, y] = place(battle, unit);
    low = {std::min(low.x, x), std::min(low.y, y)};
    high = {std::max(high.x, x), std::max(high.y, y)};
  }
  const double half = std::max({kLeastHalfHeight, (high.y - low.y) / 2 + kMargin,
                                ((high.x - low.x) / 2 + kMargin) / kProportions});
  const Frame::Point centre = {(low.x + high.x) / 2, (low.y + high.y) / 2};
  return {{centre.x - half * kProportions, centre.y - half},
          {centre.x + half * kProportions, centre.y + half}};
}

/// `presence` is 1 for the living, and less for what the dead leave behind.
void draw_unit(const Battle& battle, int unit, double presence, Frame& frame) {
  const Frame::Point centre = place(battle, unit);
  const double radius = battle.type(unit).radius;
  const Emblem emblem = kEmblems[battle.kind[unit]];
  const Frame::Colour colour = side_colour(battle, unit).faded(presence);
  std::vector<Frame::Point> corners;
  for (int corner = 0; corner < emblem.corners; ++corner) {
    const double angle = 2 * std::numbers::pi * corner / emblem.corners;
    corners.push_back(
        {centre.x + 1.1 * radius * std::sin(angle), centre.y + 1.1 * radius * std::cos(angle)});
  }
  (corners.empty() ? frame.circle(centre, radius, colour) : frame.polygon(corners, colour))
      .outlined(Frame::kWhite.faded(presence), 0.05);
  frame.label(centre, 1.1 * radius, emblem.letter, Frame::kWhite.faded(presence));
}

void draw_health(const Battle& battle, int unit, Frame& frame) {
  const auto [x, y] = place(battle, unit);
  const double radius = battle.type(unit).radius;
  const double share = battle.health_share(unit);
  const double presence = battle.alive(unit) ? 1 : 0;
  const Frame::Point left = {x - radius, y + radius + 0.12};
  const double top = left.y + 0.13;
  frame.rectangle(left, {x + radius, top}, Frame::kInk.faded(0.25 * presence));
  frame.rectangle(left, {left.x + 2 * radius * share, top},
                  Frame::palette(share > 0.35 ? 2 : 1).faded(presence));
}

}  // namespace

void draw_battle(const Battle& battle, Frame& frame) {
  frame.step_seconds = kTicksPerStep * kTickSeconds / 2;  // A battle is slow in real time.
  frame.view = view_of(battle);
  frame.background = Frame::kMist;
  frame.rectangle({0, 0}, {kMapSize, kMapSize}, Frame::kPaper);
  frame.grid({{0, 0}, {kMapSize, kMapSize}}, 2);
  frame.rectangle({0, 0}, {kMapSize, kMapSize}, {}).outlined(Frame::kGrey, 0.12);
  for (int unit = 0; unit < battle.units(); ++unit) {
    frame.circle(place(battle, unit), 0.8 * battle.type(unit).radius,
                 side_colour(battle, unit).faded(battle.alive(unit) ? 0 : 0.15));
  }
  for (int unit = 0; unit < battle.units(); ++unit) {
    draw_unit(battle, unit, battle.alive(unit) ? 1 : 0, frame);
  }
  for (int unit = 0; unit < battle.units(); ++unit) {
    draw_health(battle, unit, frame);
    if (!battle.fired(unit)) continue;
    const int target = battle.opponent(unit, battle.action[unit] - kFirstAttack);
    frame.shots.push_back(
        {place(battle, unit), place(battle, target), 0.12, side_colour(battle, unit)});
  }
}

}  // namespace harl::smax
