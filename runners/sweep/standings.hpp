// Scores and successive halving. Both follow from the runs' logs alone, so no decision is stored,
// and none depends on the order in which jobs ended or on how often the sweep was stopped.
#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "runners/sweep/run_state.hpp"

namespace harl::sweep {

/// How far a run is to go, or how much of its log counts. By default, all the way.
struct Horizon {
  bool is_reached(int64_t steps_made, double seconds_taken) const {
    return steps_made >= steps || seconds_taken >= seconds;
  }
  bool is_reached(const RunState& run) const {
    return run.status == RunState::Status::kFinished ||
           is_reached(run.steps - (run.evaluation_is_due ? 1 : 0), run.seconds);
  }

  int64_t steps = std::numeric_limits<int64_t>::max();
  double seconds = std::numeric_limits<double>::max();
};

/// The objective's value for one run; NaN if it has none.
double run_score(const Objective& objective, const Variant& variant, const RunState& run,
                 const Horizon& horizon);

struct Standing {
  /// From the best place in the ranking to the worst.
  enum class Status { kFinished, kStopped, kIncomplete, kFailed };

  const Variant* variant = nullptr;
  Status status = Status::kIncomplete;
  /// The rung that it has to reach next, or went no further than.
  std::optional<int> rung;
  Horizon horizon;
  /// The seeds that have reached the horizon, and those of them that have a score.
  int seeds_done = 0;
  int seeds_scored = 0;
  /// Over the seeds that have a score.
  double mean = NAN;
  double deviation = NAN;
  /// Over the seeds that are done. It tells apart settings that have not reached `stop_return`.
  double mean_figure = NAN;
};

/// In the order of `contest`.
std::vector<Standing> judge(const Sweep& sweep, const Contest& contest, const RunStates& states);

/// The order of the ranking. Ties go by name.
bool ranks_before(const Objective& objective, const Standing& a, const Standing& b);

}  // namespace harl::sweep
