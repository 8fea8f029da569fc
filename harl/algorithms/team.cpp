#include "harl/algorithms/team.hpp"

#include <algorithm>
#include <set>

#include "harl/core/errors.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.algo", Applies::kToEveryTeam);
const Option<bool> kFixedOrder(options, "fixed_order", false,
                               "Update agents in their own order instead of a new random one.");
const Option<std::string> kRewardMode(
    options, "reward_mode", "team",
    "What an agent learns from: its team's reward, or its own. `agent` needs a value for each "
    "agent: state_type FP, or ippo.",
    one_of({"team", "agent"}));

std::vector<int> agents_of(const std::vector<ActorGroup>& groups) {
  std::vector<int> agents;
  for (const ActorGroup& group : groups)
    std::ranges::copy(group.agents, std::back_inserter(agents));
  std::ranges::sort(agents);
  return agents;
}

}  // namespace

Team::Team(const TeamContext& context, int index)
    : setup_(context.roster.teams()[index]),
      groups_(context.roster.groups(index)),
      rollout_(context.rollout),
      ranks_(context.compute.ranks),
      learners_(agents_of(groups_)),
      values_per_agent_(context.values_per_agent && critic_kind() == CriticKind::kCentral),
      sequential_(setup_.algorithm->order == UpdateOrder::kSequential && learners_.size() > 1),
      fixed_order_(sequential_ && setup_.config[kFixedOrder]) {
  if (setup_.algorithm->order == UpdateOrder::kSingleAgent && learners_.size() > 1) {
    std::vector<std::string> others;
    for (const Algorithm& other : Registry<Algorithm>::entries()) {
      if (other.order != UpdateOrder::kSingleAgent) others.push_back(other.name);
    }
    throw ConfigError(text("algo {} trains one agent, but the team {} has {}; choose from {}",
                           setup_.algorithm->name, in_quotes(name()), learners_.size(),
                           join(others)));
  }
  add_baselines(context);
}

void Team::add_baselines(const TeamContext& context) {
  const TaskSpec& task = context.roster.task();
  const Config& config = setup_.config;
  const Trajectories& steps = rollout_.trajectories;
  const bool own_rewards =
      setup_.agents.size() > 1 && !task.rewards_are_shared && config[kRewardMode] == "agent";
  const auto rewarded = [&](int agent) {
    return own_rewards ? std::vector{agent} : rewarded_agents(task, setup_);
  };
  const auto add = [&](std::vector<SeriesSetup> series, const InputSpec& input,
                       const std::string& owner, const std::vector<int>& observation_widths) {
    std::unique_ptr<Critic> critic;
    if (critic_kind() != CriticKind::kNone) {
      critic = std::make_unique<Critic>(
          NetworkSetup{config, NetworkRole::kCritic, "the critic of " + owner, input,
                       observation_widths},
          context.compute,
          RandomStream(context.seed, Purpose::kWeights, 1, series[0].served_agents[0]));
    }
    baselines_.emplace_back(config, rollout_, std::move(series), std::move(critic), ranks_);
  };

  if (critic_kind() != CriticKind::kCentral) {
    for (const ActorGroup& group : groups_) {
      std::vector<SeriesSetup> series;
      for (const int agent : group.agents) {
        const AgentTrajectories& own = steps.agents[agent];
        series.push_back({&own.obs, &own.final_obs, rewarded(agent), {agent}});
      }
      const InputSpec& seen = group.actor->policy().network().architecture().input;
      add(series, {seen.observation, seen.agent_ids}, task.agents[group.agents[0]].name, {});
    }
    return;
  }

  std::vector<SeriesSetup> series;
  for (const int agent : values_per_agent_ ? learners_ : std::vector{learners_[0]}) {
    const int view = task.state_per_agent ? agent : 0;
    series.push_back({&steps.states[view], &steps.final_states[view], rewarded(agent),
                      values_per_agent_ ? std::vector{agent} : learners_});
  }
  if (own_rewards && series.size() < learners_.size()) {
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
      text("the team {}", in_quotes(name())), observation_widths);
}

std::vector<ActorBuffer*> Team::buffers_of(const std::vector<int>& agents) const {
  std::vector<ActorBuffer*> buffers;
  buffers.reserve(agents.size());
  for (const int agent : agents) buffers.push_back(&rollout_.agents[agent]);
  return buffers;
}

OnPolicyBase& Team::actor_of(int agent) const {
  return *std::ranges::find_if(groups_, [&](const ActorGroup& group) {
            return std::ranges::binary_search(group.agents, agent);
          })->actor;
}

void Team::standardize() {
  if (values_per_agent_) {
    standardize_advantages(buffers_of(learners_), ranks_);
  } else if (sequential_) {
    for (const int agent : learners_) standardize_advantages(buffers_of({agent}), ranks_);
  } else {
    for (const ActorGroup& group : groups_)
      standardize_advantages(buffers_of(group.agents), ranks_);
  }
}

Figures Team::train_actors(Progress progress, RandomStream& random) {
  standardize();
  for (const int agent : learners_) rollout_.agents[agent].factor.fill(1);
  for (const ActorGroup& group : groups_) {
    group.actor->lr_decay(progress);
    group.actor->prep_training();
  }

  std::vector<Figures> by_agent(rollout_.agents.size());
  sequential_ ? train_sequentially(random, by_agent) : train_simultaneously(random, by_agent);

  Figures figures;
  for (const int index : learners_) {
    const ActorBuffer& agent = rollout_.agents[index];
    actor_of(index).policy().network().encoder().observe(agent.obs, &agent.active_masks, ranks_);
    append_figures(figures, text("actor/{}/", agent.name), by_agent[index]);
  }
  for (const ActorGroup& group : groups_) group.actor->prep_rollout();
  return figures;
}

void Team::train_simultaneously(RandomStream& random, std::vector<Figures>& figures) {
  for (const ActorGroup& group : groups_) {
    const Figures shared = group.actor->train(buffers_of(group.agents), random);
    for (const int agent : group.agents) figures[agent] = shared;
  }
}

void Team::train_sequentially(RandomStream& random, std::vector<Figures>& figures) {
  std::vector<int> order = learners_;
  if (!fixed_order_) random.shuffle(std::span(order));
  std::set<const OnPolicyBase*> changed;

  for (size_t turn = 0; turn < order.size(); ++turn) {
    ActorBuffer& agent = rollout_.agents[order[turn]];
    OnPolicyBase& actor = actor_of(order[turn]);
    const bool last = turn + 1 == order.size();
    // Until its weights change, an actor's log-probabilities are the stored ones.
    StepArray<float> replayed;
    if (!changed.insert(&actor).second && !last) replayed = actor.replay_log_probs(agent);
    const StepArray<float>& before = replayed.empty() ? agent.action_log_probs : replayed;

    figures[order[turn]] = actor.train(std::array{&agent}, random);
    if (last) break;

    const StepArray<float> after = actor.replay_log_probs(agent);
    StepArray<float>& next_factor = rollout_.agents[order[turn + 1]].factor;
    for (int t = 0; t < agent.steps(); ++t) {
      for (int env = 0; env < agent.envs(); ++env) {
        const bool alive = agent.active_masks(t, env) != 0;
        const float ratio =
            alive ? actor.rules().ratio(after.row(t, env).data(), before.row(t, env)) : 1;
        next_factor(t, env) = agent.factor(t, env) * ratio;
      }
    }
  }
}

void Team::serialize_training(const Archive& archive) {
  for (const ActorGroup& group : groups_) {
    group.actor->serialize_training(archive.scope(text("actor{}", group.agents.front())));
  }
  for (Baseline& baseline : baselines_) {
    baseline.serialize_training(archive.scope(text("critic{}", baseline.first_agent())));
  }
}

}  // namespace harl
