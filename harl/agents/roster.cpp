#include "harl/agents/roster.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "harl/agents/scripts.hpp"
#include "harl/algorithms/algorithm.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/finite.hpp"
#include "harl/core/util/users_code.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.algo", Applies::kToEveryTeam);
const Option<bool> kShareParam(options, "share_param", false,
                               "Give all the agents of a team one actor.");
const Option<Json> kShareGroups(
    options, "share_groups", {"{}"},
    R"(Named groups of agents that share an actor, as {"scouts": ["agent_0", "agent_1"]}; the )"
    "team's other agents get one each. In a team that has a group, share_param is not read.");
const Option<Json> kScripted(
    options, "scripted", {"{}"},
    R"(Agents or teams that do not learn, as {"agent_1": "random", "prey": [0, 2]}: a script's )"
    "name, or a list of actions to repeat. An unavailable action becomes the first available.");

Json read_object(const Config& config, const Option<Json>& option) {
  Json value = config[option];
  if (value.is_null()) return Json::object();
  if (value.is_object()) return value;
  throw ConfigError(text("{} is {}; it must be an object. {}", option.path(),
                         in_quotes(json_text(value)), option.help()));
}

bool contains(const std::vector<int>& agents, int agent) {
  return std::ranges::find(agents, agent) != agents.end();
}

const TeamSetup& owner_of(int agent, std::span<const TeamSetup> teams) {
  return *std::ranges::find_if(teams,
                               [&](const TeamSetup& team) { return contains(team.agents, agent); });
}

/// An entry may name another team's agent only if that team has it too, as when the run sets it.
void require_own_or_common(const Option<Json>& option, const std::string& entry, int agent,
                           const TeamSetup& team, std::span<const TeamSetup> teams,
                           const TaskSpec& task) {
  const TeamSetup& owner = owner_of(agent, teams);
  if (read_object(owner.config, option).value(entry, Json()) == team.config[option][entry]) return;
  throw ConfigError(text("{} of the team {} names {}, who is in the team {}", option.name(),
                         in_quotes(team.name), task.agents[agent].name, in_quotes(owner.name)));
}

std::string describe(const AgentSpec& agent) {
  return text("{} observes {} and acts in {}{}", agent.name, agent.observation.describe(),
              agent.action.describe(), agent.has_action_mask ? " with a mask" : "");
}

/// Acts as a saved policy does, and never learns.
class FrozenActor : public Actor {
 public:
  explicit FrozenActor(const ActorSetup& setup)
      : policy_(setup.config, setup.agent, setup.agent_count, setup.compute, setup.random) {}

  const StochasticPolicy& policy() const { return policy_; }
  ActorWidths widths() const override { return policy_.widths(); }
  void act(ActorBuffer& agent, int t, Range envs, std::span<RandomStream> random,
           bool deterministic) const override {
    policy_.act(agent, t, envs, deterministic ? std::span<RandomStream>() : random);
  }

 private:
  StochasticPolicy policy_;
};

bool same_options(const AgentSetup& a, const AgentSetup& b) {
  return a.algorithm == b.algorithm &&
         a.config.to_json()["algo_args"] == b.config.to_json()["algo_args"];
}

/// A shared actor has one head, and so one way of scaling its actions.
void require_same_scales(const std::vector<int>& agents, const TeamSetup& team,
                         const TaskSpec& task) {
  const Config config = team.setup_of(agents.front()).config;
  const AgentSpec& first = task.agents[agents.front()];
  for (const int index : agents) {
    const AgentSpec& agent = task.agents[index];
    if (action_scales(agent.action, config) == action_scales(first.action, config)) continue;
    throw ConfigError(
        text("{} and {} would share weights, but the bounds of their actions need different "
             "scales; set share_param to false, list like agents in share_groups, or set "
             "action_scaling to false",
             first.name, agent.name));
  }
}

/// A transformer's choices depend on all its agents, so a frozen one must have them as it trained.
void require_whole_transformer(const TeamSetup& team, const std::vector<int>& in_turn,
                               std::span<const StochasticPolicy* const> policies,
                               const TaskSpec& task) {
  if (team.algorithm->policy) {
    throw ConfigError(text("{} has a policy of its own, which cannot have the network mat",
                           team.algorithm->name));
  }
  const auto frozen = std::ranges::find_if(
      in_turn, [&](int agent) { return team.setup_of(agent).frozen.has_value(); });
  if (frozen == in_turn.end()) return;
  const FrozenSource source = team.setup_of(*frozen).frozen.value();
  for (const int agent : team.agents) {
    const std::optional<FrozenSource> own = team.setup_of(agent).frozen;
    if (!policies[agent] ||
        (own && own->run == source.run && own->best == source.best && own->step == source.step))
      continue;
    throw ConfigError(
        text("{} is frozen at a run of mat, whose agents choose together, but its teammate {} is "
             "not; freeze the whole team, or train with mat_dec",
             task.agents[*frozen].name, task.agents[agent].name));
  }
}

/// A shared network for entities finds them in the first agent's columns.
void require_same_entities(const std::vector<int>& agents, const StochasticPolicy& policy,
                           const TaskSpec& task) {
  const Architecture& layers = policy.network().architecture();
  if (!layers.graph || layers.is_of_team()) return;
  for (const int agent : agents) {
    const Entities* own = task.agents[agent].observation.entities();
    if (own != nullptr && *own == *layers.input.observation.entities()) continue;
    throw ConfigError(
        text("{} and {} would share weights, but their observations have different entities; set "
             "share_param to false, or list like agents in share_groups",
             task.agents[agents[0]].name, task.agents[agent].name));
  }
}

/// The agents, in groups that have the same algorithm and options.
std::vector<std::vector<int>> by_options(const TeamSetup& team, const std::vector<int>& agents) {
  if (team.exceptions.empty()) return {agents};
  std::vector<std::vector<int>> groups;
  for (const int agent : agents) {
    const auto like = std::ranges::find_if(groups, [&](const std::vector<int>& group) {
      return same_options(team.setup_of(group.front()), team.setup_of(agent));
    });
    (like == groups.end() ? groups.emplace_back() : *like).push_back(agent);
  }
  return groups;
}

void require_alike(const std::vector<int>& agents, const std::string& key, const TeamSetup& team,
                   const TaskSpec& task) {
  const AgentSpec& first = task.agents[agents.front()];
  for (const int index : agents) {
    const AgentSpec& agent = task.agents[index];
    if (agent.observation.same_shape(first.observation) && agent.action.same_shape(first.action) &&
        agent.has_action_mask == first.has_action_mask) {
      continue;
    }
    if (team.algorithm->critic == CriticKind::kInActor) {
      throw ConfigError(text("algo {} needs like agents: {}, but {}; set pad_agents to true",
                             team.algorithm->name, describe(first), describe(agent)));
    }
    throw ConfigError(
        text("{} would share weights between unlike agents: {}, but {}; set "
             "share_param to false, or list like agents in share_groups",
             key, describe(first), describe(agent)));
  }
}

std::vector<int> learners_of(const TeamSetup& team, std::span<const TeamSetup> teams,
                             const TaskSpec& task) {
  std::vector<int> learners = team.agents;
  for (const AgentSetup& setup : team.exceptions) {
    if (setup.frozen) std::erase(learners, setup.agent);
  }
  const Json scripts = read_object(team.config, kScripted);
  for (const auto& [name, script] : scripts.items()) {
    for (const int agent : select_agents(name, task, teams, kScripted.name()))
      std::erase(learners, agent);
  }
  return learners;
}

}  // namespace

std::vector<std::vector<int>> sharing_groups(const TeamSetup& team,
                                             std::span<const TeamSetup> teams,
                                             const TaskSpec& task) {
  std::vector<int> alone = learners_of(team, teams, task);
  std::vector<std::vector<int>> groups;
  const Json named = read_object(team.config, kShareGroups);
  for (const auto& [name, members] : named.items()) {
    const std::string key = text("{}.{}", kShareGroups.name(), name);
    const std::vector<int> agents = select_agents(members, task, teams, key);
    require_own_or_common(kShareGroups, name, agents.front(), team, teams, task);
    if (std::ranges::find_first_of(agents, team.agents) == agents.end()) continue;
    for (const int agent : agents) {
      if (std::erase(alone, agent) == 1) continue;
      throw ConfigError(text("{}: {} is scripted, frozen, in another group, or not in the team {}",
                             key, task.agents[agent].name, in_quotes(team.name)));
    }
    if (by_options(team, agents).size() > 1) {
      throw ConfigError(
          text("{} would share weights between agents with different agent_options", key));
    }
    require_alike(agents, key, team, task);
    groups.push_back(agents);
  }
  if (!team.sides.empty() && (team.sides[0].size() == 1 || !team.config[kShareParam])) {
    groups.resize(team.sides[0].size());  // The agents that have the same place in their sides.
    for (const std::vector<int>& side : team.sides) {
      for (size_t place = 0; place < side.size(); ++place) groups[place].push_back(side[place]);
    }
    for (std::vector<int>& agents : groups) std::ranges::sort(agents);
    return groups;
  }
  if (groups.empty() && alone.size() > 1 && team.config[kShareParam]) {
    groups = by_options(team, alone);
    for (const std::vector<int>& agents : groups)
      require_alike(agents, kShareParam.name(), team, task);
    return groups;
  }
  for (const int agent : alone) groups.push_back({agent});
  std::ranges::sort(groups, {}, [](const std::vector<int>& group) { return group.front(); });
  return groups;
}

Roster::Roster(TaskSpec task, std::vector<TeamSetup> teams, Compute& compute, uint64_t seed)
    : task_(std::move(task)),
      teams_(std::move(teams)),
      actors_(task_.agents.size()),
      policies_(task_.agents.size()),
      compute_(&compute) {
  for (const TeamSetup& team : teams_) {
    add_scripts(team);
    add_frozen(team, compute);
    groups_.emplace_back();
    for (const std::vector<int>& agents : sharing_groups(team, teams_, task_)) {
      require_same_scales(agents, team, task_);
      const AgentSetup setup = team.setup_of(agents[0]);
      if (!setup.algorithm->actor.make) {
        throw ConfigError(
            text("the algorithm {} has no actor; register it with one, such as "
                 ".actor = clipped_actor()",
                 setup.algorithm->name));
      }
      const std::shared_ptr<OnPolicyBase> actor =
          call_users_code("algorithm", setup.algorithm->name, [&] {
            return setup.algorithm->actor.make(
                {setup.config, task_.agents[agents[0]], task_.agent_count(), compute,
                 RandomStream(seed, Purpose::kWeights, 0, agents[0])});
          });
      actor->modules().check();
      require_same_entities(agents, actor->policy(), task_);
      for (const int agent : agents) {
        actors_[agent] = actor;
        policies_[agent] = &actor->policy();
      }
      groups_.back().push_back({actor, agents});
    }
  }
  for (const TeamSetup& team : teams_) add_moves(team);
  std::ranges::sort(moves_, {}, [](const TeamMove& move) { return move.agents.front(); });
}

std::vector<int> Roster::agents_in_turn(const TeamSetup& team) const {
  std::vector<int> agents = team.agents;
  std::erase_if(agents, [&](int agent) {
    return task_.takes_turns || !policies_[agent] || !policies_[agent]->acts_in_turn();
  });
  return agents;
}

void Roster::add_moves(const TeamSetup& team) {
  const Algorithm& algorithm = *team.algorithm;
  const TeamPolicySetup setup{team.config, task_, team.agents, actors_};
  const std::vector<int> in_turn = agents_in_turn(team);
  if (!in_turn.empty()) require_whole_transformer(team, in_turn, policies_, task_);
  const std::shared_ptr<const TeamPolicy> policy =
      call_users_code("algorithm", algorithm.name, [&] {
        if (algorithm.policy) return algorithm.policy(setup);
        return in_turn.empty() ? separate_actors(setup)
                               : actors_in_turn(setup, *policies_[in_turn[0]], in_turn);
      });
  std::vector<int> moved;
  for (const std::vector<int>& agents : policy->moves()) {
    if (!agents.empty())
      moves_.push_back({policy, agents, algorithm.policy ? &algorithm : nullptr});
    moved.insert(moved.end(), agents.begin(), agents.end());
  }
  if (std::ranges::is_permutation(moved, team.agents)) return;
  throw ConfigError(text("the policy of {} moves the agents {}; it must move each of {} once",
                         algorithm.name, list_text(moved), list_text(team.agents)));
}

void Roster::act(Rollout& rollout, int t, Range envs, std::span<RandomStream> random,
                 bool deterministic) const {
  for (const TeamMove& move : moves_) make_move(move, rollout, t, envs, random, deterministic);
}

void Roster::make_move(const TeamMove& move, Rollout& rollout, int t, Range envs,
                       std::span<RandomStream> random, bool deterministic) const {
  const auto act = [&] { move.policy->act(rollout, move.agents, t, envs, random, deterministic); };
  if (move.author == nullptr) return act();

  const auto for_each_step = [&](FunctionRef<void(ActorBuffer&, int, bool)> visit) {
    for (const int agent : move.agents) {
      const bool learns = dynamic_cast<const OnPolicyBase*>(actors_[agent].get()) != nullptr;
      for (int env = envs.begin; env < envs.end; ++env) visit(rollout.agents[agent], env, learns);
    }
  };
  for_each_step([&](ActorBuffer& agent, int env, bool learns) {
    if (learns) std::ranges::fill(agent.action_log_probs.row(t, env), NAN);
  });
  call_users_code("policy of", move.author->name, act);
  for_each_step([&](ActorBuffer& agent, int env, bool learns) {
    require_indices(task_.agents[agent.agent_id].action, agent.actions.row(t, env), "policy",
                    agent.name);
    if (!learns || !first_non_finite(agent.action_log_probs.row(t, env))) return;
    throw RunError(
        text("the policy of {} gave {}, who learns, no finite action_log_probs; let its "
             "actor act, or make it scripted or frozen",
             move.author->name, agent.name));
  });
}

const TeamSetup& Roster::team_of(int agent) const { return owner_of(agent, teams_); }

void Roster::add_frozen(const TeamSetup& team, Compute& compute) {
  for (const AgentSetup& setup : team.exceptions) {
    if (!setup.frozen) continue;
    const AgentSpec& agent = task_.agents[setup.agent];
    if (actors_[setup.agent]) throw ConfigError(text("{} is both scripted and frozen", agent.name));
    const std::shared_ptr actor = make_actor<FrozenActor, FrozenActor>(
        ActorSetup{setup.config, agent, task_.agent_count(), compute, RandomStream()});
    actors_[setup.agent] = actor;
    policies_[setup.agent] = &actor->policy();
  }
}

void Roster::add_scripts(const TeamSetup& team) {
  const Json scripts = read_object(team.config, kScripted);
  for (const auto& [name, script] : scripts.items()) {
    for (const int agent : select_agents(name, task_, teams_, kScripted.name())) {
      require_own_or_common(kScripted, name, agent, team, teams_, task_);
      if (!contains(team.agents, agent)) continue;
      if (actors_[agent]) {
        throw ConfigError(text("scripted gives {} two scripts", task_.agents[agent].name));
      }
      actors_[agent] = make_scripted_actor(script, task_.agents[agent]);
    }
  }
}

int Roster::lead_team() const {
  const auto learns = std::ranges::find_if_not(groups_, &std::vector<ActorGroup>::empty);
  return learns == groups_.end() ? 0 : static_cast<int>(learns - groups_.begin());
}

bool Roster::acts_row_by_row() const {
  return std::ranges::all_of(policies_, [](const StochasticPolicy* policy) {
    return policy == nullptr || policy->network().backend() == Backend::kFused;
  });
}

Rollout Roster::make_rollout(int steps, int envs) const {
  std::vector<ActorWidths> widths;
  widths.reserve(actors_.size());
  for (const auto& actor : actors_) widths.push_back(actor->widths());
  return {task_, widths, steps, envs};
}

void Roster::serialize_weights(const Archive& archive) {
  for (int agent = 0; agent < task_.agent_count(); ++agent) {
    if (policies_[agent] == nullptr) continue;
    policies_[agent]->network().serialize(archive.scope(text("actor_agent{}", agent)));
  }
}

}  // namespace harl
