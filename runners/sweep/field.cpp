#include "runners/sweep/field.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "harl/core/config/loose_values.hpp"
#include "harl/core/config/options.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::sweep {
namespace {

void require_few_keys(size_t count, const Field& object) {
  constexpr size_t kMostKeys = 1000;
  if (count <= kMostKeys) return;
  throw ConfigError(text("{} is over the limit of {} keys", object.place(), kMostKeys));
}

}  // namespace

void Field::must_be(std::string_view what) const {
  throw ConfigError(text("{} is {}; it must be {}", place(), in_quotes(json_text(json())), what));
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  if (!json().is_object()) must_be("an object");
  require_few_keys(json().size(), *this);
  std::vector<std::pair<std::string, Field>> all;
  for (const auto& entry : json().items()) {
    const std::string quoted = in_quotes(entry.key());
    const std::string shown = quoted.substr(1, quoted.size() - 2);
    all.emplace_back(entry.key(),
                     Field(entry.value(), file_, path_ + (path_.empty() ? "" : ".") + shown));
  }
  return all;
}

void Field::allow_keys(std::string_view keys) const {
  const std::vector<std::string> allowed = split(keys, ' ');
  for (const auto& [key, value] : members()) {
    if (find_name(trimmed(key), allowed)) continue;
    throw ConfigError(
        text("{}: unknown key {}; choose from {}", place(), in_quotes(key), join(allowed)));
  }
}

std::optional<Field> Field::member(std::string_view key) const {
  std::optional<Field> found;
  for (const auto& [written, value] : members()) {
    if (!is_key(written, key)) continue;
    if (found) throw ConfigError(text("{}: {} is given twice", place(), key));
    found = value;
  }
  return found && found->json().is_null() ? std::nullopt : found;
}

std::optional<Field> Field::find(std::string_view key) const {
  const std::optional<Field> found = member(key);
  return found && is_word(found->json(), {"null", "none", "~"}) ? std::nullopt : found;
}

std::optional<std::string> Field::find_word(std::string_view key) const {
  const std::optional<Field> found = member(key);
  return found ? std::optional(found->word()) : std::nullopt;
}

std::vector<Field> Field::elements() const {
  if (!json().is_array() || json().empty()) must_be("a list of one or more values");
  std::vector<Field> all;
  for (const Json& element : json()) {
    all.emplace_back(element, file_, text("{}[{}]", path_, all.size())).owner_ = owner_;
  }
  return all;
}

std::vector<Field> Field::one_or_more() const {
  return json().is_array() ? elements() : std::vector{*this};
}

Field Field::as_list() const {
  const std::string words = json().is_string() ? json().get<std::string>() : "";
  if (words.find_first_of(",[(") == std::string::npos) return *this;
  Field list = *this;
  list.owner_ = std::make_shared<const Json>(split_list(words));
  list.value_ = list.owner_.get();
  return list;
}

std::string Field::word() const {
  if (json().is_number_integer()) return json_text(json());
  const std::string word = json().is_string() ? json().get<std::string>() : "";
  if (trimmed(word).empty() || word.find('\0') != std::string::npos) {
    must_be("text that is not empty");
  }
  return word;
}

std::string Field::name() const { return lower_case(trimmed(word())); }

bool Field::boolean() const {
  const std::optional<Json> value = to_boolean(json());
  if (!value) must_be("true or false");
  return value->get<bool>();
}

double Field::number() const {
  const double value = to_number(json()).value_or(NAN);
  if (!std::isfinite(value)) must_be("a number");
  return value;
}

int64_t Field::integer(int64_t least, int64_t most) const {
  const double value = to_number(json()).value_or(NAN);
  if (value != std::trunc(value) || value < least || value > most) {
    must_be(text("an integer from {} to {}", least, most));
  }
  return static_cast<int64_t>(value);
}

Settings Field::settings() const {
  if (!json().is_object()) must_be(R"(an object of options, as {"lr": 0.001})");
  Settings all = settings_from_json(json(), place());
  require_few_keys(all.size(), *this);
  for (Setting& setting : all) setting = chosen_setting(setting.key, *setting.value, place());
  return all;
}

bool is_key(std::string_view key, std::string_view name) {
  return equal_ignoring_case(trimmed(key), name);
}

Json meaning_of(const Setting& setting) {
  const std::string name = setting.key.substr(setting.key.rfind('.') + 1);
  for (const OptionGroup* group : OptionGroup::all()) {
    for (const OptionBase* option : group->options()) {
      if (!equal_ignoring_case(option->name(), name)) continue;
      try {
        return option->accept(*setting.value);
      } catch (const ConfigError&) {
        continue;  // Another family may have an option of this name, or else the check refuses it.
      }
    }
  }
  return *setting.value;
}

Setting chosen_setting(std::string key, const Json& value, std::string origin) {
  Setting setting = Setting::typed(std::move(key), "");
  setting.value = std::make_shared<const Json>(value);
  setting.origin = std::move(origin);
  return setting;
}

}  // namespace harl::sweep
