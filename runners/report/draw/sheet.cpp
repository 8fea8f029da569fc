#include "runners/report/draw/sheet.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "harl/core/util/text.hpp"

namespace harl::report {
namespace {

constexpr double kLeastPanelWidth = 200;
constexpr double kMargin = 4;

/// Entries flow into centred rows, each a panel, which go below what the sheet has.
void add_legend(Sheet& sheet, const std::vector<int>& styles, std::span<const std::string> names) {
  constexpr double kGap = 16;
  constexpr double kRow = 18;
  const double room = sheet.size.width - kSwatchWidth - 2 * kGap;
  Panel row;
  const auto end_row = [&] {
    row.origin = {(sheet.size.width - row.size.width + kGap) / 2, sheet.size.height + kRow / 2};
    sheet.panels.push_back(std::exchange(row, {}));
    sheet.size.height += kRow;
  };
  for (const int style : styles) {
    const double entry = kSwatchWidth + 5 + std::min(text_width(names[style]), room) + kGap;
    if (!row.layers.empty() && row.size.width + entry > sheet.size.width) end_row();
    const double used = row.size.width;
    row.layers.push_back(swatch_of(style, {used, 0}));
    row.layers.push_back({kInk, {fitted({names[style], {used + kSwatchWidth + 5, 4}}, room)}});
    row.size.width += entry;
  }
  if (!row.layers.empty()) end_row();
}

void add_note(Sheet& sheet, const std::string& note) {
  if (note.empty()) return;
  constexpr double kSize = 10;
  const double room = (sheet.size.width - 16) / 1.04;
  std::vector<std::string> lines;
  for (const std::string& word : split(note, ' ')) {
    if (lines.empty() || text_width(text("{} {}", lines.back(), word), kSize) > room) {
      lines.push_back(word);
    } else {
      lines.back() += " " + word;
    }
  }
  Layer ink{kInk};
  for (const std::string& line : lines) {
    sheet.size.height += 13;
    ink.shapes.emplace_back(
        fitted({line, {8, sheet.size.height - 1}, Label::Anchor::kStart, kSize}, room));
  }
  sheet.panels.push_back({.layers = {ink}});
}

std::vector<int> styles_in(std::span<const Plot> plots) {
  std::set<int> styles;
  for (const Plot& plot : plots) {
    const auto* lines = std::get_if<LinePlot>(&plot);
    if (lines == nullptr) continue;
    for (const Line& line : lines->lines) styles.insert(line.style);
  }
  return {styles.begin(), styles.end()};
}

/// The legend and the note, on a sheet of their own.
Sheet foot_of(std::span<const Plot> plots, std::span<const std::string> names,
              const std::string& note, double width) {
  Sheet foot{.size = {width, 0}};
  add_legend(foot, styles_in(plots), names);
  add_note(foot, note);
  foot.size.height += kMargin;
  return foot;
}

size_t rows_of(size_t plots, size_t columns) { return (plots + columns - 1) / columns; }

/// Up to `most` columns, but no more than the rows need: four plots make two of two.
size_t even_columns(size_t plots, size_t most) {
  return rows_of(plots, rows_of(plots, std::max<size_t>(most, 1)));
}

/// The columns whose panels are nearest their usual shape, or 0 if the plots do not fit the area.
size_t columns_within(std::span<const Plot> plots, Size area) {
  size_t best = 0;
  double least_distortion = INFINITY;
  for (size_t columns = 1; columns <= plots.size(); ++columns) {
    const double width = area.width / static_cast<double>(columns);
    const double height = area.height / static_cast<double>(rows_of(plots.size(), columns));
    if (width < kLeastPanelWidth) break;
    const auto fits = [&](const Plot& plot) { return least_height(plot, width) <= height; };
    if (columns != even_columns(plots.size(), columns) || !std::ranges::all_of(plots, fits)) {
      continue;
    }
    const double distortion = std::abs(std::log(width / height / 1.36));
    if (distortion >= least_distortion) continue;
    least_distortion = distortion;
    best = columns;
  }
  return best;
}

/// The panels share the foot's width. Without a `height`, each has the one that suits it.
Sheet assemble(std::span<const Plot> plots, size_t columns, std::optional<double> height,
               Sheet foot) {
  Sheet sheet{.size = {foot.size.width, 0}};
  const double width = foot.size.width / static_cast<double>(columns);
  double top = 0;
  for (size_t index = 0; index < plots.size(); ++index) {
    if (index % columns == 0) top = sheet.size.height;
    Panel& panel = sheet.panels.emplace_back(draw(plots[index], width, height));
    panel.origin = {static_cast<double>(index % columns) * width, top};
    sheet.size.height = std::max(sheet.size.height, top + panel.size.height);
  }
  for (Panel& panel : foot.panels) {
    panel.origin.y += sheet.size.height;
    sheet.panels.push_back(std::move(panel));
  }
  sheet.size.height += foot.size.height;
  return sheet;
}

}  // namespace

std::vector<int> styles_of(std::span<const Panel> panels) {
  std::set<int> styles;
  for (const Panel& panel : panels) styles.insert(panel.styles.begin(), panel.styles.end());
  return {styles.begin(), styles.end()};
}

Sheet lay_out(std::span<const Plot> plots, std::span<const std::string> names,
              const std::string& note, const FigureSize& size) {
  if (!size.width) {
    const size_t columns = even_columns(plots.size(), 3);
    const double width = static_cast<double>(columns) * kPanelWidth;
    return assemble(plots, columns, {}, foot_of(plots, names, note, width));
  }
  double width = std::max(*size.width * kUnitsPerInch, kLeastPanelWidth);
  Sheet sheet;
  if (size.height) {
    // The layout grows, keeping its shape, until all fits.
    for (; sheet.panels.empty(); width *= 1.03) {
      Sheet foot = foot_of(plots, names, note, width);
      const double height = width * *size.height / *size.width - foot.size.height;
      const size_t columns = columns_within(plots, {width, height});
      if (columns == 0) continue;
      const auto rows = static_cast<double>(rows_of(plots.size(), columns));
      sheet = assemble(plots, columns, height / rows, std::move(foot));
    }
  } else {
    const size_t columns =
        even_columns(plots.size(), static_cast<size_t>(width / kLeastPanelWidth));
    sheet = assemble(plots, columns, {}, foot_of(plots, names, note, width));
  }
  sheet.scale = *size.width * kUnitsPerInch / sheet.size.width;
  return sheet;
}

}  // namespace harl::report
