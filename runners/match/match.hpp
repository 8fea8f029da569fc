#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harl/agents/seating.hpp"
#include "runners/evaluate/saved_policy.hpp"
#include "runners/report/statistics/statistics.hpp"
#include "runners/setup/players.hpp"

namespace harl {

/// Every pair plays, so the time grows with the square of this.
constexpr int kMostInMatch = 64;

struct MatchRequest {
  /// As `list_players` takes them. The first run among them gives the task.
  std::vector<std::string> players;
  /// For each pair, in each seat.
  int episodes = 100;
  /// By default they are partners if the task has one team, which does not look competitive.
  std::optional<bool> as_partners{};
  /// Whatever the first run's `eval_actions` says.
  bool sampled = false;
  /// They come after that run's config.
  Settings overrides{};
};

/// [row][column]: how the row's player fared in one seat while the column's had the others.
template <class Entry>
using PairTable = std::vector<std::vector<Entry>>;

struct MatchResult {
  /// What `harl match --json` prints.
  Json to_json() const;
  /// For partners, the mean of the matrix's diagonal, or of all the rest.
  double self_play() const;
  double cross_play() const;
  /// Sentences on what the matrix and the ratings are.
  std::string explanation() const;

  std::string task;
  bool are_partners;
  int episodes;
  bool is_sampled;
  std::vector<std::string> players;
  std::vector<std::string> seats;
  /// Each episode counts once, with its mean over the seats.
  PairTable<report::Estimate> returns{};
  /// Empty for partners.
  PairTable<report::Estimate> win_rates{};
  /// By seat.
  std::vector<PairTable<double>> seat_returns{};
  /// Each player's mean return with all the others.
  std::vector<double> overall{};
  /// Elo ratings with a mean of 0, or for partners `overall`.
  std::vector<double> ratings{};
};

/// Plays every pair of some players, in every seat and on the same episodes. Any fault in the
/// request is a ConfigError.
class Match {
 public:
  explicit Match(const MatchRequest& request);

  MatchResult play() const;

  const Experiment& experiment() const { return first_run_.experiment(); }
  const Roster& roster(int player) const { return players_[player].roster(); }
  /// The column's player, in all seats but the first.
  Guests guests_for(int column) const { return Guests::only(roster(column), lineups_[0]); }

 private:
  /// [seat][episode]
  using Series = std::vector<std::vector<double>>;
  struct Tally {
    Series returns;
    Series wins;
  };

  PairTable<Tally> play_pairs() const;

  std::vector<std::string> sources_;
  SavedPolicy first_run_;
  bool are_partners_;
  bool is_sampled_;
  int episodes_;
  std::vector<TeamSetup> teams_;
  std::vector<Player> players_;
  std::vector<Lineup> lineups_;
};

}  // namespace harl
