#include "runners/evaluate/examiners.hpp"

#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "runners/setup/pool_options.hpp"

namespace harl {

std::vector<Lineup> require_lineups(const Roster& roster, bool as_partners, std::string_view key) {
  const TeamSetup& team = roster.teams()[roster.lead_team()];
  if (as_partners && team.side_of(team.agents[0]).size() == 1) {
    throw ConfigError(text("{} needs a team of several agents, but {} plays alone", key,
                           roster.task().agents[team.agents[0]].name));
  }
  if (!as_partners && rival_sides(roster.teams()).size() == 1) {
    throw ConfigError(text(
        "{} needs two sides, but {} has one team; set self_play to true, or list two in `teams`",
        key, roster.task().name));
  }
  return lineups_for(roster, as_partners);
}

Examiners::Examiners(const Experiment& experiment, const Roster& roster)
    : config_(experiment.config()),
      roster_(roster),
      venue_{experiment.task(), experiment.declared_teams(), roster.compute()},
      are_partners_(!config_[run::kEvalPartners].empty()),
      guests_{.draw = [this](RandomStream& /*random*/) { return present_; }} {
  if (!config_[run::kEvalOpponents].empty() && are_partners_)
    throw ConfigError("give either eval_opponents or eval_partners, not both");
  if (!config_[option()].empty())
    lineups_ = require_lineups(roster, are_partners_, option().name());
}

const Option<Json>& Examiners::option() const {
  return are_partners_ ? run::kEvalPartners : run::kEvalOpponents;
}

void Examiners::load() {
  players_ =
      load_players(list_players(config_[option()], option().name()), option().name(), venue_);
}

void Examiners::serialize(const Archive& archive) {
  if (!lineups_.empty()) serialize_players(archive, players_, venue_);
}

std::vector<Episode> Examiners::play(FunctionRef<std::vector<Episode>()> play_once) {
  if (players_.empty()) return play_once();
  std::vector<Episode> episodes;
  for (int guest = 0; guest < std::ssize(players_); ++guest) {
    guests_.rosters = {{guest, &players_[guest].roster()}};
    for (const Lineup& lineup : lineups_) {
      present_ = {guest, lineup.side, lineup.seat};
      std::ranges::move(play_once(), std::back_inserter(episodes));
    }
  }
  return episodes;
}

EpisodeStatistics Examiners::statistics(const std::vector<Episode>& episodes) const {
  EpisodeStatistics statistics(roster_);
  statistics.add(episodes);
  const Referee referee(roster_);
  for (int guest = 0; guest < std::ssize(players_); ++guest) {
    const std::string prefix =
        text("{}/{}/", are_partners_ ? "with" : "against", players_[guest].name());
    EpisodeStatistics::Part returns{prefix + "return"};
    EpisodeStatistics::Part wins{prefix + "win_rate"};
    EpisodeStatistics::Part draws{prefix + "draw_rate"};
    for (const Episode& episode : episodes) {
      if (episode.lineup.guest != guest) continue;
      returns.values.push_back(referee.return_of(referee.own_side(episode), episode));
      const double score = referee.score_of(referee.own_side(episode), episode);
      wins.values.push_back(score == Referee::kWin ? 1 : 0);
      draws.values.push_back(score == Referee::kDraw ? 1 : 0);
    }
    statistics.parts.push_back(returns);
    if (!are_partners_) statistics.parts.insert(statistics.parts.end(), {wins, draws});
  }
  return statistics;
}

}  // namespace harl
