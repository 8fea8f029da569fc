#pragma once

#include "runners/setup/run_options.hpp"

// The options that bring other policies into a run's episodes. A list of players has runs, past
// weights such as "RUN@STEP", all of a run's snapshots as "RUN@pool", and scripts' names.
namespace harl::run {

/// The most players in a list, and the most snapshots in a pool.
constexpr int kMostPlayers = 1024;

inline const Option<bool> kSelfPlay(train_options, "self_play", false,
                                    "Train the teams, or the agents of the only team, against each "
                                    "other and against snapshots of their past selves.");
inline const Option<bool> kShareSeats(
    train_options, "share_seats", true,
    "With self_play or opponents, sides that are alike train one policy.");
inline const Option<int> kPoolSize(
    train_options, "pool_size", 32,
    "The most snapshots that self_play keeps. They stay spread over the whole run.",
    between(1, kMostPlayers));
inline const Option<Json> kOpponents(
    train_options, "opponents", {"[]"},
    R"(Players for the pool that take the other sides' seats, as ["RUN", "RUN@STEP", "RUN@pool", "random"].)");
inline const Option<Json> kPartners(
    train_options, "partners", {"[]"},
    "Players for the pool that take all the seats of a team but one, listed as opponents are.");
inline const Option<Json> kEvalOpponents(
    eval_options, "eval_opponents", {"[]"},
    "Evaluate against each of these players, with eval_episodes in each seat. They are listed as "
    "opponents are.");
inline const Option<Json> kEvalPartners(
    eval_options, "eval_partners", {"[]"},
    "Evaluate beside each of these players, with eval_episodes in each seat.");

}  // namespace harl::run
