#include "harl/core/config/harl_layout.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/config/options.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

using Members = std::vector<std::pair<std::string, Json>>;

const OptionBase* find_option(const std::string& path) {
  for (const OptionGroup* group : OptionGroup::all()) {
    for (const OptionBase* option : group->options()) {
      if (equal_ignoring_case(option->path(), path)) return option;
    }
  }
  return nullptr;
}

bool is_part_of_a_config(const std::string& key) {
  const std::string first = lower_case(trimmed(key.substr(0, key.find('.'))));
  return first == "main_args" || first == "algo_args" || first == "env_args";
}

/// As `plugin` and `teams`, which stay where they are in every layout.
bool is_top_level(const std::string& key) {
  return equal_ignoring_case(key, "extends") ||
         find_option(key.substr(0, key.find('.'))) != nullptr;
}

bool is_algorithms_section(const Members::value_type& member) {
  const std::string section = "algo_args." + member.first;
  return member.second.is_object() &&
         std::ranges::any_of(OptionGroup::all(), [&](const OptionGroup* group) {
           return equal_ignoring_case(group->section(), section);
         });
}

bool is_environments_option(const Members::value_type& member) {
  return find_option("env_args." + member.first) != nullptr;
}

/// `name` is "algo" or "env".
Setting named_by_file(const std::string& name, const fs::path& file) {
  Setting setting = Setting::written(
      "main_args." + name, file.stem().string(),
      text("the name of {}, since no --{} is given", in_quotes(file.string()), name));
  try {
    if (const OptionBase* option = find_option(setting.key)) option->accept(*setting.value);
  } catch (const ConfigError&) {
    setting.is_implied = true;
  }
  return setting;
}

}  // namespace

Settings settings_from_yaml(const Json& document, const fs::path& file) {
  const std::string origin = in_quotes(file.string());
  if (!document.is_object()) {
    throw ConfigError(text("{} must be a YAML mapping, with lines such as `key: value`", origin));
  }
  Members top;
  Members inner;
  for (const auto& [key, value] : document.items()) {
    if (is_part_of_a_config(key)) return settings_from_json(document, origin);
    (is_top_level(key) ? top : inner).emplace_back(key, value);
  }
  const bool of_algorithm = std::ranges::any_of(inner, is_algorithms_section);
  if (!of_algorithm && file.parent_path().filename() != "envs_cfgs" &&
      std::ranges::none_of(inner, is_environments_option)) {
    return settings_from_json(document, origin);
  }
  top.emplace_back(of_algorithm ? "algo_args" : "env_args", object_of(std::move(inner)));
  Settings settings = settings_from_json(object_of(std::move(top)), origin);
  settings.insert(settings.begin(), named_by_file(of_algorithm ? "algo" : "env", file));
  return settings;
}

}  // namespace harl
