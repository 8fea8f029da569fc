// Proximal policy optimisation (Schulman et al., 2017): the ratio earns nothing more once it has
// moved by `clip_param` in the advantage's direction.
#include "harl/algorithms/algorithm.hpp"
#include "harl/losses/surrogate.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.algo");

class ClippedActor : public OnPolicyBase {
 public:
  explicit ClippedActor(const ActorSetup& setup)
      : OnPolicyBase(setup, setup.config[kPpoEpochs]), clip_(setup.config[kClipParam]) {}

  bool needs_host_arrays() const override { return false; }

  Metrics update(const ActorBatch& sample) override {
    return ascend(sample, SurrogateFormula(StandardGain{.clip = clip_}, clip_));
  }

 private:
  double clip_;
};

const Registration<Algorithm> registration({
    .name = "ppo",
    .help = "Proximal policy optimisation, for one agent.",
    .actor = clipped_actor(),
    .order = UpdateOrder::kSingleAgent,
});

}  // namespace

const Option<int> kPpoEpochs(options, "ppo_epoch", 5, "The epochs of an actor's update.",
                             at_least(1));

ActorKind clipped_actor() {
  return actor_of_class<ClippedActor>({&options, gradient_step_options()});
}

}  // namespace harl
