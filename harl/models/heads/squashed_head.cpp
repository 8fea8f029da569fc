// tanh of a Gaussian (Haarnoja et al., 2018). It has that Gaussian's outputs and distributions, and
// its KL, which no invertible map changes.
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include <ATen/TensorOperators.h>
#include <ATen/ops/log_sigmoid.h>
#include <ATen/ops/zeros_like.h>

#include "harl/kernels/scratch.hpp"
#include "harl/models/heads/box_heads.hpp"

namespace harl {
namespace {

using at::Tensor;

/// They keep an action that has been rounded to its bound finite, and are Stable-Baselines3's.
constexpr float kEdge = 1 - std::numeric_limits<float>::epsilon();
constexpr float kLeastSlope = 1e-6F;

/// The entropy has no closed form. This is Gauss and Hermite's rule for a mean over a standard
/// normal.
struct Node {
  double place;
  double weight;
};
constexpr auto kNodes = std::to_array<Node>({
    {-4.144547186125894, 1.126145383753679e-4},
    {-2.802485861287542, 9.635220120788266e-3},
    {-1.636519042435108, 0.117239907661759},
    {-0.5390798113513751, 0.3730122576790774},
    {0.5390798113513751, 0.3730122576790774},
    {1.636519042435108, 0.117239907661759},
    {2.802485861287542, 9.635220120788266e-3},
    {4.144547186125894, 1.126145383753679e-4},
});

/// log(1 - tanh(u)^2), where that does not round to log 0.
double log_slope(double u) {
  return 2 * (std::numbers::ln2 - std::abs(u) - std::log1p(std::exp(-2 * std::abs(u))));
}

class SquashedHead : public HostHead {
 public:
  SquashedHead(std::unique_ptr<GaussianHead> unscaled, std::vector<ActionScale> scales)
      : gaussian_(std::move(unscaled)),
        size_(gaussian_->log_prob_width()),
        scales_(std::move(scales)) {}

  std::vector<OutputBlock> output_blocks() const override { return gaussian_->output_blocks(); }
  int distribution_width() const override { return gaussian_->distribution_width(); }
  int log_prob_width() const override { return size_; }

  void distribute(ConstMatrix outputs, std::span<const uint8_t* const> available,
                  Matrix distributions) const override {
    gaussian_->distribute(outputs, available, distributions);
  }

  void sample(const float* distribution, RandomStream& random, float* action) const override {
    gaussian_->sample(distribution, random, action);
    squash(action);
  }

  void mode(const float* distribution, float* action) const override {
    gaussian_->mode(distribution, action);
    squash(action);
  }

  void log_probs(const float* distribution, const float* action, float* out) const override {
    Scratch scratch;
    gaussian_->log_probs(distribution, unsquashed(action, scratch), out);
    for (int i = 0; i < size_; ++i)
      out[i] -= std::log((1 - own(action, i)) * (1 + own(action, i)) + kLeastSlope);
  }

  float entropy(const float* distribution) const override {
    double sum = gaussian_->entropy(distribution);
    for (int i = 0; i < size_; ++i) {
      const Normals::Normal normal = Normals::load(distribution, i);
      for (const auto [place, weight] : kNodes)
        sum += weight * log_slope(normal.mean + normal.deviation * place);
    }
    return static_cast<float>(sum);
  }

  void backward(const float* distribution, const float* action, const float* d_log_probs,
                float d_entropy, float* d_outputs) const override {
    Scratch scratch;
    gaussian_->backward(distribution, unsquashed(action, scratch), d_log_probs, d_entropy,
                        d_outputs);
    for (int i = 0; i < size_; ++i) {
      const Normals::Normal normal = Normals::load(distribution, i);
      for (const auto [place, weight] : kNodes) {
        const double change =
            -2 * d_entropy * weight * std::tanh(normal.mean + normal.deviation * place);
        d_outputs[i] += change;
        d_outputs[size_ + i] += change * place * normal.deviation * normal.slope;
      }
    }
  }

  double kl(const float* old_distribution, const float* distribution, KlForm form) const override {
    return gaussian_->kl(old_distribution, distribution, form);
  }

  void apply_fisher(const float* distribution, KlForm form, float* tangent) const override {
    gaussian_->apply_fisher(distribution, form, tangent);
  }

  Tensor log_probs(const Tensor& outputs, const Tensor& available,
                   const Tensor& actions) const override {
    const Tensor within = in_own_units(actions, scales_).clamp(-kEdge, kEdge);
    return gaussian_->log_probs(outputs, available, within.atanh()) -
           ((1 - within) * (1 + within) + kLeastSlope).log();
  }

  Tensor entropy(const Tensor& outputs, const Tensor& available) const override {
    const Tensor means = gaussian_->means(outputs);
    const Tensor deviations = gaussian_->deviations(outputs);
    Tensor sum = at::zeros_like(means);
    for (const auto [place, weight] : kNodes) {
      const Tensor u = means + deviations * place;
      sum = sum + (at::log_sigmoid(2 * u) - u + std::numbers::ln2) * (2 * weight);
    }
    return gaussian_->entropy(outputs, available) + sum.sum(1);
  }

  Tensor kl(const Tensor& old_outputs, const Tensor& outputs, const Tensor& available,
            KlForm form) const override {
    return gaussian_->kl(old_outputs, outputs, available, form);
  }

 private:
  float own(const float* action, int i) const {
    return std::clamp(scales_[i].from_action(action[i]), -kEdge, kEdge);
  }

  void squash(float* action) const {
    for (int i = 0; i < size_; ++i) action[i] = scales_[i].to_action(std::tanh(action[i]));
  }

  const float* unsquashed(const float* action, Scratch& scratch) const {
    const std::span<float> all = scratch.array<float>(size_);
    for (int i = 0; i < size_; ++i) all[i] = std::atanh(own(action, i));
    return all.data();
  }

  std::unique_ptr<GaussianHead> gaussian_;
  int size_;
  std::vector<ActionScale> scales_;
};

}  // namespace

std::unique_ptr<ActionHead> make_squashed_head(std::unique_ptr<GaussianHead> unscaled,
                                               std::vector<ActionScale> scales) {
  return std::make_unique<SquashedHead>(std::move(unscaled), std::move(scales));
}

}  // namespace harl
