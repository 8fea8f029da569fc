// The steps between networks' passes, on the mirrors of a rollout. Each has its host form where it
// is called.
#pragma once

#include <span>
#include <vector>

#include "harl/agents/on_policy_base.hpp"
#include "harl/critics/advantage_estimator.hpp"

namespace harl::gpu {

/// `standardize_advantages`.
void standardize(std::span<ActorBuffer* const> agents, const Ranks& ranks);

/// Sets the mirror of `next` to the agent's factor, times the ratio from the log-probabilities
/// `before` to `after` where the agent was alive.
void pass_on_factor(const StepRules& rules, const ActorBuffer& agent,
                    const StepArray<float>& before, const StepArray<float>& after,
                    StepArray<float>& next);

/// Fills a buffer's rewards.
void gather_rewards(const Rollout& rollout, const SeriesSetup& series, double entropy_reward,
                    CriticBuffer& buffer);

/// Moves `carried`, each buffer's discounted sum of past rewards in each environment, through the
/// rollout, and adds every sum on the way to `moments`. It is one download.
void observe_discounted_rewards(std::span<CriticBuffer> buffers, double gamma,
                                std::span<float> carried, RunningMoments& moments);

}  // namespace harl::gpu
