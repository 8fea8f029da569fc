#include "envs/vector_env.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/finite.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

void check_spec(const TaskSpec& spec) {
  const auto refuse = [&](const std::string& reason) {
    throw ConfigError(text("the environment {} {}", in_quotes(spec.name), reason));
  };
  if (spec.agents.empty()) refuse("has no agents");
  if (spec.state_per_agent && !spec.state) refuse("has a state per agent, but no state space");
  const std::vector<std::string> names = spec.agent_names();
  for (const AgentSpec& agent : spec.agents) {
    if (std::ranges::count(names, agent.name) > 1) {
      refuse(text("has two agents named {}", in_quotes(agent.name)));
    }
    if (!agent.action.holds_actions()) {
      refuse(text("gives {} the action space {}; an image cannot be an action", agent.name,
                  agent.action.describe()));
    }
  }
}

/// Other cores read a rollout's rows in the last update, and taking them back would stall the step
/// that writes them. This starts that a step early.
void claim_lines(std::span<float> row) {
  constexpr size_t kLine = 64 / sizeof(float);
  for (size_t at = 0; at < row.size(); at += kLine) __builtin_prefetch(&row[at], 1);
}

}  // namespace

/// One environment with its random stream and its episode's bookkeeping. It is aligned so that
/// neighbours on different threads share no cache line.
class alignas(64) VectorEnv::Copy {
 public:
  Copy(std::unique_ptr<Environment> environment, int index, int number, uint64_t seed,
       Purpose purpose)
      : environment_(std::move(environment)),
        spec_(environment_->spec()),
        remote_(environment_->is_remote()),
        index_(index),
        number_(number),
        seed_(seed),
        purpose_(purpose),
        returns_(spec_.agents.size()),
        out_(spec_.agents.size()),
        actions_(spec_.agents.size()),
        rewards_(spec_.agents.size()),
        terminated_(spec_.agents.size()),
        truncated_(spec_.agents.size()) {
    for (const AgentSpec& agent : spec_.agents) clipped_.emplace_back(agent.action.action_width());
  }

  const TaskSpec& spec() const { return spec_; }

  int number() const { return number_; }
  bool is_remote() const { return remote_; }
  void join_neighbours(int count) {
    if (remote_) environment_->join_neighbours(index_, count);
  }
  bool lost_episode() const { return remote_ && environment_->lost_episode(); }
  int64_t episode() const { return episode_; }
  void note_training_steps(int64_t steps) { environment_->note_training_steps(steps); }

  void admit(const Spectator& spectator) {
    environment_->prepare_to_draw();
    spectator_ = spectator;
  }

  /// `finish_start` must follow.
  void begin_start(int64_t episode, bool after_cut = false) {
    starting_ = true;
    after_cut_ = after_cut;
    episode_ = episode;
    length_ = 0;
    idle_steps_ = 0;
    std::ranges::fill(returns_, 0);
    std::ranges::fill(out_, 0);
    random_ = RandomStream(seed_, purpose_, number_, episode_);
    if (remote_) environment_->begin_reset(random_);
  }

  /// Does nothing unless an episode is about to start.
  void finish_start(Trajectories& out, int t) {
    if (!std::exchange(starting_, false)) return;
    environment_->reset(random_);
    write_step(out, t);
    for (AgentTrajectories& agent : out.agents) agent.bad_masks(t, index_) = after_cut_ ? 0 : 1;
  }

  void begin_step(const Trajectories& out, int t) {
    if (t == 0) cut_episodes_ = 0;
    read_actions(out, t);
    if (spectator_ && length_ == 0) spectator_(*environment_, 0, returns_);
    if (spec_.steps_as_one_batch && !acts(0)) ++idle_steps_;
    if (remote_) environment_->begin_step(actions_);
  }

  /// `finish_start` must follow, in case the episode has ended.
  void finish_step(Trajectories& out, int t) {
    std::ranges::fill(rewards_, 0);
    std::ranges::fill(terminated_, 0);
    std::ranges::fill(truncated_, 0);
    environment_->step(actions_, {rewards_, terminated_, truncated_}, random_);
    if (length_ - idle_steps_ + 1 >= episode_limit) std::ranges::fill(truncated_, 1);

    bool cut = false;
    for (int agent = 0; agent < spec_.agent_count(); ++agent) {
      require_finite({&rewards_[agent], 1}, "reward", agent);
      out.agents[agent].rewards(t, index_) = rewards_[agent];
      returns_[agent] += rewards_[agent];
      cut |= truncated_[agent] && !terminated_[agent] && !out_[agent];
      out_[agent] = out_[agent] || terminated_[agent] || truncated_[agent];
    }
    ++length_;
    if (spectator_) spectator_(*environment_, length_, returns_);
    if (std::ranges::find(out_, 0) != out_.end()) return write_step(out, t + 1);

    if (cut) observe(out, &AgentTrajectories::final_obs, out.final_states, cut_episodes_++);
    finished.push_back(
        {length_ - idle_steps_, returns_, std::vector<double>(spec_.statistics.size())});
    environment_->episode_statistics(finished.back().statistics);
    begin_start(episode_ + 1, cut);
  }

  void serialize(const Archive& archive) {
    archive.field("episode", episode_);
    archive.bounded_field("length", length_, 0, std::numeric_limits<int>::max() - 1);
    archive.field("returns", returns_);
    archive.field("out", out_);
    archive.field("random", random_.state());
    environment_->serialize(archive.scope("game"));
  }

  std::vector<Episode> finished;
  int episode_limit = std::numeric_limits<int>::max();

 private:
  bool acts(int agent) const {
    return !out_[agent] &&
           !((remote_ || spec_.may_lack_agents()) && environment_->is_absent(agent));
  }

  std::string place() const {
    return text("step {} of episode {} in environment {}", length_, episode_, number_);
  }

  /// `agent` is -1 for what belongs to none.
  void require_finite(std::span<const float> values, std::string_view what, int agent) const {
    const std::optional<int> bad = first_non_finite(values);
    if (!bad) return;
    throw NonFiniteError(text("the {}{} is {}{} at {}", what,
                              agent < 0 ? "" : " of " + spec_.agents[agent].name, values[*bad],
                              values.size() > 1 ? text(" in element {}", *bad) : "", place()));
  }

  void read_actions(const Trajectories& out, int t) {
    for (int agent = 0; agent < spec_.agent_count(); ++agent) {
      const std::span<const float> sampled = out.agents[agent].actions.row(t, index_);
      require_finite(sampled, "action", agent);
      actions_[agent] = sampled;
      const Space& space = spec_.agents[agent].action;
      if (!space.counts().empty() || spec_.takes_unclipped_actions) continue;
      std::ranges::copy(sampled, clipped_[agent].begin());
      space.clip(clipped_[agent]);
      actions_[agent] = clipped_[agent];
    }
  }

  void observe(Trajectories& out, Observations AgentTrajectories::* obs,
               std::vector<Observations>& states, int row) const {
    const ObservationSlot joined = states[0].slot(row, index_);
    auto values = joined.values.begin();
    auto pixels = joined.pixels.begin();
    for (int agent = 0; agent < spec_.agent_count(); ++agent) {
      const ObservationSlot slot = (out.agents[agent].*obs).slot(row, index_);
      environment_->observe(agent, slot);
      if (!spec_.observations_are_finite) require_finite(slot.values, "observation", agent);
      if (spec_.state) continue;
      values = std::ranges::copy(slot.values, values).out;
      pixels = std::ranges::copy(slot.pixels, pixels).out;
    }
    for (int view = 0; spec_.state && view < std::ssize(states); ++view) {
      const ObservationSlot slot = states[view].slot(row, index_);
      environment_->observe_state(view, slot);
      if (spec_.observations_are_finite) continue;
      require_finite(slot.values, "state", spec_.state_per_agent ? view : -1);
    }
  }

  void write_step(Trajectories& out, int t) const {
    observe(out, &AgentTrajectories::obs, out.states, t);
    if (t < out.steps) {
      for (AgentTrajectories& agent : out.agents) claim_lines(agent.obs.values.row(t + 1, index_));
      for (Observations& state : out.states) claim_lines(state.values.row(t + 1, index_));
    }
    for (int agent = 0; agent < spec_.agent_count(); ++agent) {
      AgentTrajectories& steps = out.agents[agent];
      steps.masks(t, index_) = length_ == 0 ? 0 : 1;
      steps.active_masks(t, index_) = acts(agent) ? 1 : 0;
      steps.bad_masks(t, index_) = 1;
      if (!steps.available_actions.empty())
        write_mask(agent, steps.available_actions.row(t, index_));
    }
  }

  void write_mask(int agent, std::span<uint8_t> mask) const {
    environment_->available_actions(agent, mask);
    spec_.agents[agent].action.for_each_choice([&](int first, int count) {
      if (std::ranges::count(mask.subspan(first, count), 0) < count) return;
      if (acts(agent)) {
        throw RunError(text("{} is alive but has no available action at {}",
                            spec_.agents[agent].name, place()));
      }
      mask[first] = 1;  // Its action is ignored, but its distribution must exist.
    });
  }

  std::unique_ptr<Environment> environment_;
  const TaskSpec& spec_;
  bool remote_;
  /// Among this process's copies, and among those of all the ranks.
  int index_;
  int number_;
  uint64_t seed_;
  Purpose purpose_;
  Spectator spectator_;

  RandomStream random_;
  int64_t episode_ = 0;
  int length_ = 0;
  /// Those of `length_` that a batched environment has spent on starting the episode.
  int idle_steps_ = 0;
  std::vector<double> returns_;
  std::vector<uint8_t> out_;
  /// The episodes that a time limit has cut in this rollout.
  int cut_episodes_ = 0;
  bool starting_ = false;
  /// Whether a time limit cut the episode before the one that is starting.
  bool after_cut_ = false;

  std::vector<std::span<const float>> actions_;
  std::vector<std::vector<float>> clipped_;
  std::vector<float> rewards_;
  std::vector<uint8_t> terminated_;
  std::vector<uint8_t> truncated_;
};

VectorEnv::VectorEnv(const EnvironmentFactory& make, int count, uint64_t seed, Purpose purpose,
                     int first)
    : count_(count) {
  for (int index = 0; index < count; ++index) {
    copies_.push_back(std::make_unique<Copy>(make(), index, first + index, seed, purpose));
  }
  spec_ = copies_.at(0)->spec();
  check_spec(spec_);
}

VectorEnv::~VectorEnv() = default;

void VectorEnv::join_neighbours() {
  for (const auto& copy : copies_) copy->join_neighbours(count_);
}

void VectorEnv::admit(const Spectator& spectator) {
  for (const auto& copy : copies_) copy->admit(spectator);
}

void VectorEnv::limit_episodes(int steps) {
  for (const auto& copy : copies_) copy->episode_limit = steps;
}

void VectorEnv::note_training_steps(int64_t steps) {
  for (const auto& copy : copies_) copy->note_training_steps(steps);
}

void VectorEnv::reset(Trajectories& out, Range envs, int64_t episode) {
  for (int env = envs.begin; env < envs.end; ++env) {
    copies_[env]->finished.clear();
    copies_[env]->begin_start(episode);
  }
  for (int env = envs.begin; env < envs.end; ++env) copies_[env]->finish_start(out, 0);
}

void VectorEnv::step(Trajectories& out, int t, Range envs) {
  // Remote copies go through each phase together, so that their processes work at once. Others go
  // through all phases one by one, while their data is in the cache.
  const int together = copies_[0]->is_remote() ? envs.size() : 1;
  for (int first = envs.begin; first < envs.end; first += together) {
    const auto group = std::span(copies_).subspan(first, together);
    for (const auto& copy : group) copy->begin_step(out, t);
    for (const auto& copy : group) copy->finish_step(out, t);
    for (const auto& copy : group) copy->finish_start(out, t + 1);
  }
}

int VectorEnv::restart_lost_episodes(Trajectories& out) {
  int restarted = 0;
  for (const auto& copy : copies_) {
    if (!copy->lost_episode()) continue;
    copy->begin_start(copy->episode() + 1);
    ++restarted;
  }
  for (const auto& copy : copies_) copy->finish_start(out, 0);
  return restarted;
}

std::vector<Episode>& VectorEnv::finished_episodes(int env) { return copies_[env]->finished; }

void VectorEnv::serialize(const Archive& archive) {
  for (const auto& copy : copies_) copy->serialize(archive.scope(std::to_string(copy->number())));
}

}  // namespace harl
