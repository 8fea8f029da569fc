#include "harl/models/fused_gpu/head_plan.hpp"

#include "harl/buffers/rollout.hpp"
#include "harl/models/heads/action_head.hpp"

namespace harl {
namespace {

template <class Buffer, class View>
ActorViews views_of(Buffer& agent, const View& view) {
  return {view(agent.available_actions), view(agent.actions),    view(agent.action_log_probs),
          view(agent.active_masks),      view(agent.advantages), view(agent.factor),
          view(agent.previous_actions),  view(agent.outputs)};
}

}  // namespace

ActorViews ActorViews::of(const ActorBuffer& agent) {
  return views_of(agent, [](const auto& array) { return view_of(array); });
}

ActorViews ActorViews::on_host(ActorBuffer& agent) {
  return views_of(agent, [](auto& array) { return host_view(array); });
}

HeadPlan HeadPlan::of(const ActionHead& head, Attachments& attachments) {
  const Distributions rows = head.distributions();
  const int width = head.distribution_width();
  if (const auto* own = std::get_if<Categoricals>(&rows)) {
    return {Kind::kCategoricals, width, own->choices, attachments.add(own->parts)};
  }
  if (const auto* own = std::get_if<Normals>(&rows)) {
    return {Kind::kNormals,
            width,
            own->size,
            {},
            own->x_coef,
            own->y_coef,
            attachments.add(own->scales)};
  }
  return {Kind::kCoins, width, std::get<Coins>(rows).size};
}

}  // namespace harl
