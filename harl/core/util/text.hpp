#pragma once

#include <format>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace harl {

std::string format_text(std::string_view pattern, std::format_args arguments);

/// `std::format`, with the formatter compiled once instead of in every file that calls it.
template <class... Args>
std::string text(std::string_view pattern, const Args&... arguments) {
  return format_text(pattern, std::make_format_args(arguments...));
}

std::string lower_case(std::string_view word);
bool equal_ignoring_case(std::string_view a, std::string_view b);
std::string_view trimmed(std::string_view word);
std::vector<std::string> split(std::string_view words, char separator);
std::string join(std::span<const std::string> words, std::string_view separator = ", ");

/// "[2, 3]".
std::string list_text(std::span<const int> numbers);

/// A user's text in quotes, cut short and with control characters escaped, so that a message stays
/// on one line.
std::string in_quotes(std::string_view word);

/// The candidate that the fewest edits make of `word`, ignoring case; empty without candidates.
std::string nearest(std::string_view word, std::span<const std::string> candidates);

/// The position of `name` among `names`, preferring an exact match to one that ignores case.
std::optional<int> find_name(std::string_view name, std::span<const std::string> names);

/// Like `find_name`, but a miss is a ConfigError: "unknown WHAT 'x'; choose from a, b".
int require_name(std::string_view name, std::span<const std::string> names, std::string_view what);

}  // namespace harl
