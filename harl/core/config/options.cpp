#include "harl/core/config/options.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "harl/core/config/loose_values.hpp"
#include "harl/core/config/registry.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

using Type = OptionBase::Type;

/// Above this a double cannot tell neighbouring integers apart.
constexpr double kLargestExactInteger = 0x1p53 - 1;

std::vector<const OptionGroup*>& declared_groups() {
  static std::vector<const OptionGroup*> groups;
  return groups;
}

std::string describe_bounds(const Allowed& allowed) {
  if (std::isfinite(allowed.high)) {
    return text(" from {:.15g} to {:.15g}", allowed.low, allowed.high);
  }
  if (!std::isfinite(allowed.low)) return "";
  return text(allowed.low_excluded ? " above {:.15g}" : " of at least {:.15g}", allowed.low);
}

template <class T>
struct Plain {
  using Value = T;
};
template <class T>
struct Plain<std::optional<T>> {
  using Value = T;
};

template <class T>
constexpr bool kNullable = !std::is_same_v<T, typename Plain<T>::Value>;

template <class T>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, bool>) return Type::kBoolean;
  if constexpr (std::is_integral_v<T>) return Type::kInteger;
  if constexpr (std::is_same_v<T, double>) return Type::kNumber;
  if constexpr (std::is_same_v<T, std::string>) return Type::kText;
  if constexpr (std::is_same_v<T, std::vector<int>>) return Type::kIntegers;
  return Type::kJson;
}

template <class T>
Json as_json(const T& value) {
  if constexpr (std::is_same_v<T, JsonText>) {
    return Json::parse(value.text);
  } else if constexpr (kNullable<T>) {
    return value ? Json(*value) : Json();
  } else {
    return Json(value);
  }
}

}  // namespace

OptionGroup::OptionGroup(std::string section, Applies applies)
    : section_(std::move(section)), applies_(applies) {
  declared_groups().push_back(this);
}

const std::vector<const OptionGroup*>& OptionGroup::all() { return declared_groups(); }

OptionGroups OptionGroup::all(Applies applies) {
  OptionGroups groups = all();
  std::erase_if(groups, [&](const OptionGroup* group) { return group->applies_ != applies; });
  return groups;
}

std::vector<const OptionBase*> hidden_options(const OptionGroups& groups) {
  std::vector<const OptionBase*> hidden;
  for (const OptionGroup* group : groups) {
    const bool listed = group->applies() == Applies::kWhereListed;
    for (const OptionBase* option : group->options()) {
      if (option->yields_to(listed ? groups : OptionGroup::all())) hidden.push_back(option);
    }
  }
  return hidden;
}

Allowed at_least(double low) { return {.low = low}; }
Allowed above(double low) { return {.low = low, .low_excluded = true}; }
Allowed between(double low, double high) { return {.low = low, .high = high}; }
Allowed one_of(std::vector<std::string> (*choices)()) { return {.choices = choices}; }
Allowed one_of(std::vector<std::string> choices) {
  return {.choices = [words = std::move(choices)] { return words; }};
}

OptionBase::OptionBase(OptionGroup& group, std::string name, Type type, bool nullable,
                       const Json& default_value, std::string help, Allowed allowed, bool built_in)
    : name_(std::move(name)),
      path_(group.section().empty() ? name_ : group.section() + "." + name_),
      help_(std::move(help)),
      type_(type),
      nullable_(nullable),
      default_(std::make_shared<const Json>(default_value)),
      allowed_(std::move(allowed)),
      provenance_(provenance_of(group.section(), name_, built_in)) {
  group.options_.push_back(this);
  registration_log().has_foreign_code |= !built_in;
}

bool OptionBase::yields_to(const OptionGroups& groups) const {
  if (provenance_ != Provenance::kAddedLater) return false;
  return std::ranges::any_of(groups, [&](const OptionGroup* group) {
    return std::ranges::any_of(group->options(), [&](const OptionBase* other) {
      return other->provenance_ == Provenance::kForeign && equal_ignoring_case(other->name_, name_);
    });
  });
}

std::string OptionBase::describe_allowed() const {
  const std::string or_null = nullable_ ? ", or null" : "";
  switch (type_) {
    case Type::kBoolean:
      return "true or false";
    case Type::kInteger:
      return "an integer" + describe_bounds(allowed_) + or_null;
    case Type::kNumber:
      return "a number" + describe_bounds(allowed_) + or_null;
    case Type::kText:
      return (allowed_.choices ? "one of " + join(allowed_.choices()) : "text") + or_null;
    case Type::kIntegers:
      return "a list of one or more integers" + describe_bounds(allowed_) + or_null;
    case Type::kJson:
      break;
  }
  return "JSON";
}

Json OptionBase::accept(const Json& value) const {
  if (nullable_ && (value.is_null() || is_word(value, {"null", "none", "~"}))) return {};
  if (std::optional<Json> converted = convert(value)) return *std::move(converted);
  const std::string shown =
      in_quotes(value.is_string() ? value.get<std::string>() : json_text(value));
  const bool too_large = type_ == Type::kInteger &&
                         to_number(value).value_or(0) > largest_integer_ &&
                         !std::isfinite(allowed_.high);
  throw ConfigError(text("{} is {}; it must be {}{}", path_, shown, describe_allowed(),
                         too_large ? text(", and at most {:.0f}", largest_integer_) : ""));
}

std::optional<Json> OptionBase::convert(const Json& value) const {
  switch (type_) {
    case Type::kBoolean:
      return to_boolean(value);
    case Type::kInteger:
    case Type::kNumber:
      return convert_number(value);
    case Type::kText:
      return convert_text(value);
    case Type::kIntegers:
      return convert_list(value);
    case Type::kJson:
      break;
  }
  if (!value.is_string()) return value;
  const auto words = value.get<std::string>();
  // A list of names may be typed without brackets and quotes.
  if (default_->is_array() && !trimmed(words).starts_with('[')) return Json(split(words, ','));
  return parse_json(words, path_);
}

std::optional<Json> OptionBase::convert_number(const Json& value) const {
  const std::optional<double> number = to_number(value);
  if (!number || !std::isfinite(*number) || *number < allowed_.low || *number > allowed_.high ||
      (allowed_.low_excluded && *number == allowed_.low)) {
    return std::nullopt;
  }
  if (type_ == Type::kNumber) return *number;
  if (*number != std::trunc(*number) || std::abs(*number) > largest_integer_) return std::nullopt;
  return static_cast<int64_t>(*number);
}

std::optional<Json> OptionBase::convert_list(const Json& value) const {
  Json list = value.is_string() ? split_list(value.get<std::string>()) : value;
  if (list.is_number()) list = Json::array({list});
  if (!list.is_array() || list.empty()) return std::nullopt;
  for (Json& element : list) {
    const std::optional<Json> number = convert_number(element);
    if (!number) return std::nullopt;
    element = *number;
  }
  return list;
}

std::optional<Json> OptionBase::convert_text(const Json& value) const {
  if (!value.is_string() && !value.is_number_integer()) return std::nullopt;
  std::string word = value.is_string() ? value.get<std::string>() : json_text(value);
  if (word.find('\0') != std::string::npos) return std::nullopt;
  if (!allowed_.choices) return word;
  const std::vector<std::string> choices = allowed_.choices();
  if (const auto index = find_name(trimmed(word), choices)) return choices[*index];
  return std::nullopt;
}

template <class T>
Option<T>::Option(OptionGroup& group, std::string name, const Default& default_value,
                  std::string help, Allowed allowed, bool built_in)
    : OptionBase(group, std::move(name), type_of<typename Plain<T>::Value>(), kNullable<T>,
                 as_json(default_value), std::move(help), std::move(allowed), built_in) {
  if constexpr (std::is_same_v<T, int64_t>) limit_to(kLargestExactInteger);
}

template <class T>
T Option<T>::from_json(const Json& accepted) const {
  if constexpr (kNullable<T>) {
    if (accepted.is_null()) return std::nullopt;
  }
  return accepted.get<typename Plain<T>::Value>();
}

template class Option<bool>;
template class Option<int>;
template class Option<int64_t>;
template class Option<double>;
template class Option<std::string>;
template class Option<std::vector<int>>;
template class Option<Json>;
template class Option<std::optional<int>>;
template class Option<std::optional<double>>;
template class Option<std::optional<std::string>>;
template class Option<std::optional<std::vector<int>>>;

}  // namespace harl
