#include "harl/algorithms/team.hpp"

#include <algorithm>
#include <set>

#include "harl/algorithms/on_gpu.hpp"
#include "harl/buffers/rollout_transfers.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/users_code.hpp"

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

void pass_on_factor(const StepRules& rules, const ActorBuffer& agent,
                    const StepArray<float>& before, const StepArray<float>& after,
                    StepArray<float>& next) {
  if (gpu::has_mirror(next)) return gpu::pass_on_factor(rules, agent, before, after, next);
  for (int t = 0; t < agent.steps(); ++t) {
    for (int env = 0; env < agent.envs(); ++env) {
      const bool alive = agent.active_masks(t, env) != 0;
      const float ratio = alive ? rules.ratio(after.row(t, env).data(), before.row(t, env)) : 1;
      next(t, env) = agent.factor(t, env) * ratio;
    }
  }
}

/// An agent's log-probabilities under its actor's present weights, where its rollout is kept.
struct Replay {
  Replay(const OnPolicyBase& actor, ActorBuffer& agent)
      : log_probs(agent.steps(), agent.envs(), agent.action_log_probs.width()) {
    if (gpu::has_mirror(agent.actions)) mirrors.add(log_probs);
    actor.replay_log_probs(agent, log_probs);
  }

  StepArray<float> log_probs;
  gpu::Mirrors mirrors;
};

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
    estimators_.emplace_back(config, rollout_, std::move(series), std::move(critic), ranks_);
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
  const auto together = [&](const std::vector<int>& agents) {
    (rollout_.on_gpu() ? gpu::standardize : standardize_advantages)(buffers_of(agents), ranks_);
  };
  if (values_per_agent_) {
    together(learners_);
  } else if (sequential_) {
    for (const int agent : learners_) together({agent});
  } else {
    for (const ActorGroup& group : groups_) together(group.agents);
  }
}

void Team::train_actors(Progress progress, RandomStream& random) {
  standardize();
  for (const int agent : learners_) {
    StepArray<float>& factor = rollout_.agents[agent].factor;
    rollout_.on_gpu() ? gpu::fill(factor, 1) : factor.fill(1);
  }
  for (const ActorGroup& group : groups_) {
    group.actor->lr_decay(progress);
    group.actor->prep_training();
  }

  metrics_.resize(rollout_.agents.size());
  if (sequential_) {
    train_sequentially(random);
  } else {
    for (const ActorGroup& group : groups_) take_turn(*group.actor, group.agents, random);
  }

  for (const int index : learners_) {
    const ActorBuffer& agent = rollout_.agents[index];
    actor_of(index).policy().network().encoder().observe(agent.obs, &agent.active_masks, ranks_);
  }
  for (const ActorGroup& group : groups_) group.actor->prep_rollout();
}

Metrics Team::actor_metrics() const {
  Metrics metrics;
  for (const int agent : learners_) {
    append_metrics(metrics, text("actor/{}/", rollout_.agents[agent].name),
                   metrics_[agent]->mean());
  }
  return metrics;
}

void Team::take_turn(OnPolicyBase& actor, const std::vector<int>& agents, RandomStream& random) {
  const auto metrics = std::make_shared<MeanOfMetrics>();
  for (const int agent : agents) metrics_[agent] = metrics;
  const std::vector<ActorBuffer*> buffers = buffers_of(agents);
  const auto train = [&] {
    return call_users_code("update of", buffers.front()->name,
                           [&] { return actor.train(buffers, random); });
  };
  if (!rollout_.on_gpu()) return metrics->add(train());
  if (actor.stays_on_gpu()) {
    actor.put_off_metrics(metrics.get());
    metrics->add(train());
    return actor.put_off_metrics(nullptr);
  }
  const gpu::Transfer transfer = transfer_of(buffers);
  transfer.download();
  const gpu::HostSide host_side;
  metrics->add(train());
  transfer.upload();
}

void Team::train_sequentially(RandomStream& random) {
  std::vector<int> order = learners_;
  if (!fixed_order_) random.shuffle(std::span(order));
  std::set<const OnPolicyBase*> changed;

  for (size_t turn = 0; turn < order.size(); ++turn) {
    ActorBuffer& agent = rollout_.agents[order[turn]];
    OnPolicyBase& actor = actor_of(order[turn]);
    const bool last = turn + 1 == order.size();
    // Until its weights change, an actor's log-probabilities are the stored ones.
    std::optional<Replay> before;
    if (!changed.insert(&actor).second && !last) before.emplace(actor, agent);

    take_turn(actor, {order[turn]}, random);
    if (last) break;

    pass_on_factor(actor.rules(), agent, before ? before->log_probs : agent.action_log_probs,
                   Replay(actor, agent).log_probs, rollout_.agents[order[turn + 1]].factor);
  }
}

void Team::serialize_training(const Archive& archive) {
  for (const ActorGroup& group : groups_) {
    group.actor->serialize_training(archive.scope(text("actor{}", group.agents.front())));
  }
  for (AdvantageEstimator& estimator : estimators_) {
    estimator.serialize_training(archive.scope(text("critic{}", estimator.first_agent())));
  }
}

}  // namespace harl
