// Advantage actor-critic (Mnih et al., 2016). The ratio corrects for the epochs after the first.
#include "harl/algorithms/algorithm.hpp"
#include "harl/losses/surrogate.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.algo");
const Option<int> kEpochs(options, "a2c_epoch", 5, "The epochs of an actor's update.", at_least(1));

class UnclippedActor : public OnPolicyBase {
 public:
  explicit UnclippedActor(const ActorSetup& setup) : OnPolicyBase(setup, setup.config[kEpochs]) {}

  bool needs_host_arrays() const override { return false; }

  Metrics update(const ActorBatch& sample) override {
    return ascend(sample, unclipped_surrogate());
  }
};

const Registration<Algorithm> registration({
    .name = "a2c",
    .help = "Advantage actor-critic, for one agent.",
    .actor = unclipped_actor(),
    .order = UpdateOrder::kSingleAgent,
});

}  // namespace

ActorKind unclipped_actor() {
  return actor_of_class<UnclippedActor>({&options, gradient_step_options()});
}

}  // namespace harl
