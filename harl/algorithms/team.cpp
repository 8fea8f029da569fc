#include "harl/algorithms/team.hpp"

#include <algorithm>

#include "harl/algorithms/team_update.hpp"
#include "harl/core/util/users_code.hpp"
#include "harl/critics/critic_steps.hpp"
#include "harl/models/network_kind.hpp"

namespace harl {
namespace {

/// What one of an algorithm's optional functions makes; empty if it is not set.
template <class Part, class Setup>
Part part_of(const Algorithm& algorithm, const std::function<Part(const Setup&)>& make,
             const Setup& setup) {
  if (!make) return {};
  return call_users_code("algorithm", algorithm.name, [&] { return make(setup); });
}

std::unique_ptr<TeamUpdate> update_of(const Algorithm& algorithm, const TeamUpdateSetup& setup) {
  if (auto own = part_of(algorithm, algorithm.update, setup)) return own;
  if (algorithm.order == UpdateOrder::kSequential) return happo_update(setup);
  return algorithm.critic == CriticKind::kCentral ? mappo_update(setup) : ippo_update(setup);
}

/// A team's network gives the values, so it and such a critic go only with each other.
void require_fitting_networks(const TeamSetup& team, const std::vector<ActorGroup>& groups) {
  const std::string& name = team.algorithm->name;
  const bool wanted = team.algorithm->critic == CriticKind::kInActor;
  if (wanted && groups.size() > 1) {
    throw ConfigError(text(
        "algo {} has one network for all the learners of the team {}; set share_param to true, "
        "and have no share_groups or agent_options for them",
        name, in_quotes(team.name)));
  }
  // A run's saved config names its network, which must not outlast a change of its algorithm.
  const bool has_namesake = std::ranges::count(Registry<NetworkKind>::names(), name) > 0;
  for (const ActorGroup& group : groups) {
    const NetworkKind* kind =
        network_kind(team.setup_of(group.agents.front()).config, NetworkRole::kActor);
    const bool is_of_team = group.actor->policy().network().architecture().is_of_team();
    if (wanted && (!is_of_team || (has_namesake && kind->name != name))) {
      throw ConfigError(
          text("algo {} has a network of its own; {}", name,
               has_namesake ? "set actor_network to " + name : "leave out actor_network"));
    }
    if (!wanted && is_of_team) {
      throw ConfigError(
          text("actor_network {} goes only with the algo of that name, not with {}; set "
               "actor_network to standard",
               kind->name, name));
    }
  }
}

/// Whether its agents have different steps or rewards, so that no one value serves them all.
bool plays_apart(const TeamSetup& team, const TaskSpec& task) {
  return task.takes_turns || !team.sides.empty() || team.has_partners;
}

void require_fitting_size(const TeamSetup& team, size_t learners) {
  if (team.algorithm->order != UpdateOrder::kSingleAgent ||
      learners == std::max<size_t>(team.sides.size(), 1))
    return;
  std::vector<std::string> others;
  for (const Algorithm& other : Registry<Algorithm>::entries()) {
    if (other.order != UpdateOrder::kSingleAgent) others.push_back(other.name);
  }
  throw ConfigError(text("algo {} trains one agent, but the team {} has {}; choose from {}",
                         team.algorithm->name, in_quotes(team.name), learners, join(others)));
}

}  // namespace

Team::Team(const TeamContext& context, int index)
    : roster_(context.roster),
      setup_(roster_.teams()[index]),
      actors_(std::make_unique<TeamActors>(
          roster_.groups(index), context.rollout,
          has_critic_in_actor() || (has_central_critic() && (context.values_per_agent ||
                                                             plays_apart(setup_, roster_.task()))),
          roster_.compute().ranks)),
      update_(update_of(*setup_.algorithm, {setup_.config, roster_.task(), actors_->agents()})) {
  require_fitting_size(setup_, actors_->agents().size());
  require_fitting_networks(setup_, actors_->groups());
  add_estimators(context);
}

Team::Team(Team&& other) noexcept = default;
Team::~Team() = default;

void Team::add_estimators(const TeamContext& context) {
  const TaskSpec& task = roster_.task();
  const Config& config = setup_.config;
  const Algorithm& algorithm = *setup_.algorithm;
  const std::vector<int>& learners = actors_->agents();
  const Trajectories& steps = context.rollout.trajectories;
  // A turn's reward has been added up already.
  const auto rewarded = [&](int agent) {
    return task.takes_turns ? std::vector{agent} : agents_rewarding(agent, task, setup_);
  };
  const auto add = [&](std::vector<SeriesSetup> series, const InputSpec& input,
                       const std::string& owner, const std::vector<int>& observation_widths) {
    std::unique_ptr<Critic> critic;
    if (algorithm.critic != CriticKind::kNone) {
      critic = std::make_unique<Critic>(
          NetworkSetup{config, NetworkRole::kCritic, "the critic of " + owner, input,
                       observation_widths},
          roster_.compute(),
          RandomStream(context.seed, Purpose::kWeights, 1, series[0].served_agents[0]),
          part_of(algorithm, algorithm.critic_loss, config));
    }
    estimators_.emplace_back(config, context.rollout, std::move(series), std::move(critic),
                             part_of(algorithm, algorithm.advantages, config), roster_.compute());
  };

  const auto on_own_observations = [&](const std::vector<int>& agents) {
    std::vector<SeriesSetup> series;
    for (const int agent : agents) {
      const AgentTrajectories& own = steps.agents[agent];
      series.push_back({&own.obs, &own.final_obs, rewarded(agent), {agent}});
    }
    return series;
  };

  if (has_critic_in_actor()) {
    auto critic =
        std::make_unique<Critic>(config, text("the critic of the team {}", in_quotes(setup_.name)),
                                 actors_->groups()[0].actor->policy().network(),
                                 part_of(algorithm, algorithm.critic_loss, config));
    actors_->share_network_with(estimators_.emplace_back(
        config, context.rollout, on_own_observations(learners), std::move(critic),
        part_of(algorithm, algorithm.advantages, config), roster_.compute()));
    return;
  }
  if (!has_central_critic()) {
    for (const ActorGroup& group : actors_->groups()) {
      const InputSpec& seen = group.actor->policy().network().architecture().input;
      add(on_own_observations(group.agents), {seen.observation, seen.agent_ids},
          task.agents[group.agents[0]].name, {});
    }
    return;
  }

  std::vector<SeriesSetup> series;
  for (const int agent : actors_->has_value_per_agent() ? learners : std::vector{learners[0]}) {
    const int view = steps.states.size() > 1 ? agent : 0;
    series.push_back({&steps.states[view], &steps.final_states[view], rewarded(agent),
                      actors_->has_value_per_agent() ? std::vector{agent} : learners});
  }
  if (series.size() < learners.size() && rewarded(learners.front()) != rewarded(learners.back())) {
    throw ConfigError(
        "reward_mode agent needs a value for each agent, but state_type EP has one "
        "for the team; set state_type to FP, or algo to ippo");
  }
  const bool needs_ids = series.size() > 1 && !task.state_per_agent;
  std::vector<int> observation_widths;
  for (int agent = 0; !task.state && agent < task.agent_count(); ++agent) {
    observation_widths.push_back(task.agents[agent].observation.value_count());
  }
  add(series, {task.state_space(), needs_ids ? task.agent_count() : 0},
      text("the team {}", in_quotes(setup_.name)), observation_widths);
}

void Team::compute_values() {
  for (AdvantageEstimator& estimator : estimators_) estimator.compute_values();
}

void Team::update_actors(Progress progress, RandomStream& random) {
  for (AdvantageEstimator& estimator : estimators_) estimator.estimate_advantages();
  actors_->begin(progress);
  update_metrics_ = call_users_code("update of the team", setup_.name,
                                    [&] { return update_->run(*actors_, random); });
  actors_->end(roster_.compute().readings);
}

void Team::train_critics(Progress progress, RandomStream& random) {
  for (AdvantageEstimator& estimator : estimators_) estimator.train(progress, random);
}

void Team::serialize_weights(const Archive& archive) {
  for (const AdvantageEstimator& estimator : estimators_) {
    Critic* critic = estimator.critic();
    if (critic == nullptr) continue;
    // A file's name may not depend on who is scripted, or weights would not carry between runs.
    std::string suffix = roster_.teams().size() > 1 ? std::to_string(setup_.agents.front()) : "";
    if (!has_central_critic()) suffix = text("_local{}", estimator.first_agent());
    if (critic->owns_network()) critic->network().serialize(archive.scope("critic_agent" + suffix));
    if (ValueNorm* normalizer = critic->normalizer()) {
      normalizer->serialize(archive.scope("value_normalizer" + suffix));
    }
  }
}

void Team::serialize_training(const Archive& archive) {
  for (const ActorGroup& group : actors_->groups()) {
    group.actor->serialize_training(archive.scope(text("actor{}", group.agents.front())));
  }
  for (AdvantageEstimator& estimator : estimators_) {
    estimator.serialize_training(archive.scope(text("critic{}", estimator.first_agent())));
  }
  update_->serialize(archive.scope(text("update{}", actors_->agents().front())));
}

std::vector<Team> make_teams(const TeamContext& context) {
  std::vector<Team> teams;
  for (int index = 0; index < std::ssize(context.roster.teams()); ++index) {
    if (!context.roster.groups(index).empty()) teams.emplace_back(context, index);
  }
  if (teams.empty()) throw ConfigError("scripted and frozen leave no agent to train");
  return teams;
}

Metrics metrics_of(std::span<const Team> teams) {
  Metrics metrics;
  for (const Team& team : teams) {
    append_metrics(metrics, "", team.actors_->metrics());
    append_metrics(metrics, teams.size() > 1 ? text("update/{}/", team.setup_.name) : "update/",
                   team.update_metrics_);
  }
  for (const Team& team : teams) {
    for (const AdvantageEstimator& estimator : team.estimators_) {
      if (estimator.critic() == nullptr) continue;
      const std::string& owner = team.has_central_critic()
                                     ? team.setup_.name
                                     : team.actors_->name(estimator.first_agent());
      const bool is_alone = teams.size() == 1 && team.estimators_.size() == 1;
      append_metrics(metrics, is_alone ? "critic/" : text("critic/{}/", owner),
                     estimator.critic()->metrics());
    }
  }
  return metrics;
}

}  // namespace harl
