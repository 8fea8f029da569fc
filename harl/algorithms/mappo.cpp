// Multi-agent PPO (Yu et al., 2022): every actor takes PPO's update on the centralised critic's
// advantage, with no regard to how the others change.
#include "harl/algorithms/algorithm.hpp"

namespace harl {
namespace {

const Registration<Algorithm> registration({
    .name = "mappo",
    .help = "Multi-agent PPO with a centralised critic; agents share weights by default.",
    .actor = clipped_actor(),
    .order = UpdateOrder::kSimultaneous,
    .defaults = R"({"share_param": true, "fixed_order": true})",
});

}  // namespace
}  // namespace harl
