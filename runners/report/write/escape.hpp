// Users' text, made to stay text in each format that a report writes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace harl::report {

/// The characters of UTF-8 text. Invalid bytes, control characters and those that reorder the text
/// around them become U+FFFD.
std::u32string characters(std::string_view words);
std::string to_bytes(std::u32string_view letters);

/// For HTML and SVG, as content or inside quotes.
std::string markup_text(std::string_view words);
/// One field. What a spreadsheet would take for a formula gets an apostrophe in front.
std::string csv_text(std::string_view words);
/// It compiles under every engine; pdfLaTeX shows the code of a character that its fonts lack.
std::string latex_text(std::string_view words);
/// One part of a relative address.
std::string address_text(std::string_view words);
/// Up to 60 letters, digits, underscores and hyphens.
std::string file_name_text(std::string_view words);

std::string replaced(std::string_view words, std::string_view from, std::string_view to);
/// The number that the whole text is, blanks aside.
std::optional<double> parse_number(std::string_view word);
/// "1 run", "2 runs".
std::string counted(int64_t count, std::string_view noun);

}  // namespace harl::report
