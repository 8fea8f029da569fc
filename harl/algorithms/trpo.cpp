// Trust-region policy optimisation (Schulman et al., 2015): the natural-gradient step whose KL is
// `kl_threshold` to second order, shortened until it really keeps to that and really gains.
#include <cmath>

#include <ATen/ops/where.h>
#include <ATen/ops/zeros_like.h>

#include "harl/algorithms/algorithm.hpp"
#include "harl/losses/mean_kl.hpp"
#include "harl/losses/surrogate.hpp"

namespace harl {
namespace {

using at::Tensor;

OptionGroup options("algo_args.algo");
const Option<double> kThreshold(options, "kl_threshold", 0.01,
                                "The largest mean KL of an actor's step.", above(0));
const Option<int> kTrials(options, "ls_step", 10, "The trials of the line search.", at_least(1));
const Option<double> kAcceptRatio(options, "accept_ratio", 0.5,
                                  "The share of its expected gain that a step must reach.",
                                  between(0, 1));
const Option<double> kBacktrack(options, "backtrack_coeff", 0.8,
                                "What each trial of the line search multiplies the step by.",
                                between(0, 1));
const Option<int> kSolverSteps(options, "cg_steps", 10, "The most conjugate-gradient steps.",
                               at_least(1));
const Option<double> kDamping(options, "cg_damping", 0.1,
                              "What is added to the Fisher matrix's diagonal.", at_least(0));
const Option<std::string> kCategoricalKl(
    options, "categorical_kl", "exact",
    "The KL of discrete actions. `harl` is HARL's unweighted sum, which is about as many times "
    "larger as there are actions.",
    one_of({"exact", "harl"}));

bool has_choices(const Space& action) {
  bool found = false;
  action.for_each_choice([&](int /*entry*/, int /*count*/) { found = true; });
  return found;
}

Tensor scalar_product(const Tensor& a, const Tensor& b) { return a.dot(b).to(at::kDouble); }

/// Approximately solves H x = b, from x = 0, for a positive definite H. Steps after the solve has
/// ended change nothing, so a device need not be waited for to tell when that is.
Tensor conjugate_gradient(FunctionRef<Tensor(const Tensor&)> times_h, const Tensor& b, int steps) {
  Tensor x = at::zeros_like(b);
  Tensor residual = b;
  Tensor direction = b;
  Tensor error = scalar_product(residual, residual);
  Tensor goes_on = error >= 1e-10;
  for (int step = 0; step < steps && ComputeDevice::of(b).may_be_true(goes_on); ++step) {
    const Tensor product = times_h(direction);
    const Tensor curvature = scalar_product(direction, product);
    goes_on = goes_on & (curvature > 0);
    x = at::where(goes_on, x + direction * (error / curvature), x);
    residual = residual - product * (error / curvature);
    const Tensor previous_error = std::exchange(error, scalar_product(residual, residual));
    direction = residual + direction * (error / previous_error);
    goes_on = goes_on & (error >= 1e-10);
  }
  return x;
}

class TrustRegionActor : public OnPolicyBase {
 public:
  explicit TrustRegionActor(const ActorSetup& setup)
      : OnPolicyBase(setup),
        threshold_(setup.config[kThreshold]),
        trials_(setup.config[kTrials]),
        accept_ratio_(setup.config[kAcceptRatio]),
        backtrack_(setup.config[kBacktrack]),
        solver_steps_(setup.config[kSolverSteps]),
        damping_(setup.config[kDamping]),
        form_(has_choices(setup.agent.action) && setup.config[kCategoricalKl] == "harl"
                  ? KlForm::kHarl
                  : KlForm::kExact) {}

  bool needs_host_arrays() const override { return false; }

  Metrics update(const ActorBatch& sample) override {
    const Metrics before = differentiate(sample, unclipped_surrogate(), 0);
    if (before.empty()) return {};
    Network& network = policy().network();
    const Tensor gradient = -network.gradient();

    MeanKl mean_kl(policy(), rules(), sample, form_);
    const auto times_fisher = [&](const Tensor& v) {
      return network.curvature_product(sample.batch, mean_kl, v) + v * damping_;
    };
    const Tensor direction = conjugate_gradient(times_fisher, gradient, solver_steps_);
    const double curvature = read_numbers(scalar_product(direction, times_fisher(direction)))[0];
    const Tensor full_step =
        direction * (curvature > 0 ? std::sqrt(2 * threshold_ / curvature) : 0);

    const double full_gain = read_numbers(scalar_product(gradient, full_step))[0];
    Metrics metrics = line_search(mean_kl, full_step, full_gain);
    for (const char* name : {"policy_loss", "actor_grad_norm"}) {
      metrics.push_back({name, *find_metric(before, name)});
    }
    return metrics;
  }

 private:
  /// Returns the metrics of the last trial. If none is accepted, the weights stay as they were.
  Metrics line_search(MeanKl& mean_kl, const Tensor& full_step, double full_gain) {
    Network& network = policy().network();
    const Tensor start = network.weights().clone();
    const auto move_to = [&](const Tensor& weights) {
      network.weights().copy_(weights);
      network.weights_changed();
    };

    const PolicyChange unchanged = mean_kl.remember();
    PolicyChange change = unchanged;
    double expected = 0;
    bool accepted = false;
    for (int trial = 0; trial < trials_ && full_gain > 0 && !accepted; ++trial) {
      const double fraction = std::pow(backtrack_, trial);
      move_to(start + full_step * fraction);
      change = mean_kl.measure();
      expected = fraction * full_gain;
      const double gain = change.surrogate - unchanged.surrogate;
      accepted = change.kl < threshold_ && gain > 0 && gain > accept_ratio_ * expected;
    }
    if (!accepted) move_to(start);
    return {{"kl", change.kl},
            {"dist_entropy", change.entropy},
            {"ratio", change.ratio},
            {"loss_improve", change.surrogate - unchanged.surrogate},
            {"expected_improve", expected},
            {"step_accepted", accepted ? 1.0 : 0.0}};
  }

  double threshold_;
  int trials_;
  double accept_ratio_;
  double backtrack_;
  int solver_steps_;
  double damping_;
  KlForm form_;
};

const Registration<Algorithm> registration({
    .name = "trpo",
    .help = "Trust-region policy optimisation, for one agent.",
    .actor = trust_region_actor(),
    .order = UpdateOrder::kSingleAgent,
});

}  // namespace

ActorKind trust_region_actor() { return actor_of_class<TrustRegionActor>({&options}); }

}  // namespace harl
