// An independent Beta distribution for each dimension (Chou et al., 2017). Its two shapes are
// 1 + softplus of the outputs, the alphas first, so that it has one peak. A distribution is a
// `Beta` for each dimension.
#include <cmath>
#include <numbers>

#include <ATen/TensorOperators.h>
#include <ATen/ops/softplus.h>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>

#include "harl/models/heads/box_heads.hpp"

namespace harl {
namespace {

using at::Tensor;
namespace policies = boost::math::policies;

/// A NaN passes through, for the run's own checks to name.
using Quiet = policies::policy<
    policies::promote_double<false>, policies::domain_error<policies::ignore_error>,
    policies::pole_error<policies::ignore_error>, policies::overflow_error<policies::ignore_error>,
    policies::evaluation_error<policies::ignore_error>>;

double digamma(double x) { return boost::math::digamma(x, Quiet()); }
double trigamma(double x) { return boost::math::trigamma(x, Quiet()); }
double log_gamma(double x) { return boost::math::lgamma(x, Quiet()); }

/// An action that has been rounded to its bound counts as this far inside.
constexpr float kEdge = 1 - 1e-6F;

struct Beta {
  static constexpr int kWidth = 3;

  static Beta load(const float* distribution, int index) {
    const float* at = distribution + kWidth * index;
    return {1.0 + at[0], 1.0 + at[1], at[2]};
  }

  /// The slope of a shape in its output.
  static double slope(double shape) { return -std::expm1(1 - shape); }
  double mean_log() const { return digamma(alpha) - digamma(alpha + beta); }
  double mean_log_of_rest() const { return digamma(beta) - digamma(alpha + beta); }

  double alpha;
  double beta;
  /// log B(alpha, beta), and log 2 for the width of the head's range.
  double log_scale;
};

/// Marsaglia and Tsang (2000), for a shape of at least 1.
double draw_gamma(double shape, RandomStream& random) {
  const double d = shape - 1.0 / 3;
  while (std::isfinite(d)) {
    const double x = random.normal();
    const double v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(1 - random.uniform()) < x * x / 2 + d * (1 - v + std::log(v)))
      return d * v;
  }
  return NAN;
}

class BetaHead : public HostHead {
 public:
  BetaHead(double gain, std::vector<ActionScale> scales)
      : size_(static_cast<int>(scales.size())), gain_(gain), scales_(std::move(scales)) {}

  std::vector<OutputBlock> output_blocks() const override {
    return {{"act.action_out.fc_alpha", size_, gain_}, {"act.action_out.fc_beta", size_, gain_}};
  }
  int distribution_width() const override { return Beta::kWidth * size_; }
  int log_prob_width() const override { return size_; }

  void distribute(ConstMatrix outputs, std::span<const uint8_t* const> /*available*/,
                  Matrix distributions) const override {
    const auto softplus = [](float x) {
      return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
    };
    for (int row = 0; row < outputs.rows; ++row) {
      for (int i = 0; i < size_; ++i) {
        float* at = distributions[row] + Beta::kWidth * i;
        const double alpha = 1.0 + (at[0] = softplus(outputs[row][i]));
        const double beta = 1.0 + (at[1] = softplus(outputs[row][size_ + i]));
        at[2] = log_gamma(alpha) + log_gamma(beta) - log_gamma(alpha + beta) + std::numbers::ln2;
      }
    }
  }

  void sample(const float* distribution, RandomStream& random, float* action) const override {
    for (int i = 0; i < size_; ++i) {
      const Beta p = Beta::load(distribution, i);
      const double high = draw_gamma(p.alpha, random);
      const double low = draw_gamma(p.beta, random);
      action[i] = scales_[i].to_action((high - low) / (high + low));
    }
  }

  void mode(const float* distribution, float* action) const override {
    for (int i = 0; i < size_; ++i) {
      const Beta p = Beta::load(distribution, i);
      action[i] =
          scales_[i].to_action((p.alpha - p.beta) / (p.alpha + p.beta - 2 + kBetaModeFloor));
    }
  }

  void log_probs(const float* distribution, const float* action, float* out) const override {
    for (int i = 0; i < size_; ++i) {
      const Beta p = Beta::load(distribution, i);
      const double x = share(action, i);
      out[i] = (p.alpha - 1) * std::log(x) + (p.beta - 1) * std::log(1 - x) - p.log_scale;
    }
  }

  float entropy(const float* distribution) const override {
    double sum = 0;
    for (int i = 0; i < size_; ++i) {
      const Beta p = Beta::load(distribution, i);
      sum += p.log_scale - (p.alpha - 1) * p.mean_log() - (p.beta - 1) * p.mean_log_of_rest();
    }
    return static_cast<float>(sum);
  }

  void backward(const float* distribution, const float* action, const float* d_log_probs,
                float d_entropy, float* d_outputs) const override {
    for (int i = 0; i < size_; ++i) {
      const Beta p = Beta::load(distribution, i);
      const double x = share(action, i);
      const double of_both = (p.alpha + p.beta - 2) * trigamma(p.alpha + p.beta);
      const auto slope = [&](double shape, double surprise) {
        return (d_log_probs[i] * surprise + d_entropy * (of_both - (shape - 1) * trigamma(shape))) *
               Beta::slope(shape);
      };
      d_outputs[i] = slope(p.alpha, std::log(x) - p.mean_log());
      d_outputs[size_ + i] = slope(p.beta, std::log(1 - x) - p.mean_log_of_rest());
    }
  }

  double kl(const float* old_distribution, const float* distribution,
            KlForm /*form*/) const override {
    double sum = 0;
    for (int i = 0; i < size_; ++i) {
      const Beta p = Beta::load(old_distribution, i);
      const Beta q = Beta::load(distribution, i);
      sum += q.log_scale - p.log_scale + (p.alpha - q.alpha) * p.mean_log() +
             (p.beta - q.beta) * p.mean_log_of_rest();
    }
    return sum;
  }

  void apply_fisher(const float* distribution, KlForm /*form*/, float* tangent) const override {
    for (int i = 0; i < size_; ++i) {
      const Beta p = Beta::load(distribution, i);
      const double d_alpha = tangent[i] * Beta::slope(p.alpha);
      const double d_beta = tangent[size_ + i] * Beta::slope(p.beta);
      const double of_both = trigamma(p.alpha + p.beta) * (d_alpha + d_beta);
      tangent[i] = (trigamma(p.alpha) * d_alpha - of_both) * Beta::slope(p.alpha);
      tangent[size_ + i] = (trigamma(p.beta) * d_beta - of_both) * Beta::slope(p.beta);
    }
  }

  Tensor log_probs(const Tensor& outputs, const Tensor& /*available*/,
                   const Tensor& actions) const override {
    const Shapes p(outputs);
    const Tensor within = in_own_units(actions, scales_).clamp(-kEdge, kEdge).to(at::kDouble);
    return ((p.alpha - 1) * ((1 + within) / 2).log() + (p.beta - 1) * ((1 - within) / 2).log() -
            p.log_scale())
        .to(at::kFloat);
  }

  Tensor entropy(const Tensor& outputs, const Tensor& /*available*/) const override {
    const Shapes p(outputs);
    return p.cross_entropy(p).sum(1).to(at::kFloat);
  }

  Tensor kl(const Tensor& old_outputs, const Tensor& outputs, const Tensor& /*available*/,
            KlForm /*form*/) const override {
    const Shapes p(old_outputs);
    return (p.cross_entropy(Shapes(outputs)) - p.cross_entropy(p)).sum(1).to(at::kFloat);
  }

 private:
  /// In doubles, since the logarithms of large shapes' gammas nearly cancel.
  struct Shapes {
    explicit Shapes(const Tensor& outputs) {
      const std::vector<Tensor> both = (at::softplus(outputs).to(at::kDouble) + 1).chunk(2, 1);
      alpha = both[0];
      beta = both[1];
    }

    Tensor log_scale() const {
      return alpha.lgamma() + beta.lgamma() - (alpha + beta).lgamma() + std::numbers::ln2;
    }

    Tensor cross_entropy(const Shapes& q) const {
      const Tensor of_both = (alpha + beta).digamma();
      return q.log_scale() - (q.alpha - 1) * (alpha.digamma() - of_both) -
             (q.beta - 1) * (beta.digamma() - of_both);
    }

    Tensor alpha;
    Tensor beta;
  };

  /// From 0 to 1.
  double share(const float* action, int i) const {
    return (1.0 + std::clamp(scales_[i].from_action(action[i]), -kEdge, kEdge)) / 2;
  }

  int size_;
  double gain_;
  std::vector<ActionScale> scales_;
};

}  // namespace

std::unique_ptr<ActionHead> make_beta_head(double gain, std::vector<ActionScale> scales) {
  return std::make_unique<BetaHead>(gain, std::move(scales));
}

}  // namespace harl
