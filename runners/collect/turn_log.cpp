#include "runners/collect/turn_log.hpp"

#include "harl/core/util/text.hpp"

namespace harl {
namespace {

/// Copies what an agent knew before a move.
void copy_start(const ActorBuffer& from, int from_t, ActorBuffer& to, int t, int env) {
  to.obs.copy_row(t, env, from.obs, from_t, env);
  to.available_actions.copy_row(t, env, from.available_actions, from_t, env);
  for (const auto memory :
       {&ActorBuffer::rnn_states, &ActorBuffer::previous_actions, &ActorBuffer::noise}) {
    (to.*memory).copy_row(t, env, from.*memory, from_t, env);
  }
}

}  // namespace

Rollout TurnLog::make_rollout(const Roster& roster, int moves, int envs) {
  TaskSpec task = roster.task();
  task.state = task.state_space();
  task.state_per_agent = true;
  std::vector<ActorWidths> widths(task.agents.size());
  for (int agent = 0; agent < task.agent_count(); ++agent)
    widths[agent] = roster.actor(agent).widths();
  Rollout rollout(task, widths, moves + 1, envs);
  for (AgentTrajectories& agent : rollout.trajectories.agents) {
    agent.is_by_turn = true;
    agent.available_actions.fill(1);  // So that every row has a distribution.
  }
  return rollout;
}

TurnLog::TurnLog(const Roster& roster, Rollout& stage, Rollout& rollout)
    : roster_(roster), stage_(stage), rollout_(rollout) {
  for (const ActorBuffer& agent : stage.agents) {
    const int envs = agent.envs();
    cursors_.push_back(
        {agents_rewarding(agent.agent_id, roster.task(), roster.team_of(agent.agent_id)),
         {1, envs, 1},
         {1, envs, 1},
         {1, envs, 1},
         {1, envs, 1},
         {1, envs, agent.actions.width()}});
  }
}

void TurnLog::begin(Range envs) {
  for (ActorBuffer& agent : rollout_.agents) {
    AgentTrajectories& steps = rollout_.trajectories.agents[agent.agent_id];
    Cursors& own = cursors_[agent.agent_id];
    for (int t = 0; t <= agent.steps(); ++t) {
      for (int env = envs.begin; env < envs.end; ++env) {
        steps.own_steps(t, env) = steps.active_masks(t, env) = 0;
        steps.bad_masks(t, env) = 1;
        if (t > 0) steps.masks(t, env) = steps.rewards(t - 1, env) = 0;
      }
    }
    for (int env = envs.begin; env < envs.end; ++env) {
      own.finished(0, env) = own.cuts(0, env) = 0;
      // A resume may have lost the episode.
      if (stage_.agents[0].masks(0, env) == 0) own.is_open(0, env) = 0;
      agent.actions.copy_row(0, env, own.actions, 0, env);
    }
    // An update has come between, and the ratio is to start at 1 for these steps too.
    if (dynamic_cast<const OnPolicyBase*>(&roster_.actor(agent.agent_id)) == nullptr) continue;
    roster_.policy(agent.agent_id)->reassess(agent, 0, envs);
    for (int env = envs.begin; env < envs.end; ++env) {
      if (own.is_open(0, env))
        stage_.agents[agent.agent_id].rnn_states.copy_row(0, env, agent.rnn_states, 1, env);
    }
  }
}

void TurnLog::add_move(Range envs, const Seating& seating) {
  const std::vector<AgentTrajectories>& played = stage_.trajectories.agents;
  for (int agent = 0; agent < std::ssize(cursors_); ++agent) {
    Cursors& own = cursors_[agent];
    for (int env = envs.begin; env < envs.end; ++env) {
      if (played[agent].active_masks(0, env) != 0 && !seating.is_guest(agent, env))
        open_step(agent, env);
      if (!own.is_open(0, env)) continue;
      for (const int other : own.rewarding) own.rewards(0, env) += played[other].rewards(0, env);
      if (played[agent].masks(1, env) == 0) end_episode(agent, env);
    }
  }
}

void TurnLog::open_step(int agent, int env) {
  Cursors& own = cursors_[agent];
  const bool follows = own.is_open(0, env) != 0;
  if (follows) close_step(agent, env);
  const int t = own.finished(0, env);
  const ActorBuffer& from = stage_.agents[agent];
  ActorBuffer& to = rollout_.agents[agent];
  copy_start(from, 0, to, t, env);
  rollout_.trajectories.states[agent].copy_row(t, env, stage_.trajectories.states[view_of(agent)],
                                               0, env);
  to.masks(t, env) = follows ? 1 : 0;
  to.actions.copy_row(t, env, from.actions, 0, env);
  to.action_log_probs.copy_row(t, env, from.action_log_probs, 0, env);
  to.outputs.copy_row(t, env, from.outputs, 0, env);
  own.is_open(0, env) = 1;
  own.rewards(0, env) = 0;
}

void TurnLog::close_step(int agent, int env) {
  Cursors& own = cursors_[agent];
  AgentTrajectories& steps = rollout_.trajectories.agents[agent];
  const int t = own.finished(0, env)++;
  steps.own_steps(t, env) = steps.active_masks(t, env) = 1;
  steps.rewards(t, env) = own.rewards(0, env);
  own.is_open(0, env) = 0;
}

void TurnLog::end_episode(int agent, int env) {
  close_step(agent, env);
  const Trajectories& played = stage_.trajectories;
  if (played.agents[agent].bad_masks(1, env) != 0) return;
  Trajectories& steps = rollout_.trajectories;
  steps.agents[agent].bad_masks(cursors_[agent].finished(0, env), env) = 0;
  const int cut = cursors_[agent].cuts(0, env)++;
  steps.agents[agent].final_obs.copy_row(cut, env, played.agents[agent].final_obs, 0, env);
  steps.final_states[agent].copy_row(cut, env, played.final_states[view_of(agent)], 0, env);
}

void TurnLog::end(Range envs) {
  for (ActorBuffer& agent : rollout_.agents) {
    Cursors& own = cursors_[agent.agent_id];
    Observations& states = rollout_.trajectories.states[agent.agent_id];
    const int last = agent.steps();
    for (int env = envs.begin; env < envs.end; ++env) {
      // The last row is the one that is carried over. Without an unfinished step it gets the first,
      // so that a checkpoint holds nothing stale.
      const int t = own.is_open(0, env) ? own.finished(0, env) : 0;
      copy_start(agent, t, agent, last, env);
      states.copy_row(last, env, states, t, env);
      agent.masks(last, env) = own.is_open(0, env) ? agent.masks(t, env) : 0;
      own.actions.copy_row(0, env, agent.actions, t, env);
    }
  }
}

void TurnLog::serialize(const Archive& archive) {
  for (size_t agent = 0; agent < cursors_.size(); ++agent) {
    const Archive scope = archive.scope(text("agent{}.unfinished", agent));
    scope.field("is_open", cursors_[agent].is_open.all());
    scope.field("rewards", cursors_[agent].rewards.all());
    scope.field("actions", cursors_[agent].actions.all());
  }
}

}  // namespace harl
