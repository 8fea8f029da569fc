// Pictures as PDF and PNG, which Cairo draws. The same sheet always gives the same bytes.
#pragma once

#include <string>
#include <string_view>

#include "runners/report/draw/shapes.hpp"

namespace harl::report {

/// Whether this build has Cairo. Without it, the others are a ConfigError.
bool can_write_pdf_and_png();

/// One page of vectors, with its font embedded as TrueType.
std::string pdf_file(const Sheet& sheet);
/// At 300 dots to the inch, or fewer if it would be huge.
std::string png_file(const Sheet& sheet);

/// Whether the font of both has all the letters.
bool font_can_spell(std::string_view words);

}  // namespace harl::report
