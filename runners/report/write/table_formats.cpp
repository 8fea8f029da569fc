#include "runners/report/write/table_formats.hpp"

#include <algorithm>

#include "harl/core/util/text.hpp"
#include "runners/report/write/escape.hpp"

namespace harl::report {
namespace {

using Kind = Column::Kind;

bool is_numeric(const Column& column) {
  return column.kind == Kind::kNumber || column.kind == Kind::kEstimate;
}

std::string rounded(double value, int decimals) {
  if (std::abs(value) >= 1e15) return text("{:.3g}", value);
  const std::string digits = text("{:.{}f}", value, decimals);
  return digits.starts_with('-') && parse_number(digits) == 0 ? digits.substr(1) : digits;
}

/// With a true minus sign, and narrow spaces between the thousands of a long number.
std::string for_reading(double value, int decimals) {
  std::string digits = rounded(std::abs(value), decimals);
  if (decimals == 0 && digits.size() > 4 && std::abs(value) < 1e15) {
    for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, "\u202F");
  }
  return rounded(value, decimals).starts_with('-') ? "−" + digits : digits;
}

std::string csv_number(double value) {
  if (std::isnan(value)) return "";
  return value == std::trunc(value) ? rounded(value, 0) : text("{:.7g}", value);
}

std::string html_cell(const Cell& cell, const Column& column) {
  if (!is_numeric(column)) {
    return text("<td{}>{}</td>", column.kind == Kind::kProse ? R"( class="prose")" : "",
                markup_text(cell.words));
  }
  const auto shown = [&](double value) { return for_reading(value, cell.decimals); };
  const Estimate& number = cell.number;
  std::string content = std::isnan(number.value) ? "–" : shown(number.value);
  if (cell.bold) content = text("<b>{}</b>", content);
  if (cell.is_marked) content += "<sup>†</sup>";
  if (number.has_interval()) {
    content += text(" <small>[{}, {}]</small>", shown(number.low), shown(number.high));
  }
  // Half clear at most, so the text stays readable on a light page and on a dark one.
  const std::string tint =
      cell.heat == 0 ? ""
                     : text(R"css( style="background:rgba({},{:.2f})")css",
                            cell.heat > 0 ? "0,114,178" : "230,120,0", std::abs(cell.heat) / 2);
  return text(R"(<td class="number"{}>{}</td>)", tint, content);
}

std::string latex_value(const Cell& cell, const Column& column) {
  if (!is_numeric(column)) return latex_text(cell.words);
  if (std::isnan(cell.number.value)) return "--";
  const std::string value =
      rounded(cell.number.value, cell.decimals) + (cell.is_marked ? R"(^\dagger)" : "");
  return cell.bold ? text(R"({{\boldmath${}$}})", value) : text("${}$", value);
}

std::string latex_interval(const Cell& cell) {
  if (!cell.number.has_interval()) return "";
  return text(R"({{\scriptsize$[{}, {}]$}})", rounded(cell.number.low, cell.decimals),
              rounded(cell.number.high, cell.decimals));
}

/// With several intervals, they have a line of their own below the values, which halves the width.
std::string latex_row(const Table& table, const std::vector<Cell>& row, bool shows_first) {
  const bool is_stacked = std::ranges::count(table.columns, Kind::kEstimate, &Column::kind) > 1;
  std::vector<std::string> values(row.size());
  std::vector<std::string> intervals(row.size());
  for (size_t column = shows_first ? 0 : 1; column < row.size(); ++column) {
    values[column] = latex_value(row[column], table.columns[column]);
    intervals[column] = latex_interval(row[column]);
    if (!is_stacked && !intervals[column].empty()) values[column] += " " + intervals[column];
  }
  if (!is_stacked || join(intervals, "").empty()) return join(values, " & ") + " \\\\\n";
  return text("{} \\\\[-0.5ex]\n{} \\\\[0.5ex]\n", join(values, " & "), join(intervals, " & "));
}

bool starts_group(const Table& table, size_t row) {
  return table.is_grouped && (row == 0 || table.rows[row][0].words != table.rows[row - 1][0].words);
}

}  // namespace

std::string Table::html() const {
  // A group's name has a row of its own, which leaves a narrow screen to the numbers.
  const size_t first = is_grouped ? 1 : 0;
  std::string page = R"(<div class="scroll" tabindex="0"><table><thead><tr>)";
  for (size_t column = first; column < columns.size(); ++column) {
    page += text(R"(<th scope="col"{}>{}</th>)",
                 is_numeric(columns[column]) ? R"( class="number")" : "",
                 markup_text(columns[column].heading));
  }
  page += "</tr></thead><tbody>\n";
  for (size_t row = 0; row < rows.size(); ++row) {
    if (starts_group(*this, row)) {
      page += text(R"(<tr class="group"><th colspan="{}"><span>{}</span></th></tr>)",
                   columns.size() - 1, markup_text(rows[row][0].words));
    }
    page += "<tr>";
    for (size_t column = first; column < columns.size(); ++column) {
      page += html_cell(rows[row][column], columns[column]);
    }
    page += "</tr>\n";
  }
  page += "</tbody></table></div>\n";
  return note.empty() ? page : page + text("<p>{}</p>\n", markup_text(note));
}

std::string Table::csv() const {
  std::vector<std::string> fields;
  for (const Column& column : columns) {
    fields.push_back(csv_text(column.key));
    if (column.kind != Kind::kEstimate) continue;
    fields.push_back(csv_text(column.key + "_low"));
    fields.push_back(csv_text(column.key + "_high"));
  }
  if (!note.empty()) fields.emplace_back("note");
  std::string file = join(fields, ",") + "\n";
  for (const std::vector<Cell>& row : rows) {
    fields.clear();
    for (size_t column = 0; column < columns.size(); ++column) {
      const Cell& cell = row[column];
      fields.push_back(is_numeric(columns[column]) ? csv_number(cell.number.value)
                                                   : csv_text(cell.words));
      if (columns[column].kind != Kind::kEstimate) continue;
      fields.push_back(csv_number(cell.number.low));
      fields.push_back(csv_number(cell.number.high));
    }
    if (!note.empty()) fields.push_back(csv_text(note));
    file += join(fields, ",") + "\n";
  }
  return file;
}

std::string Table::latex() const {
  std::string alignment;
  std::vector<std::string> fields;
  for (const Column& column : columns) {
    alignment += is_numeric(column) ? 'r' : 'l';
    fields.push_back(latex_text(column.heading));
  }
  std::string file = text(R"(% {}
% It needs \usepackage{{booktabs}}, and \usepackage{{graphicx}} to shrink if it is wider than the line.
{{\providecommand{{\resizebox}}[3]{{#3}}\setlength{{\tabcolsep}}{{3pt}}\noindent
\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{%
\begin{{tabular}}{{{}}}
\toprule
{} \\
)",
                          latex_text(caption), alignment, join(fields, " & "));
  for (size_t row = 0; row < rows.size(); ++row) {
    if (row == 0 || starts_group(*this, row)) file += "\\midrule\n";
    file += latex_row(*this, rows[row], !is_grouped || starts_group(*this, row));
  }
  file += "\\bottomrule\n\\end{tabular}}}\n";
  if (note.empty()) return file;
  return file + text("\\par\\smallskip{{\\footnotesize\\raggedright\\noindent {}\\par}}\n",
                     latex_text(note));
}

}  // namespace harl::report
