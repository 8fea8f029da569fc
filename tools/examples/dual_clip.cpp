// Dual-clip PPO (Ye et al., 2020). PPO leaves the loss of a bad action unbounded as its ratio
// grows; a second clip bounds it. Agents take turns, as in HAPPO.
#include <torch/types.h>

#include "harl/extend.hpp"

namespace {

using namespace harl;

OptionGroup options("algo_args.algo");
const Option<double> kDualClip(options, "dual_clip", 3,
                               "The ratio beyond which a bad action costs no more.", above(1));

class DualClipActor : public OnPolicyBase {
 public:
  explicit DualClipActor(const ActorSetup& setup)
      : OnPolicyBase(setup, setup.config[kPpoEpochs]),
        clip_(setup.config[kClipParam]),
        dual_clip_(setup.config[kDualClip]) {}

  bool needs_host_arrays() const override { return false; }

  Metrics update(const ActorBatch& sample) override {
    return descend(sample, [&](const ActorSteps& steps) {
      const torch::Tensor& advantages = steps.advantages;
      const torch::Tensor clipped = torch::minimum(
          steps.ratio * advantages, steps.ratio.clamp(1 - clip_, 1 + clip_) * advantages);
      const torch::Tensor gain =
          torch::where(advantages < 0, torch::maximum(clipped, dual_clip_ * advantages), clipped);
      return -(steps.factor * gain + entropy_coef() * steps.entropy).mean();
    });
  }

 private:
  double clip_;
  double dual_clip_;
};

const Registration<Algorithm> registration({
    .name = "dual_clip",
    .help = "HAPPO with a second clip, which bounds the loss of a bad action.",
    .actor = actor_like_ppo<DualClipActor>({&options}),
    .order = UpdateOrder::kSequential,
});

}  // namespace
