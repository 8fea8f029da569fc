// One copy plays a few episodes and keeps a digest of every step. The later checks play parts of
// them again in other circumstances, and must see the same bits.
#include "envs/conformance.hpp"

#include <algorithm>
#include <bit>
#include <exception>

#include "envs/conformance_player.hpp"
#include "envs/frame.hpp"
#include "envs/vector_env.hpp"
#include "harl/core/util/function_ref.hpp"
#include "harl/core/util/text.hpp"

namespace harl::conformance {
namespace {

constexpr int kLongestEpisode = 100'000;
/// Episodes after the first are played until there are this many steps in all.
constexpr int kStepsInspected = 256;
/// The steps that a comparison lasts.
constexpr int kWindow = 32;
/// The streams that must all give one episode before an environment is said to ignore them.
constexpr int kOtherStreams = 256;

/// How many episodes are started twice, after different ones. What a reset leaves behind may show
/// in only a few of them, so there are as many as their size allows.
int starts_to_compare(const TaskSpec& spec) {
  constexpr int64_t kElements = int64_t{1} << 16U;
  const Space state = spec.state_space();
  int64_t size = 1 + state.value_count() + state.pixel_count();
  for (const AgentSpec& agent : spec.agents) {
    size += agent.observation.value_count() + agent.observation.pixel_count();
  }
  return static_cast<int>(std::clamp<int64_t>(kElements / size, 8, 256));
}

/// Why one of the checks of `Player` has nothing to look at; empty if it has.
std::string nothing_to_inspect(std::string_view check, const TaskSpec& spec) {
  if (check == kState && !spec.state) return "the critic gets the joined observations";
  if (check == kMasks && std::ranges::none_of(spec.agents, &AgentSpec::has_action_mask)) {
    return "no agent has one";
  }
  return "";
}

std::string describe(const TaskSpec& spec) {
  std::string description = text("{} with state {}", spec.name, spec.state_space().describe());
  for (const AgentSpec& agent : spec.agents) {
    description +=
        text(", {} {} {}", agent.name, agent.observation.describe(), agent.action.describe());
  }
  return description;
}

class Suite {
 public:
  Suite(EnvironmentFactory make, uint64_t seed) : make_(std::move(make)), seed_(seed) {}

  std::vector<ConformanceResult> run() {
    attempt("spec", [&] { return check_spec(); });
    if (failed()) return results_;

    attempt("playing", [&] { return play(); });
    if (failed()) return results_;
    Faults faults = player_->faults();
    for (const std::string_view check : {kObservations, kState, kFinite, kMasks, kOutcomes}) {
      results_.push_back(
          {std::string(check), faults[check], nothing_to_inspect(check, player_->spec())});
    }
    results_.push_back(
        {"episodes end",
         endless_ ? text("an episode of random actions went on for {} steps; it needs a time limit",
                         kLongestEpisode)
                  : ""});
    if (failed()) return results_;

    attempt("seeding", [&] { return check_seeding(); });
    if (failed()) return results_;
    results_.back().caveat = carry_over_;

    attempt("independent copies", [&] { return check_independence(); });
    attempt("automatic reset", [&] { return check_automatic_reset(); });
    attempt("save and restore", [&] { return check_restoring(); });
    if (!carry_over_.empty()) {
      results_.back().caveat =
          "a resume is not exact, since an episode depends on the ones before it; for an "
          "environment in Python, set remake_each_episode to true";
    }
    attempt("drawing", [&] { return check_drawing(); });
    if (draws_nothing_) results_.back().skipped = "it draws nothing, so it cannot be rendered";
    return results_;
  }

 private:
  void attempt(std::string check, FunctionRef<std::string()> find_problem) {
    std::string problem;
    try {
      problem = find_problem();
    } catch (const std::exception& error) {
      problem = text("an exception was thrown: {}", error.what());
    }
    results_.push_back({std::move(check), std::move(problem)});
  }

  bool failed() const {
    return std::ranges::any_of(results_,
                               [](const auto& result) { return !result.problem.empty(); });
  }

  std::string check_spec() const {
    const VectorEnv copies(make_, 1, seed_, Purpose::kEpisodes);  // It refuses what cannot run.
    const TaskSpec& spec = copies.spec();
    if (spec.name.find_first_not_of('.') == std::string::npos ||
        spec.name.find('/') != std::string::npos) {
      return text("the task's name {} cannot name a folder", in_quotes(spec.name));
    }
    for (const AgentSpec& agent : spec.agents) {
      if (agent.name.empty() || agent.team.empty()) return "an agent or a team has no name";
      if (agent.has_action_mask && agent.action.mask_width() == 0) {
        return text("{} has an action mask, but a Box takes none", agent.name);
      }
    }
    for (const std::string& name : spec.statistics) {
      if (name.empty() || std::ranges::count(spec.statistics, name) > 1) {
        return text("the statistic {} needs a name of its own", in_quotes(name));
      }
    }
    if (describe(make_()->spec()) != describe(spec)) return "two copies have different specs";
    return "";
  }

  /// Fills `episodes_`: the first one whole, and at least the start of a second.
  std::string play() {
    player_.emplace(make_, seed_);
    int total = 0;
    for (int episode = 0; episode < 2 || total < kStepsInspected; ++episode) {
      const int limit = episode == 0 ? kLongestEpisode : std::max(kWindow, kStepsInspected - total);
      std::vector<Digest>& digests = episodes_.emplace_back(1, player_->start(episode));
      while (!player_->ended() && player_->steps() < limit) {
        if (episode < 2) keep_snapshot(episode);
        digests.push_back(player_->step());
      }
      endless_ |= player_->steps() == kLongestEpisode && !player_->ended();
      total += player_->steps();
    }
    return "";
  }

  /// Keeps steps 0, 1, 2, 4, 8 and so on of the first episode, and of each a step whose window
  /// reaches its end.
  void keep_snapshot(int episode) {
    const auto is_lasting = [&](unsigned step) { return episode == 0 && std::popcount(step) <= 1; };
    if (!is_lasting(player_->steps()) && player_->steps() % kWindow != 0) return;
    if (!snapshots_.empty() && snapshots_.back().progress.episode == episode &&
        !is_lasting(snapshots_.back().progress.step)) {
      snapshots_.pop_back();
    }
    try {
      snapshots_.push_back(player_->save());
    } catch (...) {
      saving_error_ = std::current_exception();
    }
  }

  std::string compare(const Digest& seen, int episode, int step) const {
    const Digest& expected = episodes_[episode][step];
    if (seen == expected) return "";
    return text("the {} differ at step {}", seen.difference(expected), step);
  }

  /// Plays on for a window; says how that first differs from the kept episode, if it does.
  std::string follow(Player& player, int episode, Player* neighbour = nullptr) const {
    const int last = std::min<int>(player.steps() + kWindow, episodes_[episode].size() - 1);
    for (int step = player.steps() + 1; step <= last; ++step) {
      if (neighbour != nullptr && !neighbour->ended()) neighbour->step();
      std::string difference = compare(player.step(), episode, step);
      if (!difference.empty()) return difference;
    }
    return "";
  }

  std::string replay(Player& player, int episode, int copy = 0) const {
    const std::string difference = compare(player.start(episode, copy), episode, 0);
    return difference.empty() ? follow(player, episode) : difference;
  }

  std::string check_seeding() {
    Player fresh(make_, seed_);
    if (const std::string difference = replay(fresh, 0); !difference.empty()) {
      return "with the same stream and actions in a new copy, " + difference;
    }
    const bool drew = fresh.drew();
    if (const std::string difference = find_carry_over(); !difference.empty()) {
      carry_over_ = "an episode depends on the ones before it: " + difference;
      if (!fresh.is_remote()) return carry_over_;
    }
    if (!drew) return "";
    for (int copy = 1; copy <= kOtherStreams; ++copy) {
      if (!replay(fresh, 0, copy).empty()) return "";
    }
    return text("it draws random numbers, but {} other streams gave the same episode",
                kOtherStreams);
  }

  /// How an episode differs when other ones come before it, if one does.
  std::string find_carry_over() {
    // The first was played by a new copy and is repeated by a used one; the second the other way.
    Player unused(make_, seed_);
    for (const std::string& difference : {replay(*player_, 0), replay(unused, 1)}) {
      if (!difference.empty()) return difference;
    }
    std::vector<Digest> starts(starts_to_compare(unused.spec()));
    const int count = static_cast<int>(starts.size());
    for (int episode = 0; episode < count; ++episode) starts[episode] = unused.start(episode);
    for (int episode = count - 1; episode >= 0; --episode) {
      const Digest seen = unused.start(episode);
      if (seen == starts[episode]) continue;
      return text("the {} differ at the start of episode {}", seen.difference(starts[episode]),
                  episode);
    }
    return "";
  }

  std::string check_independence() const {
    Player player(make_, seed_);
    Player neighbour(make_, seed_);
    player.start(0);
    neighbour.start(1);
    const std::string difference = follow(player, 0, &neighbour);
    return difference.empty() ? "" : "while another copy plays, " + difference;
  }

  /// Plays the first episode and the start of the second through a `VectorEnv`.
  std::string check_automatic_reset() const {
    VectorEnv copies(make_, 1, seed_, Purpose::kEpisodes);
    const TaskSpec& spec = copies.spec();
    Trajectories out(spec, 1, 1);
    const Range all{0, 1};
    copies.reset(out, all);
    for (const int episode : {0, 1}) {
      RandomStream random = Player::action_stream(seed_, episode);
      const int length = static_cast<int>(episodes_[episode].size()) - 1;
      for (int step = 0; step < (episode == 0 ? length : std::min(length, kWindow)); ++step) {
        size_t observations = 0;
        for (int index = 0; index < spec.agent_count(); ++index) {
          AgentTrajectories& agent = out.agents[index];
          add_to_hash(observations, agent.obs.slot(0, 0));
          draw_action(spec.agents[index].action, agent.available_actions.row(0, 0), random,
                      agent.actions.row(0, 0));
        }
        const bool begins = out.agents[0].masks(0, 0) == 0;
        if (begins != (step == 0) || observations != episodes_[episode][step].observations) {
          return text("step {} of episode {} differs from the same step played by hand", step,
                      episode);
        }
        copies.step(out, 0, all);
        out.carry_over(all);
      }
    }
    return "";
  }

  /// How a new copy that is restored to the snapshot differs, if it does.
  std::string resume(const Player::Snapshot& snapshot) const {
    Player fresh(make_, seed_);
    fresh.restore(snapshot);
    if (fresh.lost_episode()) return "the episode does not repeat";
    if (fresh.save().game != snapshot.game) return "it saves other values";
    return follow(fresh, snapshot.progress.episode);
  }

  std::string check_restoring() {
    if (saving_error_) std::rethrow_exception(saving_error_);
    for (const Player::Snapshot& snapshot : snapshots_) {
      const std::string difference = resume(snapshot);
      if (difference.empty()) continue;
      if (snapshot.progress.episode == 0 || !player_->is_remote()) {
        return text("in a new copy restored to step {} of episode {}, {}", snapshot.progress.step,
                    snapshot.progress.episode, difference);
      }
      carry_over_ = difference;
    }
    return "";
  }

  /// As a clip is made: by copies that are prepared for it, one after another.
  std::string check_drawing() {
    Player player(make_, seed_);
    Player next(make_, seed_);
    player.prepare_to_draw();
    next.prepare_to_draw();
    player.start(0);
    const int last = std::min<int>(kWindow, episodes_[0].size() - 1);
    for (int step = 0;; ++step) {
      Frame frame;
      player.draw(frame);
      if (const auto fault = frame.fault()) return text("at step {}, {}", step, *fault);
      draws_nothing_ = step == 0 && frame.empty();
      if (draws_nothing_) return "";
      if (step == last) break;
      const std::string difference = compare(player.step(), 0, step + 1);
      if (!difference.empty()) return "when it is drawn, " + difference;
    }
    Frame frame;
    next.start(0);
    next.draw(frame);
    return frame.empty() ? "a second copy draws nothing" : frame.fault().value_or("");
  }

  EnvironmentFactory make_;
  uint64_t seed_;
  std::vector<ConformanceResult> results_;

  std::optional<Player> player_;
  /// [episode][step], where step 0 is the reset.
  std::vector<std::vector<Digest>> episodes_;
  bool endless_ = false;
  /// Of the first two episodes.
  std::vector<Player::Snapshot> snapshots_;
  std::exception_ptr saving_error_;
  /// How an episode was seen to depend on the ones before it; empty if none was.
  std::string carry_over_;
  bool draws_nothing_ = false;
};

}  // namespace
}  // namespace harl::conformance

namespace harl {

std::vector<ConformanceResult> check_conformance(const EnvironmentFactory& make, uint64_t seed) {
  return conformance::Suite(make, seed).run();
}

}  // namespace harl
