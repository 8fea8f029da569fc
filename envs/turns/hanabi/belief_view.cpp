// In order: the player's own cards, each teammate's cards, what each hint would point at, the
// table, and the last move. Nothing here knows a convention, or a card that the player cannot see.
#include <algorithm>

#include "envs/turns/hanabi/views.hpp"

namespace harl::hanabi {
namespace {

/// What a card is good for: playable, useless, and the last copy of a useful one.
using Worth = std::array<float, 3>;
constexpr int kWorthWidth = 3;
/// A card's presence, believed worth, whether it is surely playable or surely useless, its named
/// features, and whether the last move pointed at it.
constexpr int kKnownWidth = 1 + kWorthWidth + 2 + 2 + 1;
constexpr int kTeammatesWidth = kKnownWidth + kWorthWidth + 1;
constexpr int kHintWidth = 4 + kLargestHand;
constexpr int kTableWidth = 3 + kTokens + kLives + kColours + 1;
constexpr int kLastMoveWidth = 5;

/// How many cards of each kind have not been seen.
using Counts = std::array<int, kKinds>;

struct Table {
  explicit Table(const Game& game) {
    for (int colour = 0; colour < kColours; ++colour) {
      bool is_blocked = false;
      for (int rank = 0; rank < kRanks; ++rank) {
        const int card = colour * kRanks + rank;
        const bool is_built = rank < game.fireworks[colour];
        unseen[card] = copies_of(card) - game.discarded[card] - (is_built ? 1 : 0);
        is_blocked = is_blocked || (!is_built && unseen[card] == 0);
        const bool is_useless = is_built || is_blocked;
        worths[card] = {game.is_playable(card) ? 1.0F : 0.0F, is_useless ? 1.0F : 0.0F,
                        !is_useless && unseen[card] == 1 ? 1.0F : 0.0F};
      }
    }
  }

  std::array<Worth, kKinds> worths{};
  /// To someone who sees no hand.
  Counts unseen{};
};

Worth believed_worth(const Held& held, const Table& table, const Counts& unseen) {
  Worth sums{};
  float total = 0;
  for (int card = 0; card < kKinds; ++card) {
    const auto copies = static_cast<float>(held.could_be(card) ? unseen[card] : 0);
    for (int index = 0; index < kWorthWidth; ++index)
      sums[index] += copies * table.worths[card][index];
    total += copies;
  }
  for (float& sum : sums) sum /= std::max(total, 1.0F);
  return sums;
}

void write_worth(const Worth& worth, Writer& out) {
  for (const float chance : worth) out.number(chance);
}

void write_known(const Game& game, int holder, int place, const Table& table, const Counts& unseen,
                 Writer& out) {
  const Held& held = game.hands[holder][place];
  const Worth worth = believed_worth(held, table, unseen);
  out.flag(true);
  write_worth(worth, out);
  out.flag(worth[0] == 1);
  out.flag(worth[1] == 1);
  for (const int is_named : held.is_named) out.flag(is_named != 0);
  out.flag(game.seat(game.last.player, game.last.move.offset) == holder &&
           has_bit(game.last.touched, place));
}

void write_hint(const Game& game, int player, const Move& hint, const Table& table, Writer& out) {
  const int touched = game.touched_by(hint, player);
  const std::span<const Held> hand = game.hand(game.seat(player, hint.offset));
  // Of the cards that it would name for the first time.
  float playable = 0;
  float others = 0;
  Worth newest{};
  for (int place = 0; place < kLargestHand; ++place) {
    out.flag(has_bit(touched, place));
    if (!has_bit(touched, place) || hand[place].is_named[hint.feature()]) continue;
    newest = table.worths[hand[place].card];
    (newest[0] > 0 ? playable : others) += 0.5F;
  }
  for (const float number :
       {std::min(playable, 1.0F), std::min(others, 1.0F), newest[0], newest[2]})
    out.number(number);
}

int width(const Game& game) {
  return game.hand_size * kKnownWidth +
         (game.players - 1) *
             (game.hand_size * kTeammatesWidth + (kColours + kRanks) * kHintWidth) +
         kTableWidth + kLastMoveWidth;
}

void write_hands(const Game& game, int player, const Table& table, Writer& out) {
  Counts unseen = table.unseen;
  for (int offset = 1; offset < game.players; ++offset) {
    for (const Held& held : game.hand(game.seat(player, offset))) --unseen[held.card];
  }
  for (int place = 0; place < game.hand_counts[player]; ++place)
    write_known(game, player, place, table, unseen, out);
  out.skip((game.hand_size - game.hand_counts[player]) * kKnownWidth);
  for (int offset = 1; offset < game.players; ++offset) {
    const int holder = game.seat(player, offset);
    for (int place = 0; place < game.hand_counts[holder]; ++place) {
      write_known(game, holder, place, table, table.unseen, out);
      const int card = game.hands[holder][place].card;
      write_worth(table.worths[card], out);
      out.number(static_cast<float>(feature_of(card, kRank)) / (kRanks - 1));
    }
    out.skip((game.hand_size - game.hand_counts[holder]) * kTeammatesWidth);
  }
}

void write(const Game& game, int player, std::span<float> values) {
  Writer out(values);
  const Table table(game);
  write_hands(game, player, table, out);
  for (int action = 2 * game.hand_size; action < game.action_count(); ++action)
    write_hint(game, player, game.move_of(action), table, out);
  out.number(static_cast<float>(game.cards_left) / kDeck);
  out.flag(game.cards_left < 5);
  out.flag(game.cards_left == 0);
  out.level(game.tokens, kTokens);
  out.level(game.lives, kLives);
  for (const int height : game.fireworks) out.number(static_cast<float>(height) / kRanks);
  out.number(static_cast<float>(game.score()) / kKinds);
  out.one_hot(game.last.move.kind, 4);
  out.flag(game.last.has_scored != 0);
}

int secret_width(const Game& game) { return game.hand_size * kWorthWidth; }

void write_secret(const Game& game, int player, std::span<float> values) {
  Writer out(values);
  const Table table(game);
  for (const Held& held : game.hand(player)) write_worth(table.worths[held.card], out);
}

}  // namespace

const View kBeliefs{width, write, secret_width, write_secret};

}  // namespace harl::hanabi
