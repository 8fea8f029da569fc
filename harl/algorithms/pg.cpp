// REINFORCE (Williams, 1992): one gradient step on the standardised discounted returns. With no
// critic to stand in for what follows, returns stop where the rollout does.
#include "harl/algorithms/algorithm.hpp"

namespace harl {
namespace {

const Registration<Algorithm> registration({
    .name = "pg",
    .help = "The plain policy gradient, with no critic, for one agent.",
    .actor = unclipped_actor(),
    .order = UpdateOrder::kSingleAgent,
    .critic = CriticKind::kNone,
    .defaults = R"({"a2c_epoch": 1})",
});

}  // namespace
}  // namespace harl
