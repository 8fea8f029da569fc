// Level-based foraging (Albrecht and Ramamoorthy, 2013; Papoudakis et al., 2021). Players and food
// have levels, and the players beside a food take it if they load together and their levels add up
// to its own. They share its worth by their levels, and all the food of an episode is worth 1.
#pragma once

#include <array>
#include <span>

#include "envs/portable/grid.hpp"
#include "harl/core/util/random.hpp"

namespace harl::lbf {

using portable::Cell;

/// The moves are in the order of `up_down_left_right`.
enum Action : int { kWait, kNorth, kSouth, kWest, kEast, kLoad, kActionCount };

struct Rules {
  static constexpr int kMostAgents = 19;
  static constexpr int kMostFoods = 9;
  static constexpr int kHighestPlayerLevel = 2;
  /// No food needs more players than this.
  static constexpr int kLargestParty = 3;
  /// After so many tries in all, a field makes do with the foods that have found room.
  static constexpr int kTriesForFood = 1000;

  struct State {
    int step;
    /// The sum of the foods' levels at the start.
    int all_food;
    std::array<Cell, kMostAgents> players;
    std::array<int, kMostAgents> player_levels;
    /// In the order of their cells. One that is gone, or never found room, has level 0.
    std::array<Cell, kMostFoods> foods;
    std::array<int, kMostFoods> food_levels;
  };

  HARL_PORTABLE int observation_size() const { return 3 * (foods + players); }

  HARL_PORTABLE void reset(State& state, RandomStream& random) const {
    int weakest = 0;
    for (int player = 0; player < players; ++player) {
      do {
        state.players[player] = {random.below(start_side), random.below(start_side)};
      } while (is_among(state.players[player], state.players.data(), player));
      state.player_levels[player] = 1 + random.below(kHighestPlayerLevel);
      if (state.player_levels[player] == 1) ++weakest;
    }
    // The sum of the lowest levels, each of which is 1 or 2.
    const int party = players < kLargestParty ? players : kLargestParty;
    place_foods(state, 2 * party - (weakest < party ? weakest : party), random);
  }

  HARL_PORTABLE bool step(State& state, const int* actions, std::span<float> rewards,
                          RandomStream& /*random*/) const {
    move(state, actions);
    int left = 0;
    for (int food = 0; food < foods; ++food) {
      if (state.food_levels[food] > 0) load(state, food, actions, rewards);
      left += state.food_levels[food];
    }
    return left == 0;
  }

  /// Row, column and level of each food in sight, and then of each player, the observer first. What
  /// is seen comes first in each list, and the rest is -1, -1, 0. Places are counted from the
  /// corner of the observer's window, which stops at the top and left edges. There, players are
  /// seen across the window's full size, though food is not.
  HARL_PORTABLE void observe(const State& state, int agent, float* slot) const {
    const Cell own = state.players[agent];
    const Cell corner = {own.row > sight ? own.row - sight : 0,
                         own.column > sight ? own.column - sight : 0};
    const portable::Grid window = {2 * sight + 1, 2 * sight + 1};
    float* next = slot;
    const auto add = [&](Cell place, int level) {
      *next++ = static_cast<float>(place.row);
      *next++ = static_cast<float>(place.column);
      *next++ = static_cast<float>(level);
    };
    const auto pad_to = [&](int entries) {
      while (next < slot + 3 * entries) add({-1, -1}, 0);
    };
    for (int food = 0; food < foods; ++food) {
      const Cell place = state.foods[food];
      if (state.food_levels[food] > 0 && window.contains(place - own + Cell{sight, sight})) {
        add(place - corner, state.food_levels[food]);
      }
    }
    pad_to(foods);
    add(own - corner, state.player_levels[agent]);
    for (int other = 0; other < players; ++other) {
      const Cell place = state.players[other] - corner;
      if (other != agent && window.contains(place)) add(place, state.player_levels[other]);
    }
    pad_to(foods + players);
  }

  HARL_PORTABLE bool has_effect(const State& state, int agent, int action) const {
    if (action == kWait) return true;
    const Cell own = state.players[agent];
    if (action != kLoad) return !(destination(state, agent, action) == own);
    for (int food = 0; food < foods; ++food) {
      if (state.food_levels[food] > 0 && distance(state.foods[food], own) == 1) return true;
    }
    return false;
  }

  portable::Grid grid;
  int players = 0;
  int foods = 0;
  int sight = 0;
  /// Whether every food needs the whole party.
  bool cooperative = false;
  /// Players start in the square of this side at the top left.
  int start_side = 0;
  /// Whether a food that does not have to need the whole party may still do so.
  bool draws_highest_level = false;
  int max_steps = 0;

 private:
  HARL_PORTABLE static int magnitude(int value) { return value < 0 ? -value : value; }
  HARL_PORTABLE static int distance(Cell a, Cell b) {
    return magnitude(a.row - b.row) + magnitude(a.column - b.column);
  }

  HARL_PORTABLE static bool is_among(Cell cell, const Cell* cells, int count) {
    for (int at = 0; at < count; ++at) {
      if (cells[at] == cell) return true;
    }
    return false;
  }

  /// Foods keep off the edge and over two steps apart, so that no player is ever beside two.
  HARL_PORTABLE void place_foods(State& state, int party_level, RandomStream& random) const {
    int placed = 0;
    for (int tries = 0; placed < foods && tries < kTriesForFood; ++tries) {
      const Cell cell = {1 + random.below(grid.rows - 2), 1 + random.below(grid.columns - 2)};
      bool has_room = !is_among(cell, state.players.data(), players);
      for (int food = 0; food < placed; ++food) {
        has_room = has_room && distance(cell, state.foods[food]) > 2;
      }
      if (!has_room) continue;
      int at = placed++;
      for (; at > 0 && grid.index(state.foods[at - 1]) > grid.index(cell); --at) {
        state.foods[at] = state.foods[at - 1];
      }
      state.foods[at] = cell;
    }
    const int levels = draws_highest_level ? party_level : party_level - 1;
    for (int food = 0; food < placed; ++food) {
      state.food_levels[food] = cooperative ? party_level : 1 + random.below(levels);
      state.all_food += state.food_levels[food];
    }
  }

  HARL_PORTABLE Cell destination(const State& state, int player, int action) const {
    const Cell own = state.players[player];
    if (action < kNorth || action > kEast) return own;
    const Cell next = own + portable::up_down_left_right(action - kNorth);
    for (int food = 0; food < foods; ++food) {
      if (state.food_levels[food] > 0 && state.foods[food] == next) return own;
    }
    return grid.contains(next) ? next : own;
  }

  /// Players that head for one cell all stay. Nothing else stops them, so two may swap places, and
  /// one may step onto another whose own move has failed.
  HARL_PORTABLE void move(State& state, const int* actions) const {
    std::array<int, kMostAgents> wanted{};
    for (int player = 0; player < players; ++player) {
      wanted[player] = grid.index(destination(state, player, actions[player]));
    }
    for (int player = 0; player < players; ++player) {
      int claims = 0;
      for (int other = 0; other < players; ++other)
        claims += wanted[other] == wanted[player] ? 1 : 0;
      if (claims == 1) state.players[player] = grid.cell(wanted[player]);
    }
  }

  HARL_PORTABLE void load(State& state, int food, const int* actions,
                          std::span<float> rewards) const {
    const auto helps = [&](int player) {
      return actions[player] == kLoad && distance(state.players[player], state.foods[food]) == 1;
    };
    int strength = 0;
    for (int player = 0; player < players; ++player) {
      if (helps(player)) strength += state.player_levels[player];
    }
    if (strength < state.food_levels[food]) return;
    for (int player = 0; player < players; ++player) {
      if (!helps(player)) continue;
      rewards[player] = static_cast<float>(state.player_levels[player] * state.food_levels[food]) /
                        static_cast<float>(strength * state.all_food);
    }
    state.food_levels[food] = 0;
  }
};

}  // namespace harl::lbf
