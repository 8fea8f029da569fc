#include "harl/core/config/config.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/config/versions.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

using Options = std::vector<const OptionBase*>;

Options options_of(const OptionGroups& groups) {
  Options options;
  for (const OptionGroup* group : groups) {
    for (const OptionBase* option : group->options()) {
      if (std::ranges::find(options, option) == options.end()) options.push_back(option);
    }
  }
  return options;
}

Options matches(const Setting& setting, const Options& options) {
  Options found;
  std::ranges::copy_if(options, std::back_inserter(found),
                       [&](const OptionBase* option) { return setting.spells(*option); });
  return found;
}

std::vector<std::string> paths_of(const Options& options) {
  std::vector<std::string> paths;
  for (const OptionBase* option : options) paths.push_back(option->path());
  return paths;
}

[[noreturn]] void refuse_unknown_key(const Setting& setting, const Options& in_effect) {
  const std::string name = setting.key.substr(setting.key.rfind('.') + 1);
  // The options in effect come first, and so win a tie.
  Options candidates = in_effect;
  std::ranges::copy(options_of(OptionGroup::all()), std::back_inserter(candidates));
  std::vector<std::string> names;
  for (const OptionBase* option : candidates) names.push_back(option->name());
  std::vector<std::string> paths = paths_of(candidates);
  if (setting.value->is_object()) {
    for (const OptionGroup* group : OptionGroup::all()) {
      for (std::string path = group->section(); !path.empty();) {
        const size_t dot = path.rfind('.');
        names.push_back(path.substr(dot + 1));
        paths.push_back(path);
        path.erase(dot == std::string::npos ? 0 : dot);
      }
    }
  }
  const int closest = find_name(nearest(name, names), names).value();
  throw ConfigError(text("{}: unknown key {}; the nearest is {} (`harl list options` shows all)",
                         setting.origin, in_quotes(setting.key), paths[closest]));
}

Json accept(const OptionBase& option, const Setting& setting) {
  try {
    return option.accept(*setting.value);
  } catch (const ConfigError& error) {
    throw ConfigError(text("{}: {}", setting.origin, error.what()));
  }
}

/// An implied value need not be valid if the user gives another after it. It is one of `settings`.
bool gives_way(const Setting& setting, const OptionBase& option, const Settings& settings) {
  return setting.is_implied &&
         std::any_of(&setting + 1, settings.data() + settings.size(),
                     [&](const Setting& later) { return later.spells(option); });
}

}  // namespace

struct Config::State {
  struct Entry {
    const OptionBase* option;
    Json default_value;
    Json value;
    bool hidden;
    std::atomic<bool> was_read{false};
  };

  Entry* find(const OptionBase& option) {
    const auto found = std::ranges::find(entries, &option, &Entry::option);
    return found == entries.end() ? nullptr : &*found;
  }

  std::deque<Entry> entries;
  /// For each setting, its entry; null for an option of another algorithm or environment.
  std::vector<const Entry*> targets;
  std::vector<bool> gives_default;
};

Config::Config(const OptionGroups& groups, const Settings& settings, std::string_view defaults)
    : Config(groups, settings, defaults, is_version_1(settings)) {}

Config::Config(const OptionGroups& groups, const Settings& settings, std::string_view defaults,
               bool of_version_1)
    : state_(std::make_shared<State>()) {
  const auto add = [&](const OptionBase* option, const Json& own_defaults, bool hidden) {
    const auto own = own_defaults.find(option->name());
    Json value = own == own_defaults.end() ? option->default_value() : option->accept(*own);
    if (const JsonText* earlier = of_version_1 ? Version1Default::of(*option) : nullptr) {
      value = option->accept(Json::parse(earlier->text));
    }
    state_->entries.emplace_back(option, value, value, hidden);
  };
  Options options = options_of(groups);
  for (const OptionBase* option : hidden_options(groups)) {
    std::erase(options, option);
    add(option, Json::object(), true);
  }
  const Json own_defaults = Json::parse(defaults);
  for (const OptionBase* option : options) add(option, own_defaults, false);

  std::set<std::pair<std::string, const OptionBase*>> given;
  const Options declared = options_of(OptionGroup::all());
  for (const Setting& setting : settings) {
    const Options found = matches(setting, options);
    if (found.size() > 1) {
      throw ConfigError(text("{}: {} is ambiguous; write one of {}", setting.origin,
                             in_quotes(setting.key), join(paths_of(found))));
    }
    if (found.empty()) {
      if (matches(setting, declared).empty()) refuse_unknown_key(setting, options);
      state_->targets.push_back(nullptr);
      state_->gives_default.push_back(false);
      continue;
    }
    if (!setting.is_implied && !given.emplace(setting.origin, found[0]).second) {
      throw ConfigError(text("{}: {} is given twice", setting.origin, found[0]->path()));
    }
    State::Entry& entry = *state_->find(*found[0]);
    if (!gives_way(setting, *entry.option, settings)) entry.value = accept(*entry.option, setting);
    state_->targets.push_back(&entry);
    // A run of version 1 writes that version's defaults out when it saves its config again.
    const JsonText* earlier = Version1Default::of(*entry.option);
    state_->gives_default.push_back(entry.value == entry.default_value ||
                                    (earlier && entry.value == Json::parse(earlier->text)));
  }
}

Config Config::of_some(const OptionGroups& groups, const Settings& settings) {
  const Options options = options_of(groups);
  Settings relevant;
  std::ranges::copy_if(settings, std::back_inserter(relevant),
                       [&](const Setting& setting) { return !matches(setting, options).empty(); });
  return {groups, relevant, "{}", is_version_1(settings)};
}

const Json& Config::value_of(std::string_view name) const {
  std::vector<std::string> names;
  for (const State::Entry& entry : state_->entries) {
    if (entry.hidden) continue;
    if (entry.option->name() == name) return read(*entry.option);
    names.push_back(entry.option->name());
  }
  throw ConfigError(
      text("the run has no option {}; the nearest is {}", in_quotes(name), nearest(name, names)));
}

bool Config::has(const OptionBase& option) const { return state_->find(option) != nullptr; }

bool Config::was_read(const OptionBase& option) const {
  const State::Entry* entry = state_->find(option);
  return entry != nullptr && entry->was_read;
}

const Json& Config::read(const OptionBase& option) const {
  State::Entry* entry = state_->find(option);
  if (entry == nullptr) {
    throw std::logic_error(text("{} was read, but its group is not listed", option.path()));
  }
  if (notes_reads_) entry->was_read = true;
  return entry->value;
}

Config Config::untracked() const {
  Config copy = *this;
  copy.notes_reads_ = false;
  return copy;
}

void Config::forget_read(const OptionBase& option) const {
  if (State::Entry* entry = state_->find(option)) entry->was_read = false;
}

bool Config::used_setting(size_t index) const {
  const State::Entry* entry = state_->targets.at(index);
  return entry != nullptr && entry->was_read;
}

bool Config::setting_is_default(size_t index) const { return state_->gives_default.at(index); }

Json Config::to_json() const {
  Json document = Json::object();
  for (const State::Entry& entry : state_->entries) {
    if (entry.hidden) continue;
    Json* place = &document;
    for (const std::string& part : split(entry.option->path(), '.')) place = &(*place)[part];
    *place = entry.value;
  }
  return document;
}

}  // namespace harl
