// Heterogeneous-agent PPO (Kuba et al., 2022; Zhong et al., 2024). Agents take turns, in a new
// random order each time. Agent m learns from the joint advantage A times the factor
//
//   M_m = product over the agents j before it of  pi_j'(a_j | o_j) / pi_j(a_j | o_j),
//
// so that it improves on the team as the earlier turns have left it. HATRPO and HAA2C are the same
// update with other actors.
#include <ATen/TensorOperators.h>

#include "harl/algorithms/algorithm.hpp"
#include "harl/algorithms/team_update.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.algo", Applies::kToEveryTeam);
const Option<bool> kFixedOrder(options, "fixed_order", false,
                               "Update agents in their own order instead of a new random one.");

class HappoUpdate : public TeamUpdate {
 public:
  explicit HappoUpdate(const TeamUpdateSetup& setup)
      : shuffles_(setup.agents.size() > 1 && !setup.config[kFixedOrder]) {}

  Metrics run(TeamActors& team, RandomStream& random) override {
    std::vector<int> order = team.agents();
    if (team.has_value_per_agent()) {
      team.standardize_advantages(order);
    } else {
      for (const int agent : order) team.standardize_advantages({agent});
    }
    if (shuffles_) random.shuffle(std::span(order));

    for (size_t turn = 0; turn + 1 < order.size(); ++turn) {
      const int agent = order[turn];
      const at::Tensor before = team.log_probs(agent);
      team.train({agent}, random);
      team.pass_on_factor(agent, before, order[turn + 1]);
    }
    team.train({order.back()}, random);
    return {};
  }

 private:
  bool shuffles_;
};

const Registration<Algorithm> registration({
    .name = "happo",
    .help = "Heterogeneous-agent PPO: clipped updates, one agent after another.",
    .actor = clipped_actor(),
    .order = UpdateOrder::kSequential,
});

}  // namespace

std::unique_ptr<TeamUpdate> happo_update(const TeamUpdateSetup& setup) {
  return std::make_unique<HappoUpdate>(setup);
}

}  // namespace harl
