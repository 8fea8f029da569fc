#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "harl/agents/seating.hpp"
#include "harl/core/util/running_moments.hpp"
#include "runners/collect/referee.hpp"
#include "runners/collect/stepper.hpp"
#include "runners/setup/experiment.hpp"
#include "runners/setup/players.hpp"

namespace harl {

/// The policies that a run's training episodes draw their guests from: snapshots of its own past
/// under `self_play`, and the players of `opponents` or `partners`. It may be empty, and then does
/// nothing. Every rank has the same one.
class Pool {
 public:
  /// The players are not loaded yet. A bad request is a ConfigError.
  Pool(const Experiment& experiment, Roster& learners);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// For the stepper that trains.
  const Guests* guests() const { return lineups_.empty() ? nullptr : &guests_; }
  /// From their sources.
  void load();
  /// A sentence for the start of a run; empty without a pool.
  std::string describe() const;

  /// Comes before each rollout. It takes a snapshot if one is due, and sets the chances of the
  /// draw.
  void prepare(int64_t updates, int64_t env_steps, const Stepper& stepper);
  void add_results(const std::vector<Episode>& episodes);
  /// `pool_size`; `pool_return` if episodes with a guest have ended since the last call; and
  /// against opponents `pool_win_rate`, `pool_draw_rate` and `pool_rating` too.
  Metrics take_metrics();

  void serialize(const Archive& archive);
  /// Brings the folder `pool` of a run up to date. A resume needs only the checkpoint.
  void write(const std::filesystem::path& run_dir);

 private:
  enum class Sampling { kLatest, kUniform, kPrioritized };
  struct Member {
    /// Null for one of the players, whose numbers come before those of the snapshots.
    std::unique_ptr<Roster> snapshot;
    int64_t step = 0;
    /// Whether it has lost its place, and only finishes the episodes that it is in.
    uint8_t is_leaving = 0;
    /// The learners' own when the snapshot was taken.
    double rating = 0;
    /// The learners' recent mean score against it.
    double score = Referee::kDraw;
    int64_t episodes = 0;
  };

  const Option<Json>& option() const;
  std::unique_ptr<Roster> empty_snapshot();
  /// The numbers of the snapshots that have a place, oldest first.
  std::vector<int> kept_snapshots() const;
  void take_snapshot(int64_t env_steps);
  void make_room();
  void list_guests();
  Lineup draw(RandomStream& random) const;

  const Experiment& experiment_;
  Roster& learners_;
  Venue venue_;
  Referee referee_;
  bool has_partners_;
  bool takes_snapshots_;
  int most_snapshots_ = 0;
  int interval_ = 1;
  double share_ = 1;
  Sampling sampling_ = Sampling::kUniform;
  std::vector<Lineup> lineups_;

  std::vector<Player> players_;
  std::map<int, Member> members_;
  /// Those of snapshots that have left, for the next ones.
  std::vector<std::unique_ptr<Roster>> spare_;
  double rating_ = 0;
  /// The return, and the shares of wins and of draws, of the episodes since the last metrics.
  RunningMoments recent_{3};

  Guests guests_;
  /// Each guest that can be drawn, under the sum of the weights up to its own.
  std::map<double, int> chances_;
  /// The snapshots' files that this process has written. Others may be from before a kill.
  std::set<std::filesystem::path> written_;
};

}  // namespace harl
