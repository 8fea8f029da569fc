#pragma once

#include <string_view>
#include <vector>

#include "envs/environment.hpp"

namespace harl::python {

extern const Option<Json> kKwargs;

/// A family's own groups, and those that every family in Python has.
OptionGroups options_with(OptionGroups own);

/// No task runs without packages that the user installs.
inline std::vector<std::string> no_tasks() { return {}; }

/// Those of the common options that name code, for `EnvironmentFamily::code_options`.
std::vector<const OptionBase*> common_code_options(const Config& config);

/// The orders that hold wherever an environment is hosted: how it is made, and what it logs.
Json reading_orders(const Config& config);

/// When a copy may share its process with others.
enum class Sharing { kAlways, kUnlessDrawn, kNever };

/// Starts a process that makes one environment and plays an episode to find its spec. Copies then
/// live in worker processes. `source` is a name in `SOURCES` of sources.py, which gets `arguments`.
EnvironmentFactory host_in_workers(const Config& config, std::string_view source,
                                   const Json& arguments, Sharing sharing = Sharing::kAlways);

}  // namespace harl::python
