#include "runners/train/pool.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/device/torch_scope.hpp"
#include "runners/evaluate/examiners.hpp"
#include "runners/match/ratings.hpp"
#include "runners/report/write/escape.hpp"
#include "runners/setup/pool_options.hpp"
#include "runners/setup/sides.hpp"
#include "runners/storage/checkpoints.hpp"
#include "runners/storage/past_weights.hpp"
#include "runners/storage/safetensors.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

OptionGroup options("algo_args.train", Applies::kToTheRun);
const Option<std::string> kSampling(options, "pool_sampling", "uniform",
                                    "How an episode draws from the pool: the `latest` snapshot, "
                                    "`uniform`, or `prioritized` towards the opponents that win.",
                                    one_of({"latest", "uniform", "prioritized"}));
const Option<std::optional<double>> kShare(
    options, "pool_share", std::nullopt,
    "The share of episodes that draw from the pool; in the others, learners have every seat. With "
    "null it is 0.5 under self_play, and otherwise 1.",
    between(0, 1));
const Option<int> kInterval(options, "pool_interval", 10,
                            "The updates between self_play's snapshots.", at_least(1));

/// What one episode's surprise is multiplied by to move the rating, and the weight of its score in
/// the mean against a member.
constexpr double kRatingStep = 2;
constexpr double kScoreStep = 0.02;
/// So that an opponent who always loses is still met now and then.
constexpr double kLeastWeight = 0.01;

}  // namespace

Pool::Pool(const Experiment& experiment, Roster& learners)
    : experiment_(experiment),
      learners_(learners),
      venue_{experiment.task(), experiment.declared_teams(), learners.compute()},
      referee_(learners),
      has_partners_(!experiment.config()[run::kPartners].empty()),
      takes_snapshots_(experiment.config()[run::kSelfPlay]),
      guests_{.draw = [this](RandomStream& random) { return draw(random); }} {
  const Config& config = experiment.config();
  if (!has_partners_ && !has_rival_pool(config)) return;
  lineups_ = require_lineups(learners, has_partners_, option().name());
  share_ = config[kShare].value_or(takes_snapshots_ ? 0.5 : 1);
  sampling_ = static_cast<Sampling>(
      require_name(config[kSampling], split("latest uniform prioritized", ' '), kSampling.name()));
  if (sampling_ == Sampling::kLatest && !takes_snapshots_)
    throw ConfigError("pool_sampling latest needs self_play, whose snapshots it draws");
  if (sampling_ == Sampling::kPrioritized && has_partners_)
    throw ConfigError(
        "pool_sampling prioritized needs opponents, since partners do not win or lose");
  if (!takes_snapshots_) return;
  most_snapshots_ = config[run::kPoolSize];
  interval_ = config[kInterval];
}

const Option<Json>& Pool::option() const {
  return has_partners_ ? run::kPartners : run::kOpponents;
}

void Pool::load() {
  players_ = load_players(list_players(experiment_.config()[option()], option().name()),
                          option().name(), venue_);
  for (int guest = 0; guest < std::ssize(players_); ++guest) members_[guest];
}

std::string Pool::describe() const {
  if (lineups_.empty()) return "";
  std::vector<std::string> kinds;
  if (takes_snapshots_) kinds.push_back("up to " + report::counted(most_snapshots_, "snapshot"));
  if (!players_.empty())
    kinds.push_back(report::counted(std::ssize(players_), has_partners_ ? "partner" : "opponent"));
  std::string draw =
      text("{:.3g}% of episodes draw from a pool of {}", 100 * share_, join(kinds, " and "));
  if (has_partners_) return draw;
  std::vector<std::string> sides;
  for (const std::vector<int>& side : rival_sides(learners_.teams())) {
    const std::string& first = learners_.task().agents[side[0]].name;
    sides.push_back(side.size() == 1 ? first : text("{} and {} more", first, side.size() - 1));
  }
  const bool plays_itself = experiment_.config().untracked()[run::kEvalOpponents].empty();
  return text(
      "{}. It is {}, and {}{}", draw, join(sides, " against "),
      learners_.teams()[0].sides.empty() ? "each side has its own policy"
                                         : "all sides share one policy",
      plays_itself
          ? ". Without eval_opponents, evaluations and the best weights do not measure strength"
          : "");
}

std::unique_ptr<Roster> Pool::empty_snapshot() {
  if (spare_.empty()) {
    const TorchScope scope(learners_.compute());
    return std::make_unique<Roster>(learners_.task(), learners_.teams(), learners_.compute(),
                                    experiment_.seed());
  }
  std::unique_ptr<Roster> roster = std::move(spare_.back());
  spare_.pop_back();
  return roster;
}

std::vector<int> Pool::kept_snapshots() const {
  std::vector<int> kept;
  for (const auto& [guest, member] : members_) {
    if (member.snapshot && !member.is_leaving) kept.push_back(guest);
  }
  return kept;
}

void Pool::prepare(int64_t updates, int64_t env_steps, const Stepper& stepper) {
  if (lineups_.empty()) return;
  // A run that was saved after a failed rollout has this snapshot already.
  const std::vector<int> kept = kept_snapshots();
  if (takes_snapshots_ && updates % interval_ == 0 &&
      (kept.empty() || members_[kept.back()].step < env_steps)) {
    take_snapshot(env_steps);
    make_room();
  }
  const std::set<int> playing = stepper.guests_in_play();
  for (auto member = members_.begin(); member != members_.end();) {
    if (!member->second.is_leaving || playing.contains(member->first)) {
      ++member;
      continue;
    }
    spare_.push_back(std::move(member->second.snapshot));
    member = members_.erase(member);
  }
  list_guests();
}

void Pool::take_snapshot(int64_t env_steps) {
  Member member{.snapshot = empty_snapshot(), .step = env_steps, .rating = rating_};
  StoredArrays weights;
  serialize_each_network(Archive::saving_to(weights), learners_);
  serialize_each_network(Archive::restoring_from(weights), *member.snapshot);
  members_.emplace(members_.empty() ? 0 : members_.rbegin()->first + 1, std::move(member));
}

// The one whose neighbours are closest in time goes, so the rest stay spread over the whole run.
void Pool::make_room() {
  const std::vector<int> kept = kept_snapshots();
  if (std::ssize(kept) <= most_snapshots_) return;
  const auto gap_without = [&](size_t index) {
    return members_[kept[index + 1]].step - members_[kept[index - 1]].step;
  };
  size_t leaving = kept.size() > 2 ? 1 : 0;
  for (size_t index = 2; index + 1 < kept.size(); ++index) {
    if (gap_without(index) < gap_without(leaving)) leaving = index;
  }
  members_[kept[leaving]].is_leaving = 1;
}

void Pool::list_guests() {
  guests_.rosters.clear();
  chances_.clear();
  double total = 0;
  for (const auto& [guest, member] : members_) {
    guests_.rosters[guest] = member.snapshot ? member.snapshot.get() : &players_.at(guest).roster();
    const bool is_outdated =
        sampling_ == Sampling::kLatest && member.snapshot && guest != members_.rbegin()->first;
    if (member.is_leaving || is_outdated) continue;
    const double losses = 1 - member.score;
    total += sampling_ == Sampling::kPrioritized ? losses * losses + kLeastWeight : 1;
    chances_[total] = guest;
  }
}

Lineup Pool::draw(RandomStream& random) const {
  if (chances_.empty() || random.uniform() >= share_) return {};
  Lineup lineup = lineups_[random.below(static_cast<int>(lineups_.size()))];
  lineup.guest = chances_.lower_bound(random.uniform() * chances_.rbegin()->first)->second;
  return lineup;
}

void Pool::add_results(const std::vector<Episode>& episodes) {
  for (const Episode& episode : episodes) {
    if (!episode.lineup.has_guest()) continue;
    Member& member = members_.at(episode.lineup.guest);
    const int side = referee_.own_side(episode);
    const double score = has_partners_ ? Referee::kDraw : referee_.score_of(side, episode);
    recent_.add(std::vector{referee_.return_of(side, episode), score == Referee::kWin ? 1.0 : 0.0,
                            score == Referee::kDraw ? 1.0 : 0.0});
    ++member.episodes;
    member.score += kScoreStep * (score - member.score);
    rating_ += kRatingStep * (score - expected_score(rating_ - member.rating));
  }
}

Metrics Pool::take_metrics() {
  if (lineups_.empty()) return {};
  Metrics metrics = {{"pool_size", static_cast<double>(players_.size() + kept_snapshots().size())}};
  const RunningMoments recent = std::exchange(recent_, RunningMoments(3));
  if (recent.count() == 0) return metrics;
  metrics.push_back({"pool_return", recent.mean(0)});
  if (!has_partners_)
    append_metrics(metrics, "",
                   {{"pool_win_rate", recent.mean(1)},
                    {"pool_draw_rate", recent.mean(2)},
                    {"pool_rating", rating_}});
  return metrics;
}

void Pool::serialize(const Archive& archive) {
  if (lineups_.empty()) return;
  serialize_players(archive.scope("players"), players_, venue_);
  archive.field("rating", rating_);
  recent_.serialize(archive.scope("recent"));
  std::vector<int32_t> numbers;
  numbers.reserve(members_.size());
  for (const auto& [guest, member] : members_) numbers.push_back(guest);
  archive.resizable_field("members", numbers);
  for (const int guest : numbers) {
    Member& member = members_[guest];
    const Archive own = archive.scope(text("member{}", guest));
    own.field("step", member.step);
    own.field("is_leaving", member.is_leaving);
    own.field("rating", member.rating);
    own.field("score", member.score);
    own.field("episodes", member.episodes);
    if (guest < std::ssize(players_)) continue;
    if (!member.snapshot) member.snapshot = empty_snapshot();
    serialize_each_network(own, *member.snapshot);
  }
  if (archive.restoring()) list_guests();
}

void Pool::write(const fs::path& run_dir) {
  if (lineups_.empty()) return;
  const fs::path folder = snapshot_file(run_dir, 0).parent_path();
  make_folders(folder);
  Json members = Json::array();
  std::set<fs::path> files;
  for (const auto& [guest, member] : members_) {
    if (member.is_leaving) continue;
    Json& entry = members.emplace_back(member.snapshot ? Json{{"step", member.step}}
                                                       : Json{{"name", players_[guest].name()}});
    entry["episodes"] = member.episodes;
    if (!has_partners_) entry.update({{"rating", member.rating}, {"score_against", member.score}});
    if (!member.snapshot) continue;
    const fs::path file = *files.insert(snapshot_file(run_dir, member.step)).first;
    if (written_.contains(file)) continue;
    StoredArrays weights;
    member.snapshot->serialize_weights(Archive::saving_to(weights));
    write_safetensors(file, weights);
  }
  written_ = files;
  Json list = {{"format_version", kFormatVersion}, {"members", members}};
  if (!has_partners_) list["rating"] = rating_;
  write_file_atomically(folder / "pool.json", json_text(list, 2) + "\n");
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const bool is_ours =
        step_of_file(file.extension() == ".partial" ? file.stem() : file).has_value();
    if (is_ours && !files.contains(file)) fs::remove(file);
  }
}

}  // namespace harl
