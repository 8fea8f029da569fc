// The algorithm `every_seam`, which replaces all that it can, for the tests of devices and ranks.
#include <ATen/TensorOperators.h>
#include <ATen/ops/ones_like.h>

#include "harl/extend.hpp"

namespace harl::testing {
namespace {

class PenalizedActor : public OnPolicyBase {
 public:
  explicit PenalizedActor(const ActorSetup& setup) : OnPolicyBase(setup, setup.config[kPpoEpochs]) {
    keep_old_distribution();
  }

  bool needs_host_arrays() const override { return false; }

  Metrics update(const ActorBatch& sample) override {
    return descend(sample, [](const ActorSteps& steps) {
      return (3 * steps.kl() - steps.factor * steps.ratio * steps.advantages).mean();
    });
  }
};

/// Agents go in reverse on every other update, and the first to go is weighed by its advantages.
class Alternating : public TeamUpdate {
 public:
  Metrics run(TeamActors& team, RandomStream& random) override {
    std::vector<int> order = team.agents();
    if (++updates_ % 2 == 0) std::ranges::reverse(order);
    team.standardize_advantages(order);
    const double stake = team.mean(order[0], team.advantages(order[0]).abs());
    at::Tensor factor = at::ones_like(team.factor(order[0])) * stake;
    for (const int agent : order) {
      team.factor(agent).copy_(factor);
      const at::Tensor before = team.log_probs(agent);
      team.train({agent}, random);
      factor *= team.ratio(agent, before);
    }
    return {{"stake", stake}};
  }

  void serialize(const Archive& archive) override { archive.field("updates", updates_); }

 private:
  int updates_ = 0;
};

const Registration<Algorithm> registration({
    .name = "every_seam",
    .actor = actor_like_ppo<PenalizedActor>(),
    .update = [](const TeamUpdateSetup&) { return std::make_unique<Alternating>(); },
    .critic_loss =
        [](const Config&) {
          return [](const CriticSteps& steps) {
            return (steps.values - steps.returns).square().mean();
          };
        },
    .advantages =
        [](const Config&) {
          return [](const ValueSeries& series) {
            return Estimates{series.rewards + series.gamma * series.next_values - series.values};
          };
        },
});

}  // namespace
}  // namespace harl::testing
