#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace harl {

/// A position of connect four, as the player to move sees it. A cell is bit 7 * column + row, with
/// row 0 at the bottom. The spare bit above each column keeps lines from wrapping round.
struct ConnectFourBoard {
  static constexpr int kColumns = 7;
  static constexpr int kRows = 6;
  static constexpr int kCells = kColumns * kRows;

  static constexpr uint64_t cell(int column, int row) {
    return uint64_t{1} << static_cast<unsigned>((kRows + 1) * column + row);
  }

  static bool has_line(uint64_t discs) {
    uint64_t starts = 0;
    for (const unsigned step : {1, kRows, kRows + 1, kRows + 2}) {
      const uint64_t pairs = discs & discs >> step;
      starts |= pairs & pairs >> 2 * step;
    }
    return starts != 0;
  }

  /// From what `write` has written.
  static ConnectFourBoard read(std::span<const float> values) {
    ConnectFourBoard board;
    for (int index = 0; index < kCells; ++index) {
      if (values[index] != 0) board.own |= cell(index % kColumns, index / kColumns);
      if (values[kCells + index] != 0) board.other |= cell(index % kColumns, index / kColumns);
    }
    return board;
  }

  /// [2][row][column]: the own discs, and then the other's.
  void write(std::span<float> values) const {
    for (int index = 0; index < kCells; ++index) {
      const uint64_t bit = cell(index % kColumns, index / kColumns);
      values[index] = (own & bit) != 0 ? 1 : 0;
      values[kCells + index] = (other & bit) != 0 ? 1 : 0;
    }
  }

  int discs() const { return std::popcount(own | other); }
  bool has_room(int column) const { return ((own | other) & cell(column, kRows - 1)) == 0; }
  bool is_lost() const { return has_line(other); }
  ConnectFourBoard turned() const { return {other, own}; }

  /// The position that the other player then sees. The column must have room.
  ConnectFourBoard after(int column) const {
    const uint64_t taken = own | other;
    return {other, own | ((taken + cell(column, 0)) & ~taken)};
  }

  uint64_t own = 0;
  uint64_t other = 0;
};

}  // namespace harl
