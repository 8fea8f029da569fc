#include "envs/turns/hanabi/views.hpp"

namespace harl::hanabi {
namespace {

constexpr int kKnowledgeWidth = kKinds + kColours + kRanks;

int hand_width(const Game& game) { return game.hand_size * kKinds; }
int pile_width(const Game& game) { return kDeck - game.players * game.hand_size; }
int last_move_width(const Game& game) {
  return 2 * game.players + 4 + kColours + kRanks + 2 * game.hand_size + kKinds + 2;
}

int width(const Game& game) {
  return (game.players - 1) * hand_width(game) + game.players + pile_width(game) + kKinds +
         kTokens + kLives + kDeck + last_move_width(game) +
         game.players * game.hand_size * kKnowledgeWidth;
}

void write_hand(const Game& game, int player, Writer& out) {
  for (const Held& held : game.hand(player)) out.one_hot(held.card, kKinds);
  out.skip((game.hand_size - game.hand_counts[player]) * kKinds);
}

void write_last_move(const Game& game, int player, Writer& out) {
  const Move& move = game.last.move;
  if (move.kind == kNone) return out.skip(last_move_width(game));
  const int author = game.seat(game.last.player, game.players - player);
  out.one_hot(author, game.players);
  out.one_hot(move.kind, 4);
  out.one_hot(move.is_hint() ? game.seat(author, move.offset) : kNone, game.players);
  out.one_hot(move.kind == Move::kHintColour ? move.value : kNone, kColours);
  out.one_hot(move.kind == Move::kHintRank ? move.value : kNone, kRanks);
  for (int place = 0; place < game.hand_size; ++place) out.flag(has_bit(game.last.touched, place));
  out.one_hot(move.is_hint() ? kNone : move.value, game.hand_size);
  out.one_hot(move.is_hint() ? kNone : game.last.card, kKinds);
  out.flag(game.last.has_scored != 0);
  out.flag(game.last.has_won_token != 0);
}

void write_knowledge(const Game& game, int player, Writer& out) {
  for (const Held& held : game.hand(player)) {
    for (int colour = 0; colour < kColours; ++colour) {
      if (!has_bit(held.possible[kColour], colour)) {
        out.skip(kRanks);
        continue;
      }
      for (int rank = 0; rank < kRanks; ++rank) out.flag(has_bit(held.possible[kRank], rank));
    }
    for (const Feature feature : {kColour, kRank})
      out.one_hot(held.is_named[feature] ? feature_of(held.card, feature) : kNone, kRanks);
  }
  out.skip((game.hand_size - game.hand_counts[player]) * kKnowledgeWidth);
}

void write(const Game& game, int player, std::span<float> values) {
  Writer out(values);
  for (int offset = 1; offset < game.players; ++offset)
    write_hand(game, game.seat(player, offset), out);
  for (int offset = 0; offset < game.players; ++offset)
    out.flag(game.hand_counts[game.seat(player, offset)] < game.hand_size);
  out.level(game.cards_left, pile_width(game));
  for (const int height : game.fireworks) out.one_hot(height - 1, kRanks);
  out.level(game.tokens, kTokens);
  out.level(game.lives, kLives);
  for (int card = 0; card < kKinds; ++card) out.level(game.discarded[card], copies_of(card));
  write_last_move(game, player, out);
  for (int offset = 0; offset < game.players; ++offset)
    write_knowledge(game, game.seat(player, offset), out);
}

void write_own_hand(const Game& game, int player, std::span<float> values) {
  Writer out(values);
  write_hand(game, player, out);
}

}  // namespace

const View kCanonical{width, write, hand_width, write_own_hand};

}  // namespace harl::hanabi
