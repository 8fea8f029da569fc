// The options that several scenarios read, under mpe2's names.
#pragma once

#include <optional>

#include "harl/core/config/config.hpp"

namespace harl::mpe {

/// The options of the family, which scenarios add to.
inline OptionGroup options("env_args");

/// The most bodies of one kind. Observations grow with the square of it.
inline constexpr int kMostBodies = 1000;
/// The most agents, or landmarks, of a world: there are up to three kinds of each.
inline constexpr int kMostPlaces = 3 * kMostBodies;

inline const Option<std::optional<int>> kCount(
    options, "N", std::nullopt,
    "The number of landmarks, and of agents that are not adversaries: by default 3 in spread and 2 "
    "in adversary.",
    between(1, kMostBodies));
inline const Option<double> kLocalRatio(
    options, "local_ratio", 0.5,
    "The weight of an agent's own reward against the shared one, in spread and reference.",
    between(0, 1));
inline const Option<bool> kTerminateOnSuccess(
    options, "terminate_on_success", false,
    "End an episode of simple_spread_v4 when every landmark is covered, and one of tag when all "
    "the prey are caught at once.");

/// The stage of a curriculum that `curriculum` and `curriculum_stage` ask for. Its last stage is
/// the ordinary task.
int curriculum_stage(const Config& config, int last_stage);

}  // namespace harl::mpe
