// HARL keeps a run's options in two YAML files: algos_cfgs/ALGO.yaml holds what a config has under
// `algo_args`, and envs_cfgs/ENV.yaml what it has under `env_args`. Only the files' names say which
// algorithm and environment are meant.
#pragma once

#include <filesystem>

#include "harl/core/config/settings.hpp"

namespace harl {

/// The settings of a YAML file that is laid out as a config or as one of those two. The latter
/// start with `algo` or `env`, from the file's name. If that is none of the option's choices, the
/// setting is only implied, so that it is an error unless another overrides it.
Settings settings_from_yaml(const Json& document, const std::filesystem::path& file);

}  // namespace harl
