// What a Python program has defined: algorithms, networks, callbacks and scripts.
//
// Their code is never stored. A run's config only names those that it uses, so that opening the run
// without them gives a message that says what is missing.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/config/settings.hpp"

namespace harl {

struct PythonPart {
  /// The `kKind` of its registry.
  std::string kind;
  std::string name;
  /// For an algorithm, the built-in one whose actors act as its own do.
  std::string like{};
  /// The bare names of the options that it declares.
  std::vector<std::string> options{};
  /// A hash of its code.
  std::string code{};
};

/// It replaces one of the same kind and name.
void declare_python_part(PythonPart part);
std::optional<PythonPart> python_part(std::string_view kind, std::string_view name);

/// Names the parts that a resolved config uses in it, and takes out the options of all others.
void note_python_parts(Json& config);

/// Warns, once for each, of the parts of a saved config that now have other code.
void warn_of_changed_parts(const Settings& settings);

/// The settings of a saved config, for a process that may lack its parts. One that is missing is a
/// ConfigError, unless the command line chooses another in its place.
Settings with_python_parts(Settings settings);

/// For playing a run. Missing parts that only learning needs give way to built-in ones.
Settings without_missing_learners(Settings settings);

}  // namespace harl
