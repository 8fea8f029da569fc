// A saved config names its format version, and goes on meaning what it meant when it was saved.
#pragma once

#include "harl/core/config/options.hpp"
#include "harl/core/config/settings.hpp"

namespace harl {

/// The `format_version` of the configs that are saved today.
constexpr int kConfigVersion = 2;

/// What a config of format version 1 means where it lacks an option. One stands beside each option
/// whose default has changed since, or that was added with another rule as its default.
class Version1Default {
 public:
  Version1Default(const OptionBase& option, JsonText value);

  /// Null if the default is the same in both versions.
  static const JsonText* of(const OptionBase& option);
};

/// Whether the last `format_version` among the settings is 1.
bool is_version_1(const Settings& settings);

/// Gives a user's own settings the defaults of version 1, without making them a saved config.
Setting version_1_rules(std::string origin);

}  // namespace harl
