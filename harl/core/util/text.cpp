#include "harl/core/util/text.hpp"

#include <algorithm>
#include <cctype>
#include <limits>
#include <numeric>

#include "harl/core/util/errors.hpp"

namespace harl {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string format_text(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

std::string lower_case(std::string_view word) {
  std::string lower(word);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return a.size() == b.size() && lower_case(a) == lower_case(b);
}

std::string_view trimmed(std::string_view word) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = word.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return word.substr(first, word.find_last_not_of(kBlanks) - first + 1);
}

std::vector<std::string> split(std::string_view words, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : words) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

std::string join(std::span<const std::string> words, std::string_view separator) {
  std::string joined;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i > 0) joined += separator;
    joined += words[i];
  }
  return joined;
}

std::string list_text(std::span<const int> numbers) {
  std::vector<std::string> words;
  for (const int number : numbers) words.push_back(std::to_string(number));
  return "[" + join(words) + "]";
}

std::string in_quotes(std::string_view word) {
  constexpr size_t kLongest = 300;
  std::string quoted = "'";
  for (const char letter : word.substr(0, kLongest)) {
    const auto code = static_cast<unsigned char>(letter);
    quoted += std::iscntrl(code) ? text("\\x{:02x}", code) : std::string(1, letter);
  }
  return quoted + (word.size() > kLongest ? "...'" : "'");
}

std::string nearest(std::string_view word, std::span<const std::string> candidates) {
  const std::string wanted = lower_case(word.substr(0, 100));
  std::string best;
  size_t least = std::numeric_limits<size_t>::max();
  for (const std::string& candidate : candidates) {
    const size_t distance = edit_distance(wanted, lower_case(candidate));
    if (distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

std::optional<int> find_name(std::string_view name, std::span<const std::string> names) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    found = std::ranges::find_if(
        names, [&](const std::string& other) { return equal_ignoring_case(name, other); });
  }
  if (found == names.end()) return std::nullopt;
  return static_cast<int>(found - names.begin());
}

int require_name(std::string_view name, std::span<const std::string> names, std::string_view what) {
  if (const auto index = find_name(name, names)) return *index;
  throw ConfigError(text("unknown {} {}; choose from {}", what, in_quotes(name), join(names)));
}

}  // namespace harl
