// Heterogeneous-agent PPO (Kuba et al., 2022; Zhong et al., 2024). Agents take turns at PPO's
// update, each on the joint advantage times the ratios of the agents before it.
#include "harl/algorithms/algorithm.hpp"

namespace harl {
namespace {

const Registration<Algorithm> registration({
    .name = "happo",
    .help = "Heterogeneous-agent PPO: clipped updates, one agent after another.",
    .actor = clipped_actor(),
    .order = UpdateOrder::kSequential,
});

}  // namespace
}  // namespace harl
