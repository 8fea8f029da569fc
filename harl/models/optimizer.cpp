#include "harl/models/optimizer.hpp"

#include <cmath>

#include <ATen/TensorOperators.h>
#include <ATen/ops/_fused_adam.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/device/transfer.hpp"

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

/// The index and the value of the first element that is not finite, or of any if all are.
at::Tensor first_fault(const at::Tensor& gradient) {
  const at::Tensor index = (gradient * 0).ne(0).to(at::kInt).argmax(0, /*keepdim=*/true);
  return at::cat({index.to(at::kDouble), gradient.gather(0, index).to(at::kDouble)});
}

void require_finite_loss(double loss, const std::string& owner) {
  if (!std::isfinite(loss)) throw NonFiniteError(text("the loss of {} is {}", owner, loss));
}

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

double checked_gradient_norm(const Parameters& network, double loss, const std::string& owner) {
  require_finite_loss(loss, owner);
  const double norm = std::sqrt(gpu::read(network.gradient().dot(network.gradient()))[0]);
  if (std::isfinite(norm)) return norm;
  refuse_gradient(network, gpu::read(first_fault(network.gradient())), norm, owner);
}

struct Optimizer::Moments {
  at::Tensor first;
  at::Tensor second;
  at::Tensor steps;
};

Optimizer::Optimizer(const Config& config, Parameters& network, double learning_rate)
    : network_(network),
      initial_rate_(learning_rate),
      rate_(learning_rate),
      decays_(config[kDecay]),
      epsilon_(config[kEpsilon]),
      weight_decay_(config[kWeightDecay]),
      moments_(std::make_unique<Moments>(at::zeros_like(network.weights()),
                                         at::zeros_like(network.weights()),
                                         at::zeros({}, network.weights().options()))) {
  if (config[kClipsGradients]) largest_norm_ = config[kLargestNorm];
}

Optimizer::~Optimizer() = default;

void Optimizer::lr_decay(Progress progress) {
  if (decays_) rate_ = initial_rate_ * (1 - progress.fraction());
}

void Optimizer::step(double gradient_norm) {
  if (largest_norm_ && gradient_norm + 1e-6 > *largest_norm_) {
    network_.gradient().mul_(*largest_norm_ / (gradient_norm + 1e-6));
  }
  apply_adam();
}

void Optimizer::step_unseen(const at::Tensor& metrics, std::string owner, Review review) {
  const at::Tensor& gradient = network_.gradient();
  const at::Tensor norm = gradient.dot(gradient).to(at::kDouble).sqrt().view({1});
  gpu::read_later(at::cat({norm, first_fault(gradient), metrics}),
                  [this, owner = std::move(owner),
                   review = std::move(review)](std::span<const double> numbers) {
                    require_finite_loss(review(numbers.subspan(3), numbers[0]), owner);
                    if (std::isfinite(numbers[0])) return;
                    refuse_gradient(network_, numbers.subspan(1, 2), numbers[0], owner);
                  });
  if (largest_norm_) {
    gradient.mul_(((norm + 1e-6).reciprocal() * *largest_norm_).clamp_max(1).to(at::kFloat));
  }
  apply_adam();
}

void Optimizer::apply_adam() {
  moments_->steps.add_(1);
  at::_fused_adam_({network_.weights()}, {network_.gradient()}, {moments_->first},
                   {moments_->second}, {}, {moments_->steps}, rate_, /*beta1=*/0.9, /*beta2=*/0.999,
                   weight_decay_, epsilon_, /*amsgrad=*/false, /*maximize=*/false);
  network_.weights_changed();
}

void Optimizer::serialize(const Archive& archive) {
  serialize_tensor(archive, "first_moments", moments_->first);
  serialize_tensor(archive, "second_moments", moments_->second);
  serialize_tensor(archive, "steps", moments_->steps.view({1}));
}

}  // namespace harl
