// Overcooked (Carroll et al., 2019), as JaxMARL has it. Two cooks put three onions in a pot, wait
// for the soup, fetch it on a plate and serve it, which earns the team 20.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "envs/portable/grid.hpp"
#include "harl/core/util/random.hpp"

namespace harl::overcooked {

using portable::Cell;

/// A cook faces the way of its last move, so the first four are also its headings.
enum Action : int { kUp, kDown, kRight, kLeft, kWait, kInteract, kActionCount };
constexpr int kHeadingCount = 4;
enum Item : int { kNothing, kOnion, kPlate, kSoup, kItemCount };
/// The characters of a layout.
enum Fixture : char {
  kFloor = ' ',
  kCounter = '#',
  kOnions = 'o',
  kPlates = 'd',
  kPot = 'P',
  kHatch = 'S',
};

/// The planes of an observation. The gaps are for tomatoes, which this game lacks.
enum Plane : int {
  kOwnPlace = 0,
  kOtherPlace = 1,
  kOwnHeading = 2,
  kOtherHeading = 6,
  kPotPlane = 10,
  kFreeCounterPlane = 11,
  kOnionsPlane = 12,
  kPlatesPlane = 14,
  kHatchPlane = 15,
  kRawOnionCount = 16,
  kCookedOnionCount = 18,
  kCookingLeft = 20,
  kReadyPlane = 21,
  kPlatePlane = 22,
  kOnionPlane = 23,
  kHurryPlane = 25,
  kPlaneCount = 26,
};

struct Rules {
  static constexpr int kMostAgents = 2;
  static constexpr int kMostCells = 45;
  static constexpr int kRecipe = 3;
  /// A pot's progress is its onions, and then also the steps that it has cooked.
  static constexpr int kReady = kRecipe + 20;
  /// With fewer steps left than this, the cooks are told to hurry.
  static constexpr int kHurry = 40;
  static constexpr int kCookFeatures = kHeadingCount + kItemCount - 1;
  static constexpr float kServingReward = 20;
  static constexpr float kOnionHint = 3;
  static constexpr float kPlateHint = 3;
  static constexpr float kSoupHint = 5;

  struct State {
    int step;
    int served;
    std::array<Cell, kMostAgents> cooks;
    std::array<int, kMostAgents> headings;
    std::array<int, kMostAgents> held;
    /// For each cell, a counter's `Item` or a pot's progress.
    std::array<int, kMostCells> contents;
  };

  HARL_PORTABLE static Cell stride(int heading) {
    return portable::up_down_left_right(heading < kRight ? heading : kRight + kLeft - heading);
  }

  HARL_PORTABLE int observation_size() const { return grid.cells() * kPlaneCount; }
  HARL_PORTABLE int state_size() const {
    return kMostAgents * kCookFeatures + 3 * grid.cells() + 1;
  }

  HARL_PORTABLE void reset(State& state, RandomStream& random) const {
    state.cooks = starts;
    for (int& heading : state.headings) heading = random.below(kHeadingCount);
    if (!starts_at_random) return;
    for (int cook = 0; cook < kMostAgents; ++cook) {
      Cell& place = state.cooks[cook];
      do {
        place = grid.cell(random.below(grid.cells()));
      } while (fixture(place) != kFloor || (cook == 1 && place == state.cooks[0]));
      state.held[cook] = random.below(kItemCount);
    }
    for (int index = 0; index < grid.cells(); ++index) {
      if (fixtures[index] == kPot) state.contents[index] = random.below(kReady + 1);
    }
  }

  HARL_PORTABLE bool step(State& state, const int* actions, std::span<float> rewards,
                          RandomStream& /*random*/) const {
    move(state, actions);
    float reward = 0;
    for (int cook = 0; cook < kMostAgents; ++cook) {
      if (actions[cook] == kInteract && can_interact(state, cook)) reward += interact(state, cook);
    }
    for (float& own : rewards) own = reward;
    for (int index = 0; index < grid.cells(); ++index) {
      int& progress = state.contents[index];
      if (fixtures[index] == kPot && progress >= kRecipe && progress < kReady) ++progress;
    }
    return false;
  }

  /// [row][column][`Plane`].
  HARL_PORTABLE void observe(const State& state, int agent, float* slot) const {
    const int size = observation_size();
    for (int at = 0; at < size; ++at) slot[at] = 0;
    const float hurry = max_steps - state.step < kHurry ? 1 : 0;
    for (int index = 0; index < grid.cells(); ++index) {
      float* planes = slot + index * kPlaneCount;
      show_fixture(fixtures[index], state.contents[index], planes);
      planes[kHurryPlane] = hurry;
    }
    for (int cook = 0; cook < kMostAgents; ++cook) {
      float* planes = slot + grid.index(state.cooks[cook]) * kPlaneCount;
      planes[cook == agent ? kOwnPlace : kOtherPlace] = 1;
      planes[(cook == agent ? kOwnHeading : kOtherHeading) + state.headings[cook]] = 1;
      show_item(state.held[cook], planes);
    }
  }

  /// Each cook's heading (4) and item (3). Then three numbers for each cell: on the floor, whether
  /// each cook is there; on a counter, its item; in a pot, the shares of its onions and of its
  /// cooking, and whether it is ready. Last, the share of the episode that has passed.
  HARL_PORTABLE void observe_state(const State& state, float* slot) const {
    const int size = state_size();
    for (int at = 0; at < size; ++at) slot[at] = 0;
    float* cells = slot + kMostAgents * kCookFeatures;
    for (int cook = 0; cook < kMostAgents; ++cook) {
      float* own = slot + cook * kCookFeatures;
      own[state.headings[cook]] = 1;
      if (state.held[cook] != kNothing) own[kHeadingCount + state.held[cook] - kOnion] = 1;
      cells[3 * grid.index(state.cooks[cook]) + cook] = 1;
    }
    for (int index = 0; index < grid.cells(); ++index) {
      const int content = state.contents[index];
      float* own = cells + 3 * index;
      if (fixtures[index] == kPot) {
        const int onions = content < kRecipe ? content : kRecipe;
        own[0] = static_cast<float>(onions) / kRecipe;
        own[1] = static_cast<float>(content - onions) / (kReady - kRecipe);
        own[2] = content == kReady ? 1 : 0;
      } else if (content != kNothing) {
        own[content - kOnion] = 1;
      }
    }
    slot[size - 1] = static_cast<float>(state.step) / static_cast<float>(max_steps);
  }

  HARL_PORTABLE bool has_effect(const State& state, int agent, int action) const {
    const Cell faced = cell_faced(state, agent);
    if (action == state.headings[agent]) return fixture(faced) == kFloor;
    if (action != kInteract) return true;
    // The first cook goes first, and may so give the second something to do in the same step.
    const bool follows = agent == 1 && faced == cell_faced(state, 0) && can_interact(state, 0);
    return follows || can_interact(state, agent);
  }

  HARL_PORTABLE static void statistics(const State& state, std::span<double> values) {
    values[0] = static_cast<double>(state.served) * kServingReward;
  }

  portable::Grid grid;
  /// No floor lies on the edge.
  std::array<char, kMostCells> fixtures{};
  std::array<Cell, kMostAgents> starts{};
  bool starts_at_random = false;
  /// The weight of the hints, which reward steps on the way to a soup.
  float hint_weight = 0;
  int max_steps = 0;

 private:
  HARL_PORTABLE char fixture(Cell cell) const { return fixtures[grid.index(cell)]; }

  HARL_PORTABLE static Cell cell_faced(const State& state, int cook) {
    return state.cooks[cook] + stride(state.headings[cook]);
  }

  /// If the cooks would meet or pass through each other, both only turn.
  HARL_PORTABLE void move(State& state, const int* actions) const {
    std::array<Cell, kMostAgents> next = state.cooks;
    for (int cook = 0; cook < kMostAgents; ++cook) {
      if (actions[cook] < kUp || actions[cook] > kLeft) continue;
      state.headings[cook] = actions[cook];
      if (fixture(cell_faced(state, cook)) == kFloor) next[cook] = cell_faced(state, cook);
    }
    const bool swap = next[0] == state.cooks[1] && next[1] == state.cooks[0];
    if (!swap && !(next[0] == next[1])) state.cooks = next;
  }

  HARL_PORTABLE bool can_interact(const State& state, int cook) const {
    const int index = grid.index(cell_faced(state, cook));
    const int held = state.held[cook];
    const int content = state.contents[index];
    switch (fixtures[index]) {
      case kCounter:
        return (held == kNothing) != (content == kNothing);
      case kOnions:
      case kPlates:
        return held == kNothing;
      case kPot:
        return (held == kOnion && content < kRecipe) || (held == kPlate && content == kReady);
      case kHatch:
        return held == kSoup;
      default:
        return false;
    }
  }

  /// Returns the reward.
  HARL_PORTABLE float interact(State& state, int cook) const {
    const int index = grid.index(cell_faced(state, cook));
    int& content = state.contents[index];
    const int was_held = state.held[cook];
    int& held = state.held[cook];
    switch (fixtures[index]) {
      case kCounter:
        held = content;
        content = was_held;
        return 0;
      case kOnions:
        held = kOnion;
        return 0;
      case kPlates: {
        const float hint = needs_plate(state) ? kPlateHint : 0;
        held = kPlate;
        return hint_weight * hint;
      }
      case kPot:
        held = was_held == kOnion ? kNothing : kSoup;
        content = was_held == kOnion ? content + 1 : 0;
        return hint_weight * (was_held == kOnion ? kOnionHint : kSoupHint);
      default:
        held = kNothing;
        ++state.served;
        return kServingReward;
    }
  }

  /// Whether no plate lies about, and more pots are in use than plates in hand.
  HARL_PORTABLE bool needs_plate(const State& state) const {
    int lacking = 0;
    for (int index = 0; index < grid.cells(); ++index) {
      if (fixtures[index] == kCounter && state.contents[index] == kPlate) return false;
      if (fixtures[index] == kPot && state.contents[index] > 0) ++lacking;
    }
    for (const int held : state.held) lacking -= held == kPlate ? 1 : 0;
    return lacking > 0;
  }

  HARL_PORTABLE static void show_item(int item, float* planes) {
    if (item == kOnion) planes[kOnionPlane] = 1;
    if (item == kPlate) planes[kPlatePlane] = 1;
    if (item != kSoup) return;
    planes[kCookedOnionCount] = kRecipe;
    planes[kReadyPlane] = 1;
  }

  HARL_PORTABLE static void show_fixture(char kind, int content, float* planes) {
    switch (kind) {
      case kCounter:
        planes[kFreeCounterPlane] = content == kNothing ? 1 : 0;
        return show_item(content, planes);
      case kOnions:
        planes[kOnionsPlane] = 1;
        return;
      case kPlates:
        planes[kPlatesPlane] = 1;
        return;
      case kHatch:
        planes[kHatchPlane] = 1;
        return;
      case kPot:
        planes[kPotPlane] = 1;
        if (content <= kRecipe) {
          planes[kRawOnionCount] = static_cast<float>(content);
          return;
        }
        planes[kCookedOnionCount] = kRecipe;
        planes[kCookingLeft] = static_cast<float>(kReady - content);
        planes[kReadyPlane] = content == kReady ? 1 : 0;
        return;
      default:
        return;
    }
  }
};

}  // namespace harl::overcooked
