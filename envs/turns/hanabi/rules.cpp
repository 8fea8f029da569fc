#include "envs/turns/hanabi/rules.hpp"

#include <algorithm>
#include <numeric>

#include "harl/core/util/text.hpp"

namespace harl::hanabi {
namespace {

void draw_card(Game& game, int player) {
  if (game.cards_left > 0)
    game.hands[player][game.hand_counts[player]++] = {.card = game.deck[--game.cards_left]};
}

void give_hint(Game& game, const Move& hint) {
  --game.tokens;
  game.last.touched = game.touched_by(hint, game.mover);
  const int target = game.seat(game.mover, hint.offset);
  const unsigned named = 1U << static_cast<unsigned>(hint.value);
  for (int place = 0; place < game.hand_counts[target]; ++place) {
    Held& held = game.hands[target][place];
    int& possible = held.possible[hint.feature()];
    const bool is_meant = has_bit(game.last.touched, place);
    possible = static_cast<int>(is_meant ? named : static_cast<unsigned>(possible) & ~named);
    if (is_meant) held.is_named[hint.feature()] = 1;
  }
}

void give_up_card(Game& game, const Move& move) {
  auto& hand = game.hands[game.mover];
  const int card = game.last.card = hand[move.value].card;
  std::shift_left(hand.begin() + move.value, hand.end(), 1);
  --game.hand_counts[game.mover];
  if (move.kind == Move::kPlay && game.is_playable(card)) {
    game.last.has_scored = 1;
    if (++game.fireworks[card / kRanks] == kRanks && game.tokens < kTokens)
      game.last.has_won_token = 1;
    game.tokens += game.last.has_won_token;
  } else {
    ++game.discarded[card];
    move.kind == Move::kPlay ? --game.lives : ++game.tokens;
  }
  draw_card(game, game.mover);
}

}  // namespace

Move Game::move_of(int action) const {
  if (action < 2 * hand_size)
    return {action < hand_size ? Move::kDiscard : Move::kPlay, action % hand_size};
  const int hint = action - 2 * hand_size;
  const int of_a_kind = (players - 1) * kColours;
  return {hint < of_a_kind ? Move::kHintColour : Move::kHintRank, hint % kColours,
          1 + hint % of_a_kind / kColours};
}

int Game::touched_by(const Move& hint, int player) const {
  unsigned touched = 0;
  const std::span<const Held> cards = hand(seat(player, hint.offset));
  for (unsigned place = 0; place < cards.size(); ++place) {
    if (feature_of(cards[place].card, hint.feature()) == hint.value) touched |= 1U << place;
  }
  return static_cast<int>(touched);
}

bool Game::allows(const Move& move) const {
  if (move.is_hint()) return tokens > 0 && touched_by(move, mover) != 0;
  return move.value < hand_counts[mover] && (move.kind == Move::kPlay || tokens < kTokens);
}

int Game::score() const { return lives == 0 ? 0 : std::reduce(fireworks.begin(), fireworks.end()); }

void Game::deal(RandomStream& random) {
  *this = Game(players);
  last_turns = players;
  for (int card = 0; card < kKinds; ++card) {
    for (int copy = 0; copy < copies_of(card); ++copy) deck[cards_left++] = card;
  }
  random.shuffle(std::span<int>(deck));
  for (int player = 0; player < players; ++player) {
    while (hand_counts[player] < hand_size) draw_card(*this, player);
  }
}

void Game::play(const Move& move) {
  if (cards_left == 0) --last_turns;
  last = {.move = move, .player = mover};
  move.is_hint() ? give_hint(*this, move) : give_up_card(*this, move);
  mover = seat(mover, 1);
}

void Game::serialize(const Archive& archive) {
  archive.bounded_field("deck", deck, 0, kKinds - 1);
  archive.bounded_field("cards_left", cards_left, 0, kDeck - players * hand_size);
  archive.bounded_field("hand_counts", hand_counts, 0, hand_size);
  archive.bounded_field("fireworks", fireworks, 0, kRanks);
  archive.bounded_field("discarded", discarded, 0, copies_of(0));
  archive.bounded_field("tokens", tokens, 0, kTokens);
  archive.bounded_field("lives", lives, 1, kLives);
  archive.bounded_field("mover", mover, 0, players - 1);
  archive.bounded_field("last_turns", last_turns, 1, players);
  // Each list is one array, since a run has a copy for every environment.
  const auto joined = [&](const char* name, const std::vector<int*>& fields, int low, int high) {
    std::vector<int> values(fields.size());
    std::ranges::transform(fields, values.begin(), [](const int* field) { return *field; });
    archive.bounded_field(name, values, low, high);
    for (size_t index = 0; index < fields.size(); ++index) *fields[index] = values[index];
  };
  std::vector<int*> cards = {&last.card};
  std::vector<int*> flags = {&last.touched, &last.has_scored, &last.has_won_token};
  for (int player = 0; player < players; ++player) {
    for (Held& held : hands[player]) {
      cards.push_back(&held.card);
      for (const Feature feature : {kColour, kRank})
        flags.insert(flags.end(), {&held.possible[feature], &held.is_named[feature]});
    }
  }
  joined("cards", cards, 0, kKinds - 1);
  joined("flags", flags, 0, 31);
  archive.bounded_field("last_kind", last.move.kind, kNone, Move::kHintRank);
  joined("last_move", {&last.move.value, &last.move.offset, &last.player}, 0, kColours - 1);
}

}  // namespace harl::hanabi
