// The two parts of a critic that an `Algorithm` can replace. critic_steps.hpp has their arguments.
#pragma once

#include <functional>

namespace at {
class Tensor;
}  // namespace at

namespace harl {

struct CriticSteps;
struct Estimates;
struct ValueSeries;

/// Returns a scalar to minimise, which should be a mean over the steps.
using CriticLoss = std::function<at::Tensor(const CriticSteps&)>;

/// Turns a rollout's rewards and values into advantages.
using AdvantageFormula = std::function<Estimates(const ValueSeries&)>;

}  // namespace harl
