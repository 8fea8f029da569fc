// The multi-robot warehouse (Christianos et al., 2020). Robots drive under shelves, lift one that
// is requested, and earn 1 for bringing it to a goal, at which another is requested. To lift that,
// they must first put the old one down in a free place in the racks.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "envs/portable/grid.hpp"
#include "harl/core/util/random.hpp"

namespace harl::rware {

using portable::Cell;

enum Action : int { kWait, kForward, kTurnLeft, kTurnRight, kToggleLoad, kActionCount };
/// In the order of `up_down_left_right`.
enum Heading : int { kUp, kDown, kLeft, kRight, kHeadingCount };
/// What a cell holds, standing or carried. Shelves differ in nothing else.
enum Shelf : uint8_t { kNoShelf, kIdleShelf, kRequestedShelf };

struct Rules {
  static constexpr int kMostAgents = 19;
  static constexpr int kMostCells = 29 * 16;
  /// A rack is two shelves wide and this many long, with aisles all round.
  static constexpr int kRackLength = 8;
  static constexpr int kGoals = 2;
  static constexpr int kOwnFeatures = 8;
  static constexpr int kCellFeatures = 7;
  static constexpr int kObservationSize = kOwnFeatures + 9 * kCellFeatures;

  struct State {
    int step;
    std::array<Cell, kMostAgents> robots;
    std::array<int, kMostAgents> headings;
    std::array<int, kMostAgents> loaded;
    std::array<uint8_t, kMostCells> shelves;
  };

  HARL_PORTABLE Cell goal(int which) const { return {grid.rows - 1, grid.columns / 2 - 1 + which}; }

  /// Whether no shelf may be put down there. The rack in front of the goals is left out.
  HARL_PORTABLE bool is_aisle(Cell cell) const {
    const bool leads_to_goal = cell.row >= grid.rows - 2 - kRackLength &&
                               (cell.column == goal(0).column || cell.column == goal(1).column);
    return cell.column % 3 == 0 || cell.row % (kRackLength + 1) == 0 || cell.row == grid.rows - 1 ||
           leads_to_goal;
  }

  HARL_PORTABLE void reset(State& state, RandomStream& random) const {
    for (int index = 0; index < grid.cells(); ++index) {
      state.shelves[index] = is_aisle(grid.cell(index)) ? kNoShelf : kIdleShelf;
    }
    for (int robot = 0; robot < robots; ++robot) {
      do {
        state.robots[robot] = grid.cell(random.below(grid.cells()));
      } while (robot_at(state, state.robots[robot]) != robot);
      state.headings[robot] = random.below(kHeadingCount);
    }
    for (int made = 0; made < requests; ++made) request(state, random.below(shelves - made));
  }

  HARL_PORTABLE bool step(State& state, const int* actions, std::span<float> rewards,
                          RandomStream& random) const {
    drive(state, actions);
    for (int robot = 0; robot < robots; ++robot) {
      const int action = actions[robot];
      if (action == kTurnLeft || action == kTurnRight) {
        state.headings[robot] = turned(state.headings[robot], action == kTurnRight);
      } else if (action == kToggleLoad && has_effect(state, robot, action)) {
        state.loaded[robot] = 1 - state.loaded[robot];
      }
    }
    for (int which = 0; which < kGoals; ++which) {
      uint8_t& shelf = state.shelves[grid.index(goal(which))];
      if (shelf != kRequestedShelf) continue;
      request(state, random.below(shelves - requests));
      shelf = kIdleShelf;
      const int carrier = robot_at(state, goal(which));
      if (carrier >= 0) rewards[carrier] += 1;
    }
    return false;
  }

  /// The robot's column, row, load, heading (4) and whether it is in an aisle. Then for each of the
  /// 3 x 3 cells around it, row by row: a robot, its heading (4; up if there is none), a shelf, and
  /// whether that is requested.
  HARL_PORTABLE void observe(const State& state, int agent, float* slot) const {
    for (int at = 0; at < kObservationSize; ++at) slot[at] = 0;
    const Cell own = state.robots[agent];
    slot[0] = static_cast<float>(own.column);
    slot[1] = static_cast<float>(own.row);
    slot[2] = static_cast<float>(state.loaded[agent]);
    slot[3 + state.headings[agent]] = 1;
    slot[7] = is_aisle(own) ? 1 : 0;

    const portable::Grid window = {3, 3};
    const Cell corner = own - Cell{1, 1};
    for (int index = 0; index < window.cells(); ++index) {
      float* features = slot + kOwnFeatures + index * kCellFeatures;
      const Cell cell = corner + window.cell(index);
      const uint8_t shelf =
          grid.contains(cell) ? state.shelves[grid.index(cell)] : uint8_t{kNoShelf};
      features[1 + kUp] = 1;
      features[5] = shelf != kNoShelf ? 1 : 0;
      features[6] = shelf == kRequestedShelf ? 1 : 0;
    }
    for (int robot = 0; robot < robots; ++robot) {
      const Cell place = state.robots[robot] - corner;
      if (!window.contains(place)) continue;
      float* features = slot + kOwnFeatures + window.index(place) * kCellFeatures;
      features[0] = 1;
      features[1 + kUp] = 0;
      features[1 + state.headings[robot]] = 1;
    }
  }

  HARL_PORTABLE bool has_effect(const State& state, int agent, int action) const {
    const Cell own = state.robots[agent];
    if (action == kForward) return !(cell_ahead(state, agent) == own);
    if (action != kToggleLoad) return true;
    return state.loaded[agent] != 0 ? !is_aisle(own) : state.shelves[grid.index(own)] != kNoShelf;
  }

  portable::Grid grid;
  int robots = 0;
  int shelves = 0;
  /// How many shelves are requested at any time.
  int requests = 0;
  int max_steps = 0;

 private:
  using PerRobot = std::array<int, kMostAgents>;

  HARL_PORTABLE static int turned(int heading, bool clockwise) {
    switch (heading) {
      case kUp:
        return clockwise ? kRight : kLeft;
      case kDown:
        return clockwise ? kLeft : kRight;
      case kLeft:
        return clockwise ? kUp : kDown;
      default:
        return clockwise ? kDown : kUp;
    }
  }

  /// -1 if there is none.
  HARL_PORTABLE int robot_at(const State& state, Cell cell) const {
    for (int robot = 0; robot < robots; ++robot) {
      if (state.robots[robot] == cell) return robot;
    }
    return -1;
  }

  /// Requests the shelf that has `rank` idle ones before it.
  HARL_PORTABLE void request(State& state, int rank) const {
    for (int index = 0; index < grid.cells(); ++index) {
      if (state.shelves[index] != kIdleShelf || rank-- > 0) continue;
      state.shelves[index] = kRequestedShelf;
      return;
    }
  }

  /// The robot's own cell if a wall is in the way, or a standing shelf in that of its load.
  HARL_PORTABLE Cell cell_ahead(const State& state, int robot) const {
    const Cell own = state.robots[robot];
    const Cell next = own + portable::up_down_left_right(state.headings[robot]);
    if (!grid.contains(next)) return own;
    if (state.loaded[robot] == 0 || state.shelves[grid.index(next)] == kNoShelf) return next;
    const int other = robot_at(state, next);
    return other >= 0 && state.loaded[other] != 0 ? next : own;
  }

  /// Of the robots that want one cell, it goes to the one with the longest queue behind it. Between
  /// equals, it goes to the one whose own cell is first to be held or wanted, in the robots' order.
  /// `ahead` has the robot in the cell that each wants.
  HARL_PORTABLE PerRobot claims_of(const PerRobot& ahead) const {
    constexpr int kPerPlace = 2 * kMostAgents;
    PerRobot queue{};
    PerRobot claims{};
    for (int robot = 0; robot < robots; ++robot) claims[robot] = -2 * robot;
    for (int robot = 0; robot < robots; ++robot) {
      int front = ahead[robot];
      if (front < 0 || front == robot) continue;
      claims[front] = std::max(claims[front], -2 * robot - 1);
      for (int length = 1; front >= 0 && length < robots; front = ahead[front], ++length) {
        queue[front] = std::max(queue[front], length);
      }
    }
    for (int robot = 0; robot < robots; ++robot) claims[robot] += kPerPlace * queue[robot];
    return claims;
  }

  /// A queue moves up if its head finds an empty cell, and a ring of over two robots turns. Those
  /// who want a place in a ring, or in a queue that beats theirs, stay.
  HARL_PORTABLE bool gets_through(int robot, const PerRobot& wanted, const PerRobot& ahead,
                                  const PerRobot& claims) const {
    bool wins_all = true;
    int front = robot;
    for (int length = 1; length <= robots; ++length) {
      for (int rival = 0; rival < robots; ++rival) {
        if (wanted[rival] == wanted[front] && claims[rival] > claims[front]) wins_all = false;
      }
      front = ahead[front];
      if (front < 0) return wins_all;
      if (front == robot) return length > 2;
    }
    return false;
  }

  HARL_PORTABLE void drive(State& state, const int* actions) const {
    PerRobot wanted{};
    PerRobot ahead{};
    for (int robot = 0; robot < robots; ++robot) {
      const Cell cell = actions[robot] == kForward ? cell_ahead(state, robot) : state.robots[robot];
      wanted[robot] = grid.index(cell);
      ahead[robot] = robot_at(state, cell);
    }
    const PerRobot claims = claims_of(ahead);

    // All loads leave their cells before any arrives.
    std::array<uint8_t, kMostAgents> loads{};
    for (int robot = 0; robot < robots; ++robot) {
      if (!gets_through(robot, wanted, ahead, claims)) continue;
      if (state.loaded[robot] != 0) {
        uint8_t& shelf = state.shelves[grid.index(state.robots[robot])];
        loads[robot] = shelf;
        shelf = kNoShelf;
      }
      state.robots[robot] = grid.cell(wanted[robot]);
    }
    for (int robot = 0; robot < robots; ++robot) {
      if (loads[robot] != kNoShelf) state.shelves[wanted[robot]] = loads[robot];
    }
  }
};

}  // namespace harl::rware
