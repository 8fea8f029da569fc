#include "runners/report/write/figure_files.hpp"

#include <algorithm>
#include <array>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/report/draw/cairo_files.hpp"
#include "runners/report/draw/svg.hpp"

namespace harl::report {
namespace {

struct Format {
  std::string_view name;
  std::string (*write)(const Sheet&);
  bool needs_cairo;
};

constexpr std::array<Format, 3> kFormats = {
    {{"svg", svg_file, false}, {"pdf", pdf_file, true}, {"png", png_file, true}}};

}  // namespace

std::vector<std::string> figure_formats(const Request& request) {
  std::vector<std::string> known(kFormats.size());
  std::ranges::transform(kFormats, known.begin(), &Format::name);
  for (const std::string& name : request.formats) require_name(name, known, "format");
  std::vector<std::string> chosen;
  for (const Format& format : kFormats) {
    const bool is_possible = !format.needs_cairo || can_write_pdf_and_png();
    const bool is_named = find_name(format.name, request.formats).has_value();
    if (is_named && !is_possible) {
      throw ConfigError(
          text("this build cannot write {} figures; install Cairo and pkg-config, and build again",
               format.name));
    }
    if (is_named || (is_possible && request.formats.empty())) chosen.emplace_back(format.name);
  }
  return chosen;
}

Files figure_files(const std::string& stem, const Sheet& sheet,
                   const std::vector<std::string>& formats) {
  Files files;
  for (const Format& format : kFormats) {
    if (find_name(format.name, formats))
      files[text("{}.{}", stem, format.name)] = format.write(sheet);
  }
  return files;
}

void check_letters(const Study& study, std::vector<std::string>& notes) {
  if (figure_formats(study.request) == std::vector<std::string>{"svg"}) return;
  std::vector<std::string> names;
  for (const Task& task : study.tasks) {
    if (!font_can_spell(task.label)) names.push_back(task.label);
  }
  for (const Method& method : study.methods) {
    if (!font_can_spell(method.label)) names.push_back(method.label);
  }
  if (names.empty()) return;
  notes.push_back(
      text("The font of the PDF and PNG figures lacks letters of {}; use the SVG files, or give "
           "other names with --labels.",
           some_of(names)));
}

}  // namespace harl::report
