// How a study's scores were got, in the words that each output gives.
#pragma once

#include <string>
#include <vector>

#include "runners/report/read/study.hpp"

namespace harl::report {

/// It follows a score or a name that `scoring_note` explains.
constexpr std::string_view kMark = "†";

constexpr std::string_view kBothKinds = "greedy and sampled";

/// "greedy", "sampled" or `kBothKinds`, for the scores of the groups; empty without any.
std::string scored_actions(std::span<const Group> groups);
/// The same for the logged evaluations of runs.
std::string logged_actions(std::span<const Run* const> runs);

/// Whether a score of the group is from a log in place of fresh episodes, or from an evaluation
/// that was not the run's last.
bool is_marked(const Study& study, const Group& group);
/// Whether the task's scores were all got in one way, so that the highest means something.
bool is_scored_alike(const Study& study, int task);

/// What a score is.
std::string scoring_sentence(const Study& study);
/// What every table and figure of scores must show; empty if all were got as asked, and alike.
std::string scoring_note(const Study& study);

}  // namespace harl::report
