#include "runners/match/match.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/device/torch_scope.hpp"
#include "runners/collect/referee.hpp"
#include "runners/collect/stepper.hpp"
#include "runners/evaluate/examiners.hpp"
#include "runners/logging/console.hpp"
#include "runners/match/ratings.hpp"
#include "runners/setup/memory_check.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/setup/sides.hpp"
#include "runners/setup/team_settings.hpp"

namespace harl {
namespace {

constexpr std::string_view kKey = "match";

std::vector<std::string> sources_of(const MatchRequest& request) {
  std::vector<std::string> sources = list_players(request.players, kKey);
  if (std::ranges::all_of(sources, is_script))
    throw ConfigError("a match needs a run among its players, whose config gives the task");
  if (sources.size() > kMostInMatch)
    throw ConfigError(
        text("a match takes up to {} players, and these are {}", kMostInMatch, sources.size()));
  return sources;
}

Settings settings_of(const MatchRequest& request) {
  if (std::ranges::any_of(request.overrides, seats_other_agents)) {
    throw ConfigError(
        "a match's players have every seat, so it takes no scripted or frozen; list those among "
        "the players");
  }
  Settings settings = {Setting::written(run::kEvalEpisodes.path(), request.episodes, "the match")};
  settings.insert(settings.end(), request.overrides.begin(), request.overrides.end());
  return settings;
}

std::vector<TeamSetup> teams_of(const Experiment& experiment, bool are_partners) {
  const std::vector<TeamSetup>& declared = experiment.declared_teams();
  if (are_partners || declared.size() > 1) return declared;
  TaskSpec task = experiment.task();
  for (AgentSpec& agent : task.agents) agent.team = declared[0].name;
  part_rivals(task);
  std::vector<TeamSetup> teams;
  for (const auto& [name, agents] : assign_teams(task, {}))
    teams.push_back({name, agents, declared[0].algorithm, declared[0].config});
  return teams;
}

void warn_of_other_task(const std::string& source, const std::string& task) {
  if (is_script(source)) return;
  const std::filesystem::path file =
      expand_home(WeightsAddress::parse(source).run) / "summary.json";
  const Json summary = std::filesystem::exists(file) ? read_json(file) : Json();
  if (!summary.contains("task") || summary["task"] == task) return;
  log_warning(text("{} was trained on {}, and plays {} here", in_quotes(source),
                   json_text(summary["task"]), task));
}

report::Estimate over_seats(const std::vector<std::vector<double>>& series) {
  std::vector<double> means(series[0].size());
  for (const std::vector<double>& seat : series) {
    for (size_t episode = 0; episode < means.size(); ++episode)
      means[episode] += seat[episode] / std::ssize(series);
  }
  return report::estimate_mean(means);
}

PairTable<double> means_of(const PairTable<report::Estimate>& table) {
  PairTable<double> means;
  for (const std::vector<report::Estimate>& row : table) {
    std::ranges::transform(row, std::back_inserter(means.emplace_back()), &report::Estimate::value);
  }
  return means;
}

Json json_of(const PairTable<report::Estimate>& table) {
  Json intervals = Json::array();
  for (const std::vector<report::Estimate>& row : table) {
    Json& cells = intervals.emplace_back(Json::array());
    for (const report::Estimate& cell : row)
      cells.push_back(cell.has_interval() ? Json{cell.low, cell.high} : Json());
  }
  return {{"mean", means_of(table)}, {"ci95", intervals}};
}

/// NaN for a player who is alone.
std::vector<double> means_with_others(PairTable<double> returns) {
  std::vector<double> means;
  for (std::vector<double>& row : returns) {
    row.erase(row.begin() + std::ssize(means));
    means.push_back(row.empty() ? NAN : report::mean(row));
  }
  return means;
}

}  // namespace

double MatchResult::self_play() const {
  double sum = 0;
  for (size_t player = 0; player < players.size(); ++player) sum += returns[player][player].value;
  return sum / std::ssize(players);
}

double MatchResult::cross_play() const { return report::mean(overall); }

std::string MatchResult::explanation() const {
  return text(
      "Each entry is the row's mean {} the column, with its 95% interval, over the same {} "
      "episodes in each of {} seats, with {} actions. {}",
      are_partners ? "beside" : "against", episodes, seats.size(),
      is_sampled ? "sampled" : "greedy",
      are_partners ? "Overall is its mean beside the other players."
                   : "Overall is its mean against the other players. Ratings are Elo's, and count "
                     "wins and draws but not by how much.");
}

Json MatchResult::to_json() const {
  Json result = {{"task", task},
                 {"role", are_partners ? "partners" : "opponents"},
                 {"episodes", episodes},
                 {"actions", is_sampled ? "sampled" : "greedy"},
                 {"players", players},
                 {"ratings", ratings},
                 {"return", json_of(returns)}};
  result["return"]["overall"] = overall;
  for (size_t seat = 0; seat < seats.size(); ++seat)
    result["return"]["by_seat"][seats[seat]] = seat_returns[seat];
  if (are_partners) {
    result.update({{"self_play", self_play()}, {"cross_play", cross_play()}});
  } else {
    result["win_rate"] = json_of(win_rates);
  }
  return result;
}

Match::Match(const MatchRequest& request)
    : sources_(sources_of(request)),
      first_run_(*std::ranges::find_if_not(sources_, is_script), SavedPolicy::Weights::kLatest,
                 settings_of(request)),
      are_partners_(request.as_partners.value_or(experiment().declared_teams().size() == 1 &&
                                                 !experiment().task().rivalry)),
      is_sampled_(run::evaluates_by_sampling(experiment().config()) || request.sampled),
      episodes_(experiment().config()[run::kEvalEpisodes]),
      teams_(teams_of(experiment(), are_partners_)) {
  if (experiment().task().agent_count() == 1)
    throw ConfigError(
        text("a match needs two seats, but {} has one agent", experiment().task().name));
  require_memory_to_evaluate(experiment());
  players_ =
      load_players(sources_, kKey, {experiment().task(), teams_, first_run_.roster().compute()});
  lineups_ = require_lineups(roster(0), are_partners_, "a match of partners");
  for (const std::string& source : sources_) warn_of_other_task(source, experiment().task().name);
}

PairTable<Match::Tally> Match::play_pairs() const {
  const Config& config = experiment().config();
  const int count = static_cast<int>(players_.size());
  const int limit = config[run::kEvalEpisodeLimit];
  const Series empty(lineups_.size());
  PairTable<Tally> tallies(count, std::vector<Tally>(count, {empty, empty}));
  // Where there are just two seats, one pair's first seat is the reversed pair's second.
  const bool mirrors = lineups_.size() == 2 && (!are_partners_ || teams_.size() == 1);
  const Referee referee(roster(0));
  const auto count_for = [&](Tally& tally, int seat, const Episode& episode) {
    const int side = are_partners_ ? referee.own_side(episode) : lineups_[seat].side;
    tally.returns[seat].push_back(referee.return_of(side, episode));
    tally.wins[seat].push_back(referee.score_of(side, episode) == Referee::kWin ? 1 : 0);
  };
  const TorchScope scope(roster(0).compute());
  bool has_warned = false;
  for (int row = 0; row < count; ++row) {
    Guests guests;
    const auto stepper =
        Stepper::make({roster(row), experiment().environment(), StepperRole::kEvaluation, 1,
                       std::min(config[run::kEvalEnvs], episodes_), experiment().seed(),
                       Ranks::alone(), limit, &guests});
    for (int column = 0; column < count; ++column) {
      for (int seat = 0; seat < (mirrors ? 1 : std::ssize(lineups_)); ++seat) {
        guests = Guests::only(roster(column), lineups_[seat]);
        const std::vector<Episode> episodes = stepper->play(episodes_, 0, !is_sampled_);
        has_warned = has_warned || warn_of_cut_episodes(episodes, limit);
        for (const Episode& episode : episodes) {
          count_for(tallies[row][column], seat, episode);
          if (mirrors) count_for(tallies[column][row], 1, episode);
        }
      }
    }
  }
  return tallies;
}

MatchResult Match::play() const {
  MatchResult result{.task = experiment().task().name,
                     .are_partners = are_partners_,
                     .episodes = episodes_,
                     .is_sampled = is_sampled_};
  for (const Player& player : players_) result.players.push_back(player.name());
  for (const Lineup& lineup : lineups_) {
    const bool is_team = !are_partners_ && teams_[lineup.side].agents.size() > 1;
    const int agent = are_partners_ ? lineup.seat : teams_[lineup.side].agents[0];
    result.seats.push_back(is_team ? teams_[lineup.side].name
                                   : experiment().task().agents[agent].name);
  }
  const size_t count = players_.size();
  result.returns.resize(count);
  result.win_rates.resize(are_partners_ ? 0 : count);
  result.seat_returns.assign(lineups_.size(), PairTable<double>(count));
  const PairTable<Tally> tallies = play_pairs();
  for (size_t row = 0; row < count; ++row) {
    for (const Tally& tally : tallies[row]) {
      result.returns[row].push_back(over_seats(tally.returns));
      if (!are_partners_) result.win_rates[row].push_back(over_seats(tally.wins));
      for (size_t seat = 0; seat < lineups_.size(); ++seat)
        result.seat_returns[seat][row].push_back(report::mean(tally.returns[seat]));
    }
  }
  result.overall = means_with_others(means_of(result.returns));
  result.ratings = are_partners_ ? result.overall
                                 : fit_ratings(means_of(result.win_rates),
                                               static_cast<double>(episodes_ * lineups_.size()));
  return result;
}

}  // namespace harl
