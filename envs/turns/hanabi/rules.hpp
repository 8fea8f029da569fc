#pragma once

#include <array>

#include "harl/core/util/archive.hpp"
#include "harl/core/util/random.hpp"

// The full game of Hanabi, as the Hanabi Learning Environment has it (Bard et al., 2020). Players
// see every hand but their own, and build five fireworks of five ranks. A move plays a card,
// discards one for a hint token, or spends a token to point at all of a teammate's cards of one
// colour or rank.
namespace harl::hanabi {

constexpr int kColours = 5;
constexpr int kRanks = 5;
/// A card is 5 * colour + rank, both from 0.
constexpr int kKinds = kColours * kRanks;
constexpr int kDeck = 50;
constexpr int kTokens = 8;
constexpr int kLives = 3;
constexpr int kMostPlayers = 5;
constexpr int kLargestHand = 5;
constexpr int kNone = -1;

constexpr int copies_of(int card) { return std::array{3, 2, 2, 2, 1}[card % kRanks]; }
constexpr bool has_bit(int bits, int index) {
  return (static_cast<unsigned>(bits) >> static_cast<unsigned>(index) & 1U) != 0;
}

/// What a hint can be about. It indexes a card's features.
enum Feature : int { kColour, kRank };
constexpr int feature_of(int card, Feature feature) {
  return feature == kColour ? card / kRanks : card % kRanks;
}

/// A card in a hand, and what everyone knows that its holder knows.
struct Held {
  bool could_be(int kind) const {
    return has_bit(possible[kColour], kind / kRanks) && has_bit(possible[kRank], kind % kRanks);
  }

  int card = 0;
  /// By feature: a bit for each value that hints have left open, and whether one has named it.
  std::array<int, 2> possible = {31, 31};
  std::array<int, 2> is_named = {0, 0};
};

struct Move {
  /// In the order of the last move's flags in an observation.
  enum Kind : int { kPlay, kDiscard, kHintColour, kHintRank };

  bool is_hint() const { return kind >= kHintColour; }
  Feature feature() const { return kind == kHintColour ? kColour : kRank; }

  int kind = kNone;
  /// A place in the hand, or a colour or a rank.
  int value = 0;
  /// How many seats further on a hint goes.
  int offset = 0;
};

struct LastMove {
  Move move;
  int player = 0;
  /// A bit for each place that a hint pointed at.
  int touched = 0;
  int card = 0;
  int has_scored = 0;
  int has_won_token = 0;
};

struct Game {
  explicit Game(int player_count) : players(player_count), hand_size(player_count < 4 ? 5 : 4) {}

  int action_count() const { return 2 * hand_size + (players - 1) * (kColours + kRanks); }
  /// Discards come first, then plays, the colour hints for each teammate, and the rank hints.
  Move move_of(int action) const;
  int seat(int player, int offset) const { return (player + offset) % players; }
  std::span<const Held> hand(int player) const {
    return std::span(hands[player]).first(hand_counts[player]);
  }

  /// A bit for each card that the player's hint would point at.
  int touched_by(const Move& hint, int player) const;
  bool allows(const Move& move) const;
  bool is_playable(int card) const { return fireworks[card / kRanks] == card % kRanks; }
  /// It is 0 once the last life is lost.
  int score() const;
  bool is_over() const { return lives == 0 || last_turns == 0 || score() == kKinds; }

  void deal(RandomStream& random);
  void play(const Move& move);
  void serialize(const Archive& archive);

  int players;
  int hand_size;
  /// The first `cards_left` are still to be drawn, from the back.
  std::array<int, kDeck> deck{};
  int cards_left = 0;
  /// Oldest first.
  std::array<std::array<Held, kLargestHand>, kMostPlayers> hands{};
  std::array<int, kMostPlayers> hand_counts{};
  std::array<int, kColours> fireworks{};
  std::array<int, kKinds> discarded{};
  int tokens = kTokens;
  int lives = kLives;
  int mover = 0;
  /// Everyone has one more turn once the deck is empty.
  int last_turns = 0;
  LastMove last;
};

}  // namespace harl::hanabi
