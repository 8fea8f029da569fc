#pragma once

#include <span>

#include "envs/turns/hanabi/rules.hpp"

namespace harl::hanabi {

/// A way to show a player what it may know. Seats are counted from its own.
struct View {
  int (*width)(const Game& game);
  /// The values start at 0.
  void (*write)(const Game& game, int player, std::span<float> values);
  /// The same for what only a critic is told: the player's own cards.
  int (*secret_width)(const Game& game);
  void (*write_secret)(const Game& game, int player, std::span<float> values);
};

/// The Hanabi Learning Environment's canonical flags, 658 for two players.
extern const View kCanonical;
/// What follows from those flags by counting cards, in a third as many numbers: for each card, the
/// chances that it can be played, is of no more use, or is the last of its kind.
extern const View kBeliefs;

/// Fills values from front to back, passing over those that stay 0.
class Writer {
 public:
  explicit Writer(std::span<float> values) : next_(values.begin()) {}

  void number(float value) { *next_++ = value; }
  void flag(bool is_set) { number(is_set ? 1 : 0); }
  void skip(int width) { next_ += width; }
  /// A negative index sets none.
  void one_hot(int index, int width) {
    if (index >= 0) next_[index] = 1;
    skip(width);
  }
  /// The first `count` of `width` are set.
  void level(int count, int width) {
    for (int index = 0; index < width; ++index) flag(index < count);
  }

 private:
  std::span<float>::iterator next_;
};

}  // namespace harl::hanabi
