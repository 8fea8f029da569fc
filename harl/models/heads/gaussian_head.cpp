// Box actions: an independent normal for each dimension. The outputs are the means, then `log_std`,
// with std = y_coef * sigmoid(log_std / x_coef). A distribution is four numbers a dimension.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include <ATen/TensorOperators.h>

#include "harl/models/heads/action_head.hpp"

namespace harl {
namespace {

using at::Tensor;

constexpr float kLogRootTwoPi = 0.9189385332046727F;

struct Normal {
  float mean;
  float deviation;
  float log_deviation;
  /// The slope of `log_deviation` in the output that it comes from.
  float slope;
};

class GaussianHead : public ActionHead {
 public:
  GaussianHead(int size, double gain, double x_coef, double y_coef)
      : size_(size), gain_(gain), x_coef_(x_coef), y_coef_(y_coef) {}

  std::vector<OutputBlock> output_blocks() const override {
    return {{"act.action_out.fc_mean", size_, gain_},
            {.name = "act.action_out.log_std", .width = size_, .constant = x_coef_}};
  }

  int distribution_width() const override { return 4 * size_; }
  int log_prob_width() const override { return size_; }

  void distribute(ConstMatrix outputs, std::span<const uint8_t* const> /*available*/,
                  Matrix distributions) const override {
    for (int i = 0; i < size_; ++i) {
      Normal normal{};
      for (int row = 0; row < outputs.rows; ++row) {
        // The standard network's deviation is the same in every row.
        const float log_std = outputs[row][size_ + i];
        if (row == 0 || log_std != outputs[row - 1][size_ + i]) normal = with_spread(log_std);
        normal.mean = outputs[row][i];
        std::ranges::copy(std::bit_cast<std::array<float, 4>>(normal), distributions[row] + 4 * i);
      }
    }
  }

  void sample(const float* distribution, RandomStream& random, float* action) const override {
    for (int i = 0; i < size_; ++i) {
      const Normal normal = dimension(distribution, i);
      action[i] = normal.mean + normal.deviation * random.normal();
    }
  }

  void mode(const float* distribution, float* action) const override {
    for (int i = 0; i < size_; ++i) action[i] = dimension(distribution, i).mean;
  }

  void log_probs(const float* distribution, const float* action, float* out) const override {
    for (int i = 0; i < size_; ++i) {
      const Normal normal = dimension(distribution, i);
      const float z = (action[i] - normal.mean) / normal.deviation;
      out[i] = -z * z / 2 - normal.log_deviation - kLogRootTwoPi;
    }
  }

  float entropy(const float* distribution) const override {
    float sum = 0;
    for (int i = 0; i < size_; ++i) {
      sum += 0.5F + kLogRootTwoPi + dimension(distribution, i).log_deviation;
    }
    return sum;
  }

  void backward(const float* distribution, const float* action, const float* d_log_probs,
                float d_entropy, float* d_outputs) const override {
    for (int i = 0; i < size_; ++i) {
      const Normal normal = dimension(distribution, i);
      const float z = (action[i] - normal.mean) / normal.deviation;
      d_outputs[i] = d_log_probs[i] * z / normal.deviation;
      d_outputs[size_ + i] = (d_log_probs[i] * (z * z - 1) + d_entropy) * normal.slope;
    }
  }

  double kl(const float* old_distribution, const float* distribution,
            KlForm /*form*/) const override {
    double sum = 0;
    for (int i = 0; i < size_; ++i) {
      const Normal p = dimension(old_distribution, i);
      const Normal q = dimension(distribution, i);
      const double shift = (double{p.mean} - q.mean) / q.deviation;
      const double ratio = double{p.deviation} / q.deviation;
      sum += (ratio * ratio + shift * shift - 1) / 2 + q.log_deviation - p.log_deviation;
    }
    return sum;
  }

  void apply_fisher(const float* distribution, KlForm /*form*/, float* tangent) const override {
    for (int i = 0; i < size_; ++i) {
      const Normal normal = dimension(distribution, i);
      tangent[i] /= normal.deviation * normal.deviation;
      tangent[size_ + i] *= 2 * normal.slope * normal.slope;
    }
  }

  Tensor log_probs(const Tensor& outputs, const Tensor& /*available*/,
                   const Tensor& actions) const override {
    const Tensor deviation = deviations(outputs);
    return ((actions - means(outputs)) / deviation).square() / -2 - deviation.log() - kLogRootTwoPi;
  }

  Tensor entropy(const Tensor& outputs, const Tensor& /*available*/) const override {
    return (deviations(outputs).log() + (0.5 + kLogRootTwoPi)).sum(1);
  }

  Tensor kl(const Tensor& old_outputs, const Tensor& outputs, const Tensor& /*available*/,
            KlForm /*form*/) const override {
    const Tensor deviation = deviations(outputs);
    const Tensor shift = (means(old_outputs) - means(outputs)) / deviation;
    const Tensor ratio = deviations(old_outputs) / deviation;
    return ((ratio.square() + shift.square() - 1) / 2 - ratio.log()).sum(1);
  }

 private:
  static Normal dimension(const float* distribution, int index) {
    const float* at = distribution + 4 * index;
    return {at[0], at[1], at[2], at[3]};
  }

  Normal with_spread(float log_std) const {
    const double share = 1 / (1 + std::exp(-log_std / x_coef_));
    return {.deviation = static_cast<float>(y_coef_ * share),
            .log_deviation = static_cast<float>(std::log(y_coef_ * share)),
            .slope = static_cast<float>((1 - share) / x_coef_)};
  }

  Tensor means(const Tensor& outputs) const { return outputs.narrow(1, 0, size_); }
  Tensor deviations(const Tensor& outputs) const {
    return (outputs.narrow(1, size_, size_) / x_coef_).sigmoid() * y_coef_;
  }

  int size_;
  double gain_;
  double x_coef_;
  double y_coef_;
};

}  // namespace

std::unique_ptr<ActionHead> make_gaussian_head(int size, double gain, double x_coef,
                                               double y_coef) {
  return std::make_unique<GaussianHead>(size, gain, x_coef, y_coef);
}

}  // namespace harl
