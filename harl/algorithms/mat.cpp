// The multi-agent transformer (Wen et al., 2022). The agents choose one after another, each knowing
// the earlier choices, so the joint action's ratio is the product of theirs, and PPO can improve
// them all at once. One loss trains the values too. harl/models/layers/transformer.cpp has the
// network.
#include "harl/algorithms/algorithm.hpp"
#include "harl/algorithms/team_update.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

Algorithm transformer(const std::string& name, const std::string& help) {
  return {.name = name,
          .help = help,
          .actor = clipped_actor(),
          .order = UpdateOrder::kSimultaneous,
          .critic = CriticKind::kInActor,
          .defaults = text(R"({{"actor_network": "{}", "share_param": true, "use_agent_id": true, )"
                           R"("action_aggregation": "sum", "ppo_epoch": 10, "clip_param": 0.05}})",
                           name),
          .update = mappo_update};
}

const Registration<Algorithm> in_turn(
    transformer("mat", "The multi-agent transformer: agents choose one after another."));
const Registration<Algorithm> apart(
    transformer("mat_dec", "MAT's values, with actors that each see only their own observation."));

}  // namespace
}  // namespace harl
