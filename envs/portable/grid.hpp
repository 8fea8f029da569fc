#pragma once

#include "harl/core/system/portable.hpp"

namespace harl::portable {

/// Row 0 is at the top.
struct Cell {
  int row = 0;
  int column = 0;

  HARL_PORTABLE bool operator==(const Cell& other) const {
    return row == other.row && column == other.column;
  }
  HARL_PORTABLE Cell operator+(const Cell& other) const {
    return {row + other.row, column + other.column};
  }
  HARL_PORTABLE Cell operator-(const Cell& other) const {
    return {row - other.row, column - other.column};
  }
};

struct Grid {
  int rows = 0;
  int columns = 0;

  HARL_PORTABLE int cells() const { return rows * columns; }
  HARL_PORTABLE bool contains(Cell cell) const {
    return cell.row >= 0 && cell.row < rows && cell.column >= 0 && cell.column < columns;
  }
  /// Cells are counted row by row.
  HARL_PORTABLE int index(Cell cell) const { return cell.row * columns + cell.column; }
  HARL_PORTABLE Cell cell(int index) const { return {index / columns, index % columns}; }
};

/// One step up, down, left or right, for a `heading` of 0 to 3.
HARL_PORTABLE inline Cell up_down_left_right(int heading) {
  const int sign = heading % 2 == 0 ? -1 : 1;
  return heading < 2 ? Cell{sign, 0} : Cell{0, sign};
}

}  // namespace harl::portable
