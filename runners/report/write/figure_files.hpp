// A figure's files, in each format that was asked for.
#pragma once

#include <string>
#include <vector>

#include "runners/report/draw/shapes.hpp"
#include "runners/report/read/study.hpp"
#include "runners/report/write/output.hpp"

namespace harl::report {

/// Those of the request, or else all that this build can write. Any other is a ConfigError.
std::vector<std::string> figure_formats(const Request& request);

/// `stem`.svg and so on.
Files figure_files(const std::string& stem, const Sheet& sheet,
                   const std::vector<std::string>& formats);

/// Adds a note on the names that PDF and PNG figures cannot show.
void check_letters(const Study& study, std::vector<std::string>& notes);

}  // namespace harl::report
