#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/config/options.hpp"
#include "harl/core/config/settings.hpp"

namespace harl {

/// A checked value for every option of some groups. Copies share one state.
///
/// It notes which options are read, and code reads an option only where it has an effect. That is
/// how a run knows which of the user's settings did nothing.
class Config {
 public:
  /// `defaults` is a JSON object of bare names that replaces some declared defaults; settings of
  /// format version 1 have that version's. A setting that no group anywhere declares, an ambiguous
  /// one or a bad value is a ConfigError.
  Config(const OptionGroups& groups, const Settings& settings, std::string_view defaults = "{}");

  /// Looks only at the settings of `groups`, to find out which other groups apply.
  static Config of_some(const OptionGroups& groups, const Settings& settings);

  template <class T>
  T operator[](const Option<T>& option) const {
    return option.from_json(read(option));
  }

  /// Reads an option by its bare name. An unknown name is a ConfigError.
  const Json& value_of(std::string_view name) const;

  bool has(const OptionBase& option) const;

  /// The same values, for code that only looks at them: what it reads does not count as read.
  Config untracked() const;
  /// Whether it has the option, and some code has read it.
  bool was_read(const OptionBase& option) const;
  /// For an option that had to be read before it was known to have no effect.
  void forget_read(const OptionBase& option) const;

  /// Whether the option was read and took its value from `settings[index]`, or would have but for
  /// a later setting.
  bool used_setting(size_t index) const;
  /// Whether `settings[index]` gives an option of this config its default.
  bool setting_is_default(size_t index) const;

  /// Every value, nested as a config file is.
  Json to_json() const;

 private:
  struct State;

  Config(const OptionGroups& groups, const Settings& settings, std::string_view defaults,
         bool of_version_1);

  const Json& read(const OptionBase& option) const;

  std::shared_ptr<State> state_;
  bool notes_reads_ = true;
};

}  // namespace harl
