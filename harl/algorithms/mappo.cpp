// Multi-agent PPO (Yu et al., 2022): every actor takes PPO's update on the centralised critic's
// advantage, with no regard to how the others change.
#include "harl/algorithms/algorithm.hpp"
#include "harl/algorithms/team_update.hpp"

namespace harl {
namespace {

class MappoUpdate : public TeamUpdate {
 public:
  Metrics run(TeamActors& team, RandomStream& random) override {
    if (team.has_value_per_agent()) {
      team.standardize_advantages(team.agents());
    } else {
      for (const ActorGroup& group : team.groups()) team.standardize_advantages(group.agents);
    }
    for (const ActorGroup& group : team.groups()) team.train(group.agents, random);
    return {};
  }
};

const Registration<Algorithm> registration({
    .name = "mappo",
    .help = "Multi-agent PPO with a centralised critic; agents share weights by default.",
    .actor = clipped_actor(),
    .order = UpdateOrder::kSimultaneous,
    .defaults = R"({"share_param": true, "fixed_order": true})",
});

}  // namespace

std::unique_ptr<TeamUpdate> mappo_update(const TeamUpdateSetup& /*setup*/) {
  return std::make_unique<MappoUpdate>();
}

}  // namespace harl
