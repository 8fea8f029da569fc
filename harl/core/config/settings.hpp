#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/config/json.hpp"

namespace harl {

class OptionBase;

/// One value that a user gave, not yet matched to an option.
struct Setting {
  /// A value as it was typed. Its key may be a bare name or the end of a dotted path.
  static Setting typed(std::string key, const std::string& value);
  /// A value from a document. Its key is a whole dotted path.
  static Setting written(std::string key, const Json& value, std::string origin);

  /// Whether the key could mean this option, ignoring letter case.
  bool spells(const OptionBase& option) const;
  /// The same, unless the option yields its name to foreign code.
  bool names(const OptionBase& option) const;

  std::string key;
  std::shared_ptr<const Json> value;
  /// Where it comes from, for messages. One origin may not give an option twice.
  std::string origin;
  bool key_is_whole_path = false;
  bool from_command_line = false;
  /// Whether the framework added it, and no user or saved config.
  bool is_implied = false;
};

/// Later settings override earlier ones of another origin.
using Settings = std::vector<Setting>;

/// The leaves of a config document. An option that holds JSON is one leaf.
Settings settings_from_json(const Json& document, const std::string& origin);

/// A config file's settings, after those of the file or files that its `extends` key names,
/// relative to its own folder. A file is JSON, or YAML if its name says so.
Settings read_settings(const std::filesystem::path& path);

/// Those of several files, as if one file extended them all.
Settings read_config_files(std::span<const std::filesystem::path> paths);

}  // namespace harl
