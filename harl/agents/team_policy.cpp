#include "harl/agents/team_policy.hpp"

#include <algorithm>

#include "harl/models/stochastic_policy.hpp"

namespace harl {
namespace {

class SeparateActors : public TeamPolicy {
 public:
  using TeamPolicy::TeamPolicy;

  std::vector<std::vector<int>> moves() const override {
    std::vector<std::vector<int>> each;
    for (const int agent : team()) each.push_back({agent});
    return each;
  }

  void act(Rollout& rollout, std::span<const int> agents, int t, Range envs,
           std::span<RandomStream> random, bool deterministic) const override {
    actor(agents[0]).act(rollout.agents[agents[0]], t, envs, random, deterministic);
  }

  bool is_plain(std::span<const int> agents) const override {
    return actor(agents[0]).has_standard_act();
  }
};

class ActorsInTurn : public SeparateActors {
 public:
  ActorsInTurn(const TeamPolicySetup& setup, const StochasticPolicy& policy,
               std::vector<int> members)
      : SeparateActors(setup), policy_(policy), members_(std::move(members)) {}

  std::vector<std::vector<int>> moves() const override {
    std::vector<std::vector<int>> all = SeparateActors::moves();
    std::erase_if(all, [&](const std::vector<int>& move) { return is_member(move[0]); });
    all.push_back(members_);
    return all;
  }

  void act(Rollout& rollout, std::span<const int> agents, int t, Range envs,
           std::span<RandomStream> random, bool deterministic) const override {
    if (!is_member(agents[0]))
      return SeparateActors::act(rollout, agents, t, envs, random, deterministic);
    std::vector<ActorBuffer*> buffers;
    buffers.reserve(agents.size());
    for (const int agent : agents) buffers.push_back(&rollout.agents[agent]);
    policy_.act_in_turn(buffers, t, envs, deterministic ? std::span<RandomStream>() : random);
  }

  bool is_plain(std::span<const int> agents) const override {
    return !is_member(agents[0]) && SeparateActors::is_plain(agents);
  }

 private:
  bool is_member(int agent) const { return std::ranges::binary_search(members_, agent); }

  const StochasticPolicy& policy_;
  std::vector<int> members_;
};

}  // namespace

std::unique_ptr<TeamPolicy> actors_in_turn(const TeamPolicySetup& setup,
                                           const StochasticPolicy& policy,
                                           std::vector<int> members) {
  return std::make_unique<ActorsInTurn>(setup, policy, std::move(members));
}

std::unique_ptr<TeamPolicy> separate_actors(const TeamPolicySetup& setup) {
  return std::make_unique<SeparateActors>(setup);
}

}  // namespace harl
