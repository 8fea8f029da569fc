// One step's share of a `SurrogateLoss`, for the CPU's tiles and for a GPU's.
#pragma once

#include "harl/buffers/batch.hpp"
#include "harl/losses/dual.hpp"
#include "harl/losses/gains.hpp"
#include "harl/losses/ratio.hpp"
#include "harl/models/fused_gpu/head_plan.hpp"

namespace harl {

struct GpuPass;

struct SurrogateTerms {
  enum Sum : int { kGain, kEntropy, kKl, kClipped, kRatio, kSteps, kSumCount };

  /// `head` is an ActionHead or one of the `Distributions`, and `room` takes twice the step's
  /// log-probabilities. `gradient` stays as it is if the step does not count.
  template <class Head, class Gain>
  HARL_PORTABLE void add(const Head& head, const Gain& gain_of, const ActorViews& agent, int t,
                         int env, const float* distribution, float* room, float* gradient,
                         double* sums) const {
    const int dimensions = agent.log_probs.width;
    const float* action = agent.actions.at(t, env);
    const float* old_log_probs = agent.log_probs.at(t, env);
    float* log_probs = room;
    float* slopes = room + dimensions;
    head.log_probs(distribution, action, log_probs);
    const float ratio =
        action_ratio(log_probs, old_log_probs, dimensions, averages_dimensions, slopes);
    sums[kRatio] += ratio;
    sums[kSteps] += 1;
    if (uses_active_masks && agent.active(t, env) == 0) return;

    const int gains = sums_gains ? dimensions : 1;
    for (int part = 0; part < gains; ++part) {
      if (sums_gains) slopes[part] = std::exp(log_probs[part] - old_log_probs[part]);
      const float own = sums_gains ? slopes[part] : ratio;
      const Dual gain =
          gain_of(Dual(own, 1), Dual(agent.advantages(t, env))) * agent.factor(t, env);
      for (int i = part; i < (sums_gains ? part + 1 : dimensions); ++i)
        slopes[i] *= -weight * gain.slope;
      sums[kGain] += gain.value;
      sums[kClipped] += std::abs(own - 1) > clip ? 1.0 / gains : 0;
    }
    head.backward(distribution, action, slopes, -weight * entropy_coef, gradient);

    const float log_ratio = joint_log_ratio(log_probs, old_log_probs, dimensions);
    sums[kEntropy] += head.entropy(distribution);
    sums[kKl] += (dimensions == 1 ? ratio : std::exp(log_ratio)) - 1.0 - log_ratio;
  }

  /// Of each step that counts.
  float weight;
  float entropy_coef;
  /// How far from 1 a ratio must be to be logged as clipped.
  float clip;
  bool uses_active_masks;
  bool averages_dimensions;
  bool sums_gains = false;
};

/// `agents` has one for each track.
void launch_surrogate_loss(GpuPass& pass, const SurrogateTerms& terms, StandardGain gain,
                           const HeadPlan& head, std::span<const ActorViews> agents);

}  // namespace harl
