#include "runners/sweep/names.hpp"

#include <cmath>

#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"
#include "runners/storage/sha256.hpp"

namespace harl::sweep {
namespace {

bool is_letter_or_digit(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9');
}

std::string value_label(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) {
    const double number = value.get<double>();  // 1e6 and 1000000 are one setting.
    if (number == std::trunc(number) && std::abs(number) < 1e15) return text("{:.0f}", number);
  }
  if (!value.is_array()) return json_text(value);
  std::vector<std::string> parts;
  for (const Json& element : value) {
    parts.push_back(element.is_array() ? json_text(element) : value_label(element));
  }
  return join(parts, "x");
}

}  // namespace

uint64_t stable_hash(std::string_view word) {
  return std::stoull(sha256(word).substr(0, 15), nullptr, 16);
}

std::string safe_name(std::string_view word) {
  constexpr size_t kLongest = 160;
  constexpr std::string_view kMarks = "._=,+-";
  std::string kept;
  for (const char letter : word.substr(0, kLongest)) {
    if (is_letter_or_digit(letter) ||
        (!kept.empty() && kMarks.find(letter) != std::string_view::npos)) {
      kept += letter;
    } else if (!kept.empty() && kept.back() != '_') {
      kept += '_';
    }
  }
  if (!kept.empty() && kept == word) return kept;
  return (kept.empty() ? "" : kept + "-") + sha256(word).substr(0, 8);
}

std::string label_of(const Settings& settings) {
  std::vector<std::string> parts;
  for (const Setting& setting : settings) {
    parts.push_back(setting.key + "=" + value_label(*setting.value));
  }
  return join(parts, ",");
}

}  // namespace harl::sweep
