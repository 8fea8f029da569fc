#include "harl/agents/team_policy.hpp"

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

}  // namespace

std::unique_ptr<TeamPolicy> separate_actors(const TeamPolicySetup& setup) {
  return std::make_unique<SeparateActors>(setup);
}

}  // namespace harl
