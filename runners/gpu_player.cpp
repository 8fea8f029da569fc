#include "runners/gpu_player.hpp"

#include <algorithm>

#include "harl/buffers/rollout_transfers.hpp"

namespace harl {
namespace {

std::vector<int> agents_where(const Roster& roster, bool on_gpu) {
  std::vector<int> agents;
  for (int agent = 0; agent < roster.task().agent_count(); ++agent) {
    if (roster.actor(agent).stays_on_gpu() == on_gpu) agents.push_back(agent);
  }
  return agents;
}

}  // namespace

GpuPlayer::GpuPlayer(const Roster& roster, Rollout& rollout)
    : roster_(roster),
      rollout_(rollout),
      gpu_agents_(agents_where(roster, true)),
      host_agents_(agents_where(roster, false)),
      actors_(roster, rollout, gpu_agents_),
      streams_(rollout.trajectories.envs) {
  move_to_gpu(rollout);
}

void GpuPlayer::prepare(std::span<const RandomStream> streams) {
  actors_.prepare();
  std::ranges::copy(streams, streams_.host().begin());
  gpu::Transfer().add(streams_).upload();
  // If both sides draw, they may not draw the same numbers.
  host_streams_.assign(streams.begin(), streams.end());
  if (gpu_agents_.empty()) return;
  for (RandomStream& stream : host_streams_) stream = RandomStream(stream.bits());
}

void GpuPlayer::act_on_gpu(int t, bool deterministic) {
  actors_.act(t, deterministic ? nullptr : streams_.device());
}

void GpuPlayer::act_for_host(int t, bool deterministic) {
  act_on_gpu(t, deterministic);
  for (const int agent : host_agents_) {
    const gpu::HostSide host_side;
    roster_.actor(agent).act(rollout_.agents[agent], t, {0, rollout_.trajectories.envs},
                             host_streams_, deterministic);
  }
  gpu::Transfer transfer;
  for (const int agent : gpu_agents_) transfer.add(rollout_.agents[agent].actions, {t, t + 1});
  transfer.download();
}

void GpuPlayer::send_start() const {
  gpu::Transfer transfer;
  for (const gpu::AnyArray& array : observed_arrays(rollout_.trajectories)) {
    transfer.add(array, {0, 1});
  }
  transfer.upload();
}

void GpuPlayer::send_step(int t, bool with_finals) {
  const Trajectories& steps = rollout_.trajectories;
  const Range now{t, t + 1};
  const Range next{t + 1, t + 2};
  gpu::Transfer transfer;
  for (const gpu::AnyArray& array : observed_arrays(steps)) transfer.add(array, next);
  for (const AgentTrajectories& agent : steps.agents) transfer.add(agent.rewards, now);
  for (const int index : host_agents_) {
    const ActorBuffer& agent = rollout_.agents[index];
    transfer.add(agent.actions, now).add(agent.action_log_probs, now);
    transfer.add(agent.rnn_states, next).add(agent.previous_actions, next);
  }
  if (with_finals) add_finals(transfer, steps);
  transfer.upload();
}

gpu::Transfer GpuPlayer::first_step() const {
  gpu::Transfer transfer;
  for (const gpu::AnyArray& array : lasting_arrays(rollout_)) transfer.add(array, {0, 1});
  return transfer;
}

}  // namespace harl
