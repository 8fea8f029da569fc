// Independent PPO (de Witt et al., 2020): each actor has a critic of its own, which sees no more
// than the actor does.
#include "harl/algorithms/algorithm.hpp"
#include "harl/algorithms/team_update.hpp"

namespace harl {
namespace {

class IppoUpdate : public TeamUpdate {
 public:
  Metrics run(TeamActors& team, RandomStream& random) override {
    for (const ActorGroup& group : team.groups()) {
      team.standardize_advantages(group.agents);
      team.train(group.agents, random);
    }
    return {};
  }
};

const Registration<Algorithm> registration({
    .name = "ippo",
    .help = "Independent PPO: a critic on each agent's own observation.",
    .actor = clipped_actor(),
    .order = UpdateOrder::kSimultaneous,
    .critic = CriticKind::kLocal,
});

}  // namespace

std::unique_ptr<TeamUpdate> ippo_update(const TeamUpdateSetup& /*setup*/) {
  return std::make_unique<IppoUpdate>();
}

}  // namespace harl
