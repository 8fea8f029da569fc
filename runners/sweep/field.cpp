#include "runners/sweep/field.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::sweep {

void Field::must_be(std::string_view what) const {
  throw ConfigError(text("{} is {}; it must be {}", place(), in_quotes(json_text(json())), what));
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  if (!json().is_object()) must_be("an object");
  std::vector<std::pair<std::string, Field>> all;
  for (auto member = json().begin(); member != json().end(); ++member) {
    const std::string quoted = in_quotes(member.key());
    const std::string shown = quoted.substr(1, quoted.size() - 2);
    all.emplace_back(member.key(),
                     Field(*member, file_, path_ + (path_.empty() ? "" : ".") + shown));
  }
  return all;
}

void Field::allow_keys(std::string_view keys) const {
  const std::vector<std::string> allowed = split(keys, ' ');
  for (const auto& [key, member] : members()) {
    if (std::ranges::find(allowed, key) != allowed.end()) continue;
    throw ConfigError(
        text("{}: unknown key {}; choose from {}", place(), in_quotes(key), join(allowed)));
  }
}

std::optional<Field> Field::find(const std::string& key) const {
  for (const auto& [name, member] : members()) {
    if (name == key && !member.json().is_null()) return member;
  }
  return std::nullopt;
}

std::vector<Field> Field::elements() const {
  if (!json().is_array() || json().empty()) must_be("a list of one or more values");
  std::vector<Field> all;
  for (const Json& element : json()) {
    all.emplace_back(element, file_, text("{}[{}]", path_, all.size()));
  }
  return all;
}

std::vector<Field> Field::one_or_more() const {
  return json().is_array() ? elements() : std::vector{*this};
}

std::string Field::word() const {
  const std::string word = json().is_string() ? json().get<std::string>() : "";
  if (word.empty() || word.find('\0') != std::string::npos) must_be("text that is not empty");
  return word;
}

bool Field::boolean() const {
  if (!json().is_boolean()) must_be("true or false");
  return json().get<bool>();
}

double Field::number() const {
  if (!json().is_number()) must_be("a number");
  return json().get<double>();
}

int64_t Field::integer(int64_t least, int64_t most) const {
  const double value = json().is_number() ? json().get<double>() : NAN;
  if (value != std::trunc(value) || value < least || value > most) {
    must_be(text("an integer from {} to {}", least, most));
  }
  return static_cast<int64_t>(value);
}

Settings Field::settings() const {
  if (!json().is_object()) must_be(R"(an object of options, as {"lr": 0.001})");
  Settings all = settings_from_json(json(), place());
  for (Setting& setting : all) setting = chosen_setting(setting.key, *setting.value, place());
  return all;
}

Setting chosen_setting(std::string key, const Json& value, std::string origin) {
  Setting setting = Setting::typed(std::move(key), "");
  setting.value = std::make_shared<const Json>(value);
  setting.origin = std::move(origin);
  return setting;
}

}  // namespace harl::sweep
