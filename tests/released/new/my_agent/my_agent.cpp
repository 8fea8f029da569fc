// The algorithm `my_agent`: PPO's clipped loss, with a penalty on ratios far from 1.
// harl/algorithms/actor_steps.hpp, among harl's headers, has all that a loss can read.
#include <torch/types.h>

#include "harl/extend.hpp"

namespace {

using namespace harl;

// Each option is a key under `algo_args.algo`, and a flag.
OptionGroup options("algo_args.algo");
const Option<double> kPenalty(options, "ratio_penalty", 0.1, "The weight of (ratio - 1)^2.",
                              at_least(0));

class Agent : public OnPolicyBase {
 public:
  explicit Agent(const ActorSetup& setup)
      : OnPolicyBase(setup, setup.config[kPpoEpochs]),
        clip_(setup.config[kClipParam]),
        penalty_(setup.config[kPenalty]) {}

  // Called for each minibatch. `descend` takes one gradient step on the loss that is returned.
  Figures update(const ActorBatch& sample) override {
    return descend(sample, [&](const ActorSteps& steps) {
      const torch::Tensor clipped = steps.ratio.clamp(1 - clip_, 1 + clip_);
      // `factor` is how much the agents that were updated before this one have changed.
      const torch::Tensor gain =
          steps.factor * torch::minimum(steps.ratio * steps.advantages, clipped * steps.advantages);
      const torch::Tensor penalty = penalty_ * (steps.ratio - 1).square();
      return (penalty - gain - entropy_coef() * steps.entropy).mean();
    });
  }

 private:
  double clip_;
  double penalty_;
};

const Registration<Algorithm> registration({
    .name = "my_agent",
    .help = "HAPPO with a penalty on ratios far from 1.",
    .actor = actor_like_ppo<Agent>({&options}),
    .order = UpdateOrder::kSequential,  // With kSimultaneous it is like MAPPO.
});

}  // namespace
