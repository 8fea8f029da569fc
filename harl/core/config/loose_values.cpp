#include "harl/core/config/loose_values.hpp"

#include <algorithm>
#include <charconv>

#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"

namespace harl {

bool is_word(const Json& value, std::initializer_list<std::string_view> words) {
  if (!value.is_string()) return false;
  const std::string word = lower_case(trimmed(value.get_ref<const std::string&>()));
  return std::ranges::find(words, word) != words.end();
}

std::optional<double> to_number(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (!value.is_string()) return std::nullopt;
  std::string digits(trimmed(value.get_ref<const std::string&>()));
  std::erase(digits, '_');
  if (digits.starts_with('+')) digits.erase(0, 1);
  double number = 0;
  const char* end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, number);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return number;
}

std::optional<Json> to_boolean(const Json& value) {
  if (value.is_boolean()) return value;
  if (is_word(value, {"true", "yes", "on"}) || to_number(value) == 1) return true;
  if (is_word(value, {"false", "no", "off"}) || to_number(value) == 0) return false;
  return std::nullopt;
}

Json split_list(std::string_view list) {
  list = trimmed(list);
  if ((list.starts_with('[') && list.ends_with(']')) ||
      (list.starts_with('(') && list.ends_with(')'))) {
    list = trimmed(list.substr(1, list.size() - 2));
  }
  if (list.ends_with(',')) list.remove_suffix(1);
  return split(list, ',');
}

}  // namespace harl
