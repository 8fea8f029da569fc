#pragma once

#include <memory>
#include <span>

#include "harl/buffers/rollout.hpp"
#include "harl/core/spaces/task_spec.hpp"
#include "harl/models/heads/action_head.hpp"
#include "harl/models/network.hpp"

namespace harl {

/// A network and the action head that reads its outputs.
class StochasticPolicy {
 public:
  /// Gets a step and its distribution, in the head's layout, from several threads at once.
  using Visit = FunctionRef<void(const Step&, const float*)>;
  /// Gets a tile's steps and the network's outputs for them.
  using VisitOutputs = FunctionRef<void(std::span<const Step>, const at::Tensor&)>;

  /// `agent_count` is that of the whole task, which is the width of an agent id.
  StochasticPolicy(const Config& config, const AgentSpec& agent, int agent_count, Compute& compute,
                   RandomStream random);

  Network& network() const { return *network_; }
  const ActionHead& head() const { return *head_; }
  ActorWidths widths() const;

  /// Acts at step t in some environments, on the calling thread. It writes the actions, their
  /// log-probabilities and the next recurrent states. `random` has a stream for every environment;
  /// if it is empty, the most likely actions are taken.
  void act(ActorBuffer& agent, int t, Range envs, std::span<RandomStream> random) const;

  /// The same for all the agents of a team's network, one after another.
  void act_in_turn(std::span<ActorBuffer* const> team, int t, Range envs,
                   std::span<RandomStream> random) const;
  /// Whether its agents can act only in that way, since each one's choice depends on the others'.
  bool acts_in_turn() const;
  /// Whether kernels can do what `act` does. Otherwise it needs the host's arrays.
  bool acts_on_any_device() const;
  /// For actions that earlier weights chose at step t: writes all that `act` would have written
  /// beside them under the present ones.
  void reassess(ActorBuffer& agent, int t, Range envs) const;

  /// Replays a batch of the host's arrays under the present weights.
  void for_each_distribution(const ActorBatch& sample, Visit visit) const;
  /// The same wherever the batch lives. One of the forms is called.
  void read_out(const ActorBatch& sample, Visit visit, VisitOutputs visit_outputs,
                std::optional<FunctionRef<void(GpuPass&)>> kernel = {}) const;

  /// The distribution of each step of a tile, under its available actions.
  Matrix distribute(std::span<ActorBuffer* const> agents, std::span<const Step> steps,
                    ConstMatrix outputs, Scratch& scratch) const;

 private:
  /// Leaves step t's noise as it is, or draws it anew; without `random` it is zero.
  void renew_noise(ActorBuffer& agent, int t, Range envs, std::span<RandomStream> random) const;
  /// What `act` does once it has the outputs.
  void choose(ActorBuffer& agent, int t, Range envs, ConstMatrix outputs,
              std::span<RandomStream> random) const;
  /// The same with the actions that `pick(env, distribution, action)` leaves there.
  template <class Pick>
  void note_actions(ActorBuffer& agent, int t, Range envs, ConstMatrix outputs,
                    const Pick& pick) const;
  void visit_tile(std::span<ActorBuffer* const> agents, std::span<const Step> steps,
                  ConstMatrix outputs, Visit visit) const;

  std::unique_ptr<ActionHead> head_;
  std::unique_ptr<Network> network_;
  /// The steps that noise lasts; negative for a whole episode.
  int noise_steps_ = -1;
};

}  // namespace harl
