// The script `connect_four_search`, a yardstick for connect four. It looks four moves ahead, two of
// each player, and knows only wins and losses. It wins as soon and loses as late as it can, and
// draws lots among the moves that are equally good.
#include <algorithm>

#include "envs/turns/connect_four_board.hpp"
#include "harl/agents/scripts.hpp"
#include "harl/core/config/registry.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

using Board = ConnectFourBoard;

constexpr int kDepth = 4;
constexpr int kWorst = -kDepth - 1;

/// For the player to move. An ending counts for more, the more moves were left to look at.
int value_of(const Board& board, int moves_left) {
  if (board.is_lost()) return -moves_left - 1;
  if (moves_left == 0 || board.discs() == Board::kCells) return 0;
  int best = kWorst;
  for (int column = 0; column < Board::kColumns; ++column) {
    if (board.has_room(column))
      best = std::max(best, -value_of(board.after(column), moves_left - 1));
  }
  return best;
}

void search(const ScriptInput& input, std::span<float> action) {
  const Board board = Board::read(input.observation);
  int best = kWorst;
  int ties = 0;
  action[0] = 0;
  for (int column = 0; column < Board::kColumns; ++column) {
    if (!board.has_room(column)) continue;
    const int value = -value_of(board.after(column), kDepth - 1);
    if (value < best) continue;
    ties = value > best ? 1 : ties + 1;
    best = value;
    if (input.random.below(ties) == 0) action[0] = static_cast<float>(column);
  }
}

ScriptFunction make_search(const AgentSpec& agent) {
  if (agent.observation.same_shape(Space::box(2 * Board::kCells, 0, 1)) &&
      agent.action.same_shape(Space::discrete(Board::kColumns))) {
    return search;
  }
  throw ConfigError(
      text("the script connect_four_search plays only the env connect_four, but {} observes {} and "
           "acts in {}",
           agent.name, agent.observation.describe(), agent.action.describe()));
}

const Registration<Script> registration(
    {"connect_four_search", "For connect_four: looks four moves ahead, and breaks ties at random.",
     make_search});

}  // namespace
}  // namespace harl
