// Heterogeneous-agent A2C (Zhong et al., 2024): HAPPO without the clip.
#include "harl/algorithms/algorithm.hpp"

namespace harl {
namespace {

const Registration<Algorithm> registration({
    .name = "haa2c",
    .help = "Heterogeneous-agent A2C: HAPPO without the clip.",
    .actor = unclipped_actor(),
    .order = UpdateOrder::kSequential,
});

}  // namespace
}  // namespace harl
