#include "harl/core/config/settings.hpp"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/config/harl_layout.hpp"
#include "harl/core/config/options.hpp"
#include "harl/core/config/yaml.hpp"
#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

/// Both are far above what a config can use, and keep the time and memory to read one small.
constexpr size_t kMostKeys = 10'000;
constexpr size_t kMostFiles = 100;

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
      if (settings.size() == kMostKeys) {
        throw ConfigError(text("{} is over the limit of {} keys", origin, kMostKeys));
      }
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

bool is_extends(const Setting& setting) { return equal_ignoring_case(setting.key, "extends"); }

/// Reads files, each after those that it extends.
class ConfigReader {
 public:
  void read(const fs::path& given) {
    const fs::path path = expand_home(given);
    const std::string origin = in_quotes(path.string());
    std::error_code unresolved;  // A pipe has no canonical path.
    const fs::path identity = fs::canonical(path, unresolved);
    if (!unresolved && done_.contains(identity)) return;
    if (!begun_.insert(unresolved ? path : identity).second) {
      throw ConfigError(text("{} extends itself", origin));
    }
    if (begun_.size() > kMostFiles) {
      throw ConfigError(text("{}: with `extends`, this config is over the limit of {} files",
                             origin, kMostFiles));
    }
    const Json document = read_json_or_yaml(path);
    Settings own =
        is_yaml(path) ? settings_from_yaml(document, path) : settings_from_json(document, origin);
    place_plugins(own, path.parent_path());
    for (const Setting& setting : own) {
      if (is_extends(setting)) read_bases(setting, path.parent_path());
    }
    done_.insert(identity);
    std::ranges::remove_copy_if(own, std::back_inserter(settings_), is_extends);
  }

  /// What is only implied comes first, so that whatever any file says overrides it.
  Settings take() {
    std::ranges::stable_partition(settings_, &Setting::is_implied);
    return std::move(settings_);
  }

 private:
  void read_bases(const Setting& extends, const fs::path& folder) {
    for (const Json& base : *extends.value) {  // A single value iterates over itself, null not.
      if (!base.is_string() || extends.value->is_object()) {
        throw ConfigError(
            text("{}: extends must be a file's path or a list of them", extends.origin));
      }
      read(folder / expand_home(base.get<std::string>()));
    }
  }

  Settings settings_;
  std::set<fs::path> begun_;
  /// Two bases may share a base of their own, which then counts where it first stands.
  std::set<fs::path> done_;
};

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
  const std::string_view path = option.path();
  if (key.size() > path.size()) return false;
  const size_t start = path.size() - key.size();
  return (start == 0 || (!key_is_whole_path && path[start - 1] == '.')) &&
         equal_ignoring_case(path.substr(start), key);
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

Settings read_settings(const fs::path& path) { return read_config_files({&path, 1}); }

Settings read_config_files(std::span<const fs::path> paths) {
  ConfigReader reader;
  for (const fs::path& path : paths) reader.read(path);
  return reader.take();
}

}  // namespace harl
