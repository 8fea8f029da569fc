#pragma once

#include <functional>
#include <vector>

#include "harl/agents/seating.hpp"
#include "runners/collect/episode_statistics.hpp"
#include "runners/collect/stepper.hpp"
#include "runners/setup/experiment.hpp"
#include "runners/setup/players.hpp"

namespace harl {

/// The ways to seat the players of the option `key`. If there is no seat for them, a ConfigError.
std::vector<Lineup> require_lineups(const Roster& roster, bool as_partners, std::string_view key);

/// The players of `eval_opponents` or `eval_partners`, whom every evaluation meets. There may be
/// none.
class Examiners {
 public:
  /// They are not loaded yet. A bad request is a ConfigError.
  Examiners(const Experiment& experiment, const Roster& roster);
  Examiners(const Examiners&) = delete;
  Examiners& operator=(const Examiners&) = delete;

  /// For the stepper that evaluates.
  const Guests* guests() const { return lineups_.empty() ? nullptr : &guests_; }
  /// From their sources.
  void load();
  void serialize(const Archive& archive);

  /// Calls `play_once` for each player in each seat, or just once if there are none.
  std::vector<Episode> play(FunctionRef<std::vector<Episode>()> play_once);
  /// With the parts "against/<name>/" `return`, `win_rate` and `draw_rate`, or
  /// "with/<name>/return".
  EpisodeStatistics statistics(const std::vector<Episode>& episodes) const;

 private:
  const Option<Json>& option() const;

  Config config_;
  const Roster& roster_;
  Venue venue_;
  bool are_partners_;
  std::vector<Lineup> lineups_;
  std::vector<Player> players_;
  Lineup present_;
  Guests guests_;
};

}  // namespace harl
