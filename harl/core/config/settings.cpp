#include "harl/core/config/settings.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/config/options.hpp"
#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

bool is_section(const std::string& path) {
  const std::string prefix = lower_case(path) + ".";
  return std::ranges::any_of(OptionGroup::all(), [&](const OptionGroup* group) {
    return (group->section() + ".").starts_with(prefix);
  });
}

void flatten(const Json& section, const std::string& prefix, const std::string& origin,
             Settings& settings) {
  for (const auto& [key, value] : section.items()) {
    const std::string path = prefix + std::string(trimmed(key));
    if (!is_section(path)) {
      settings.push_back(Setting::written(path, value, origin));
    } else if (value.is_object()) {
      flatten(value, path + ".", origin, settings);
    } else if (!value.is_null()) {
      throw ConfigError(text("{}: {} is a section; it must be an object, not {}", origin, path,
                             in_quotes(json_text(value))));
    }
  }
}

/// Makes the paths under `plugin` relative to the folder of the file that names them.
void place_plugins(Settings& settings, const fs::path& folder) {
  for (Setting& setting : settings) {
    if (!equal_ignoring_case(setting.key, "plugin")) continue;
    Json files = *setting.value;
    for (Json& file : files) {  // A single value iterates over itself.
      if (!file.is_string() || file.get_ref<const std::string&>().empty()) continue;
      file = (folder / expand_home(file.get<std::string>())).string();
    }
    setting.value = std::make_shared<const Json>(std::move(files));
  }
}

/// `extending` is the chain of files that leads here, and `done` all that have been read whole.
void read_with_bases(const fs::path& path, std::vector<fs::path> extending,
                     std::vector<fs::path>& done, Settings& settings) {
  const std::string origin = in_quotes(path.string());
  Settings own = settings_from_json(read_json(path), origin);
  place_plugins(own, path.parent_path());
  std::error_code unresolved;  // A pipe has no canonical path, and cannot be part of a cycle.
  const fs::path identity = fs::canonical(path, unresolved);
  if (!unresolved && std::ranges::find(extending, identity) != extending.end()) {
    throw ConfigError(text("{} extends itself", origin));
  }
  // Two bases may share a base of their own, which then counts where it first stands.
  if (!unresolved && std::ranges::find(done, identity) != done.end()) return;
  extending.push_back(identity);

  const auto is_extends = [](const Setting& setting) {
    return equal_ignoring_case(setting.key, "extends");
  };
  for (const Setting& setting : own) {
    if (!is_extends(setting) || setting.value->is_null()) continue;
    for (const Json& base : *setting.value) {  // A single value iterates over itself.
      if (!base.is_string() || setting.value->is_object()) {
        throw ConfigError(text("{}: extends must be a file's path or a list of them", origin));
      }
      read_with_bases(path.parent_path() / base.get<std::string>(), extending, done, settings);
    }
  }
  done.push_back(identity);
  std::ranges::remove_copy_if(own, std::back_inserter(settings), is_extends);
}

}  // namespace

Setting Setting::typed(std::string key, const std::string& value) {
  std::ranges::replace(key, '-', '_');
  return {.key = std::move(key),
          .value = std::make_shared<const Json>(value),
          .origin = "the command line",
          .from_command_line = true};
}

Setting Setting::written(std::string key, const Json& value, std::string origin) {
  return {.key = std::move(key),
          .value = std::make_shared<const Json>(value),
          .origin = std::move(origin),
          .key_is_whole_path = true};
}

bool Setting::spells(const OptionBase& option) const {
  const std::string path = "." + lower_case(option.path());
  const std::string ending = "." + lower_case(key);
  return key_is_whole_path ? path == ending : path.ends_with(ending);
}

bool Setting::names(const OptionBase& option) const {
  return spells(option) && !option.yields_to(OptionGroup::all());
}

Settings settings_from_json(const Json& document, const std::string& origin) {
  if (!document.is_object()) {
    throw ConfigError(
        text("{} must be a JSON object, with main_args, algo_args and env_args", origin));
  }
  Settings settings;
  flatten(document, "", origin, settings);
  return settings;
}

Settings read_settings(const fs::path& path) {
  Settings settings;
  std::vector<fs::path> done;
  read_with_bases(path, {}, done, settings);
  return settings;
}

}  // namespace harl
