// Registering what Python defines. A name can be defined anew, as a notebook's cell is run again.
#pragma once

#include <string>

#include "harl/core/config/config.hpp"
#include "harl/core/config/registry.hpp"
#include "python/bindings/bridge.hpp"
#include "runners/plugins/python_parts.hpp"

namespace harl::bindings {

/// `defaults` is a JSON object by name, and each default decides its option's type. They last as
/// long as the process. A name that one of `listed` has is a ConfigError, unless Python has
/// declared it alike; the two parts then share it.
OptionGroups declare_options(const std::string& section, const Json& defaults,
                             const OptionGroups& listed);
std::vector<std::string> option_names(const OptionGroups& groups);
/// Python reads options whenever it likes, so those of a part count as read once it is made.
void note_as_read(const Config& config, const OptionGroups& groups);

/// Whatever options a run can have beside those of a new network or callback of this name.
OptionGroups options_of_other_parts(std::string_view kind, const std::string& name);

void require_definable(std::string_view kind, const std::string& name);

template <class Entry>
void register_part(Entry entry, PythonPart part) {
  part.kind = Entry::kKind;
  part.name = entry.name;
  require_definable(part.kind, part.name);
  if (python_part(part.kind, part.name)) Registry<Entry>::retire(part.name);
  std::vector<std::string>& taken = registration_log().taken_names;
  const size_t taken_before = taken.size();
  Registry<Entry>::add(std::move(entry), /*built_in=*/false);
  if (taken.size() > taken_before) {
    taken.pop_back();
    throw ConfigError(
        text("harl has the {} {} already; choose another name", part.kind, in_quotes(part.name)));
  }
  declare_python_part(std::move(part));
}

}  // namespace harl::bindings
