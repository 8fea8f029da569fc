#include "harl/core/config/versions.hpp"

#include <map>
#include <ranges>

#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"

namespace harl {
namespace {

constexpr std::string_view kVersionKey = "format_version";

std::map<const OptionBase*, JsonText>& version_1_defaults() {
  static std::map<const OptionBase*, JsonText> defaults;
  return defaults;
}

}  // namespace

Version1Default::Version1Default(const OptionBase& option, JsonText value) {
  version_1_defaults()[&option] = value;
}

const JsonText* Version1Default::of(const OptionBase& option) {
  const auto found = version_1_defaults().find(&option);
  return found == version_1_defaults().end() ? nullptr : &found->second;
}

bool is_version_1(const Settings& settings) {
  for (const Setting& setting : std::views::reverse(settings)) {
    if (!equal_ignoring_case(setting.key, kVersionKey)) continue;
    const Json& value = *setting.value;
    return (value.is_string() ? Json::parse(value.get<std::string>(), nullptr, false) : value) == 1;
  }
  return false;
}

Setting version_1_rules(std::string origin) {
  Setting setting = Setting::written(std::string(kVersionKey), 1, std::move(origin));
  setting.is_implied = true;
  return setting;
}

}  // namespace harl
