#include "harl/models/optimizer.hpp"

#include <cmath>

#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros_like.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/device/doubles.hpp"
#include "harl/models/gradient_kernels.hpp"

namespace harl {
namespace {

OptionGroup model_options("algo_args.model", Applies::kToEveryTeam);
const Option<double> kEpsilon(model_options, "opti_eps", 1e-5, "Adam's epsilon.", above(0));
const Option<double> kWeightDecay(model_options, "weight_decay", 0,
                                  "The L2 penalty, added to the gradient after clipping.",
                                  at_least(0));

OptionGroup algo_options("algo_args.algo", Applies::kToEveryTeam);
const Option<bool> kClipsGradients(algo_options, "use_max_grad_norm", true,
                                   "Scale a gradient down to max_grad_norm.");
const Option<double> kLargestNorm(algo_options, "max_grad_norm", 10,
                                  "The largest norm of a network's gradient.", above(0));

OptionGroup train_options("algo_args.train", Applies::kToEveryTeam);
const Option<bool> kDecay(train_options, "use_linear_lr_decay", false,
                          "Lower the learning rates in a line to 0 at num_env_steps.");

[[noreturn]] void refuse_gradient(const Parameters& network, std::span<const double> fault,
                                  double norm, const std::string& owner) {
  for (const ParameterSlot& slot : network.slots()) {
    if (std::isfinite(fault[1]) || fault[0] >= static_cast<double>(slot.offset + slot.size))
      continue;
    throw NonFiniteError(text("the gradient of {} in {} is {}", slot.name, owner, fault[1]));
  }
  throw NonFiniteError(text("the norm of the gradient of {} is {}", owner, norm));
}

}  // namespace

at::Tensor inspect_gradient(const Parameters& network, const double* sums, int figures) {
  const at::Tensor& gradient = network.gradient();
  at::Tensor inspection = empty_doubles(kInspectedFigures + figures, gradient);
  launch_inspection(network.queue(), {.gradient = gradient.data_ptr<float>(),
                                      .size = gradient.numel(),
                                      .sums = sums,
                                      .figures = figures,
                                      .inspection = inspection.data_ptr<double>()});
  return inspection;
}

at::Tensor inspect_gradient(const Parameters& network, const at::Tensor& sums) {
  if (!sums.defined()) return inspect_gradient(network, nullptr, 0);
  const at::Tensor dense = as_doubles(sums);
  return inspect_gradient(network, dense.const_data_ptr<double>(), static_cast<int>(dense.numel()));
}

at::Tensor review_gradient(const Parameters& network, const at::Tensor& inspection,
                           std::string owner, Readings& readings, GradientReview review) {
  readings.ask_for_final(inspection, [&network, owner = std::move(owner),
                                      review = std::move(review)](std::span<const double> numbers) {
    const double norm = numbers[0];
    const double loss = review(numbers.subspan(kInspectedFigures), norm);
    if (!std::isfinite(loss)) {
      throw NonFiniteError(text("the loss of {} is {}", owner, loss));
    }
    if (!std::isfinite(norm)) refuse_gradient(network, numbers.subspan(1, 2), norm, owner);
  });
  return inspection;
}

double checked_gradient_norm(const Parameters& network, double loss, const std::string& owner) {
  Readings readings;
  double result = 0;
  review_gradient(network, inspect_gradient(network, {}), owner, readings,
                  [&](std::span<const double> /*sums*/, double norm) {
                    result = norm;
                    return loss;
                  });
  readings.finish();
  return result;
}

struct Optimizer::Moments {
  at::Tensor first;
  at::Tensor second;
  /// A float, as a checkpoint has it.
  float steps = 0;
};

Optimizer::Optimizer(const Config& config, Parameters& network, double learning_rate)
    : network_(network),
      initial_rate_(learning_rate),
      rate_(learning_rate),
      decays_(config[kDecay]),
      epsilon_(config[kEpsilon]),
      weight_decay_(config[kWeightDecay]),
      moments_(std::make_unique<Moments>(at::zeros_like(network.weights()),
                                         at::zeros_like(network.weights()))) {
  if (config[kClipsGradients]) largest_norm_ = config[kLargestNorm];
}

Optimizer::~Optimizer() = default;

void Optimizer::lr_decay(Progress progress) {
  if (decays_) rate_ = initial_rate_ * (1 - progress.fraction());
}

void Optimizer::step(double gradient_norm) {
  step(network_.weights().new_full({1}, gradient_norm, at::kDouble));
}

void Optimizer::step(const at::Tensor& gradient_norm) {
  const at::Tensor& gradient = network_.gradient();
  const double steps = ++moments_->steps;
  launch_adam(network_.queue(),
              {.weights = network_.weights().data_ptr<float>(),
               .gradient = gradient.data_ptr<float>(),
               .first = moments_->first.data_ptr<float>(),
               .second = moments_->second.data_ptr<float>(),
               .size = gradient.numel(),
               .norm = gradient_norm.const_data_ptr<double>(),
               .largest_norm = largest_norm_.value_or(INFINITY),
               .rate = static_cast<float>(rate_ / (1 - std::pow(AdamStep::kFirstKept, steps))),
               .second_scale =
                   static_cast<float>(1 / std::sqrt(1 - std::pow(AdamStep::kSecondKept, steps))),
               .epsilon = static_cast<float>(epsilon_),
               .weight_decay = static_cast<float>(weight_decay_)});
  network_.weights_changed();
}

void Optimizer::serialize(const Archive& archive) {
  serialize_tensor(archive, "first_moments", moments_->first);
  serialize_tensor(archive, "second_moments", moments_->second);
  archive.field("steps", std::span(&moments_->steps, 1));
}

}  // namespace harl
