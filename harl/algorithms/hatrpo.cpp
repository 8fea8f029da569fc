// Heterogeneous-agent TRPO (Kuba et al., 2022; Zhong et al., 2024). Agents take turns at a
// trust-region step, each on the joint advantage times the ratios of the agents before it.
#include "harl/algorithms/algorithm.hpp"

namespace harl {
namespace {

const Registration<Algorithm> registration({
    .name = "hatrpo",
    .help = "Heterogeneous-agent TRPO: trust-region steps, one agent after another.",
    .actor = trust_region_actor(),
    .order = UpdateOrder::kSequential,
});

}  // namespace
}  // namespace harl
