#include "runners/logging/action_histograms.hpp"

#include <algorithm>
#include <cmath>

#include "harl/core/util/text.hpp"
#include "harl/device/host_transfer.hpp"

namespace harl {
namespace {

constexpr int kBoxBuckets = 20;
/// What the buckets span where a Box lacks a bound. The outermost take all that lies beyond.
constexpr double kUnboundedSpan = 10;

Histogram box_buckets(double low, double high) {
  if (std::isinf(low)) low = std::isinf(high) ? -kUnboundedSpan / 2 : high - kUnboundedSpan;
  if (std::isinf(high)) high = low + kUnboundedSpan;
  if (low == high) return {.first_edge = low - 0.5, .counts = {0}};
  return {.first_edge = low,
          .width = (high - low) / kBoxBuckets,
          .counts = std::vector<double>(kBoxBuckets)};
}

Histogram buckets_of(const Space& space, int part) {
  if (space.kind() == Space::Kind::kBox) return box_buckets(space.low()[part], space.high()[part]);
  const int choices = space.counts().empty() ? 2 : space.counts()[part];
  return {.first_edge = -0.5, .counts = std::vector<double>(choices)};
}

}  // namespace

ActionHistograms::ActionHistograms(const TaskSpec& task, const Trajectories& rollout)
    : task_(task), rollout_(rollout), first_active_(task.agents.size() * rollout.envs) {
  for (const AgentSpec& agent : task.agents) {
    agent.action.for_each_action_part([&](const Space& space, int first, int /*entry*/) {
      for (int part = 0; part < space.action_width(); ++part) {
        histograms_.push_back(buckets_of(space, part));
        histograms_.back().name = agent.action.kind() == Space::Kind::kDiscrete
                                      ? text("actions/{}", agent.name)
                                      : text("actions/{}/{}", agent.name, first + part);
      }
    });
  }
}

void ActionHistograms::begin_rollout() {
  auto out = first_active_.begin();
  for (const AgentTrajectories& agent : rollout_.agents) {
    out = std::copy_n(agent.active_masks.all().begin(), rollout_.envs, out);
  }
}

const std::vector<Histogram>& ActionHistograms::count() {
  HostTransfer actions;
  for (const AgentTrajectories& agent : rollout_.agents) actions.add(agent.actions);
  actions.download();
  auto histogram = histograms_.begin();
  for (int agent = 0; agent < task_.agent_count(); ++agent) {
    for (int part = 0; part < rollout_.agents[agent].actions.width(); ++part) {
      count_part(agent, part, *histogram++);
    }
  }
  return histograms_;
}

void ActionHistograms::count_part(int agent, int part, Histogram& histogram) const {
  const Space& space = task_.agents[agent].action;
  const AgentTrajectories& steps = rollout_.agents[agent];
  std::vector<float> lows(space.action_width(), -INFINITY);
  std::vector<float> highs(space.action_width(), INFINITY);
  space.clip(lows);
  space.clip(highs);
  const float low = lows[part];
  const float high = highs[part];
  const double first_edge = histogram.first_edge;
  const double per_unit = 1 / histogram.width;
  const auto last = static_cast<double>(histogram.counts.size() - 1);

  std::ranges::fill(histogram.counts, 0);
  double sum = 0;
  double squares = 0;
  const float* action = steps.actions.all().data() + part;
  for (int t = 0; t < rollout_.steps; ++t) {
    const float* active =
        t == 0 ? &first_active_[agent * rollout_.envs] : &steps.active_masks(t, 0);
    if (steps.is_by_turn) active = &steps.own_steps(t, 0);
    for (int env = 0; env < rollout_.envs; ++env, action += steps.actions.width()) {
      if (active[env] == 0 || (!steps.own_steps.empty() && steps.own_steps(t, env) == 0)) continue;
      const double value = std::clamp(*action, low, high);
      ++histogram.counts[static_cast<int>(std::clamp((value - first_edge) * per_unit, 0.0, last))];
      sum += value;
      squares += value * value;
    }
  }
  histogram.sum = sum;
  histogram.sum_of_squares = squares;
}

}  // namespace harl
