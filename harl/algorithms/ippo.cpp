// Independent PPO (de Witt et al., 2020): each actor has a critic of its own, which sees no more
// than the actor does.
#include "harl/algorithms/algorithm.hpp"

namespace harl {
namespace {

const Registration<Algorithm> registration({
    .name = "ippo",
    .help = "Independent PPO: a critic on each agent's own observation.",
    .actor = clipped_actor(),
    .order = UpdateOrder::kSimultaneous,
    .critic = CriticKind::kLocal,
});

}  // namespace
}  // namespace harl
