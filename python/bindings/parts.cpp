#include "python/bindings/parts.hpp"

#include <algorithm>

#include "harl/algorithms/algorithm.hpp"
#include "harl/callbacks/callback_list.hpp"
#include "harl/models/network_kind.hpp"
#include "runners/setup/experiment.hpp"

namespace harl::bindings {
namespace {

constexpr const char* kHelp = "Declared in Python.";

template <class T>
void declare(OptionGroup& group, const std::string& name,
             const typename Option<T>::Default& value) {
  static std::list<Option<T>> all;
  all.emplace_back(group, name, value, kHelp, Allowed(), /*built_in=*/false);
}

void require_plain_name(std::string_view what, const std::string& name) {
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; };
  if (!name.empty() && name.size() <= 100 && std::ranges::all_of(name, is_plain)) return;
  throw ConfigError(text("the {} {} must be named with up to 100 letters, digits and '_'", what,
                         in_quotes(name)));
}

/// The group of a Python option that can serve for this one too, or null if the name is free.
/// Options that came after the first release yield to one of the same name.
const OptionGroup* find_alike(const std::string& section, const std::string& name,
                              const Json& value, const OptionGroups& listed) {
  require_plain_name("option", name);
  for (const OptionGroup* group : listed) {
    for (const OptionBase* other : group->options()) {
      if (!equal_ignoring_case(other->name(), name)) continue;
      const bool is_pythons = other->help() == kHelp;
      if (!is_pythons && provenance_of(group->section(), name, true) == Provenance::kAddedLater) {
        continue;
      }
      if (is_pythons && other->path() == text("{}.{}", section, name) &&
          json_text(other->default_value()) == json_text(value)) {
        return group;
      }
      throw ConfigError(
          text("the option {} exists already, with the default {}; choose another name",
               other->path(), json_text(other->default_value())));
    }
  }
  return nullptr;
}

const OptionGroup* declare_alone(const std::string& section, const std::string& name,
                                 const Json& value) {
  static std::list<OptionGroup> groups;
  OptionGroup& group = groups.emplace_back(section);
  if (value.is_boolean()) {
    declare<bool>(group, name, value.get<bool>());
  } else if (value.is_number_integer()) {
    declare<int64_t>(group, name, value.get<int64_t>());
  } else if (value.is_number()) {
    declare<double>(group, name, value.get<double>());
  } else if (value.is_string()) {
    declare<std::string>(group, name, value.get<std::string>());
  } else if (value.is_array() && !value.empty() &&
             std::ranges::all_of(value, &Json::is_number_integer)) {
    declare<std::vector<int>>(group, name, value.get<std::vector<int>>());
  } else {
    declare<Json>(group, name, {json_text(value)});
  }
  return &group;
}

template <class Entry>
void add_options_of_others(std::string_view kind, const std::string& name, OptionGroups& groups) {
  for (const Entry& entry : Registry<Entry>::entries()) {
    if (kind == Entry::kKind && equal_ignoring_case(entry.name, name)) continue;
    std::ranges::copy(entry.options, std::back_inserter(groups));
  }
}

}  // namespace

OptionGroups declare_options(const std::string& section, const Json& defaults,
                             const OptionGroups& listed) {
  OptionGroups groups;
  for (const auto& [name, value] : defaults.items()) {
    const OptionGroup* alike = find_alike(section, name, value, listed);
    groups.push_back(alike != nullptr ? alike : declare_alone(section, name, value));
  }
  return groups;
}

std::vector<std::string> option_names(const OptionGroups& groups) {
  std::vector<std::string> names;
  for (const OptionGroup* group : groups) {
    for (const OptionBase* option : group->options()) names.push_back(option->name());
  }
  return names;
}

void note_as_read(const Config& config, const OptionGroups& groups) {
  for (const std::string& name : option_names(groups)) config.value_of(name);
}

OptionGroups options_of_other_parts(std::string_view kind, const std::string& name) {
  OptionGroups groups;
  for (const Algorithm& algorithm : Registry<Algorithm>::entries()) {
    std::ranges::copy(run_option_groups(&algorithm, nullptr), std::back_inserter(groups));
  }
  for (const OptionGroup* group : network_and_callback_options()) std::erase(groups, group);
  add_options_of_others<NetworkKind>(kind, name, groups);
  add_options_of_others<CallbackKind>(kind, name, groups);
  return groups;
}

void require_definable(std::string_view kind, const std::string& name) {
  if (is_nested())
    throw ConfigError(text("define the {} {} before the run, not in it", kind, name));
  require_plain_name(kind, name);
  if (kind == NetworkKind::kKind && equal_ignoring_case(name, "standard")) {
    throw ConfigError("the network 'standard' is harl's own; choose another name");
  }
}

}  // namespace harl::bindings
