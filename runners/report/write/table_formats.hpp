// A table, and its HTML, CSV and LaTeX.
#pragma once

#include <string>
#include <vector>

#include "runners/report/statistics/statistics.hpp"

namespace harl::report {

struct Column {
  enum class Kind {
    kText,
    /// Text that may wrap.
    kProse,
    kNumber,
    /// Three columns in CSV: `key`, `key`_low and `key`_high.
    kEstimate,
  };

  /// Its name in CSV.
  std::string key;
  std::string heading;
  Kind kind = Kind::kText;
};

struct Cell {
  Cell(std::string content = "") : words(std::move(content)) {}
  Cell(const char* content) : words(content) {}
  /// NaN leaves the cell empty. CSV has more digits than `shown_decimals`.
  Cell(Estimate estimate, int shown_decimals, bool is_highest = false)
      : number(estimate), decimals(shown_decimals), bold(is_highest) {}

  std::string words;
  Estimate number;
  int decimals = 0;
  bool bold = false;
  /// Whether a dagger refers the reader to the table's note.
  bool is_marked = false;
  /// For a heat map on the page: from -1, which is orange, to 1, which is blue.
  double heat = 0;
};

struct Table {
  std::string html() const;
  std::string csv() const;
  /// A `tabular` that needs the package booktabs. With graphicx it shrinks to fit the line.
  std::string latex() const;

  /// The stem of its files' names.
  std::string name;
  std::string caption;
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  /// Whether the first column is shown only where it changes.
  bool is_grouped = false;
  /// What its numbers must not be read without. LaTeX prints it, and CSV has a column for it.
  std::string note;
};

}  // namespace harl::report
