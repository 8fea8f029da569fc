// Passes on a GPU that only store what the network makes of each step.
#pragma once

#include "harl/models/fused_gpu/head_plan.hpp"

namespace harl {

struct GpuPass;

/// The first output, in its track's array.
void launch_values(GpuPass& pass, std::span<const StepView<float>> values);

/// The log-probabilities of one agent's stored actions.
void launch_log_probs(GpuPass& pass, const HeadPlan& head, const ActorViews& agent,
                      StepView<float> log_probs);

}  // namespace harl
