#include <cmath>

#include <ATen/TensorOperators.h>
#include <ATen/ops/tensor.h>

#include "harl/device/device.hpp"
#include "harl/models/heads/box_heads.hpp"

namespace harl {
namespace {

using at::Tensor;
using Normal = Normals::Normal;

constexpr float kLogRootTwoPi = Normals::kLogRootTwoPi;

/// Its outputs are the means, the logarithms of the deviations, and the noise. A distribution is a
/// `Normal` for each dimension, and then the noise.
class SdeHead : public GaussianHead {
 public:
  SdeHead(int size, double gain, std::optional<double> first_log_std,
          std::vector<ActionScale> scales)
      : GaussianHead(size, gain, 1, 1, std::move(scales)), first_log_std_(first_log_std) {}

  bool has_kernel() const override { return false; }
  int distribution_width() const override { return 5 * size_; }

  std::vector<OutputBlock> output_blocks() const override {
    std::vector<OutputBlock> blocks = GaussianHead::output_blocks();
    blocks[1].constant = first_log_std_;
    blocks[1].is_exploration = true;
    return blocks;
  }

  void distribute(ConstMatrix outputs, std::span<const uint8_t* const> /*available*/,
                  Matrix distributions) const override {
    for (int row = 0; row < outputs.rows; ++row) {
      for (int i = 0; i < size_; ++i) {
        const float log_deviation = outputs[row][size_ + i];
        rows_.store_scaled({0, std::exp(log_deviation), log_deviation, 1}, outputs[row][i],
                           distributions[row], i);
        distributions[row][4 * size_ + i] = outputs[row][2 * size_ + i] * rows_.scale_of(i).unit;
      }
    }
  }

  void sample(const float* distribution, RandomStream& /*random*/, float* action) const override {
    for (int i = 0; i < size_; ++i)
      action[i] = Normals::load(distribution, i).mean + distribution[4 * size_ + i];
  }

  Tensor deviations(const Tensor& outputs) const override {
    return outputs.narrow(1, size_, size_).exp();
  }

 private:
  std::optional<double> first_log_std_;
};

}  // namespace

GaussianHead::GaussianHead(int size, double gain, double x_coef, double y_coef,
                           std::vector<ActionScale> scales)
    : size_(size), gain_(gain), scales_(std::move(scales)) {
  rows_ = {size, x_coef, y_coef, scales_};
}

std::vector<OutputBlock> GaussianHead::output_blocks() const {
  return {{"act.action_out.fc_mean", size_, gain_},
          {.name = "act.action_out.log_std", .width = size_, .constant = rows_.x_coef}};
}

void GaussianHead::distribute(ConstMatrix outputs, std::span<const uint8_t* const> /*available*/,
                              Matrix distributions) const {
  for (int i = 0; i < size_; ++i) {
    Normal normal{};
    for (int row = 0; row < outputs.rows; ++row) {
      // The standard network's deviation is the same in every row.
      const float log_std = outputs[row][size_ + i];
      if (row == 0 || log_std != outputs[row - 1][size_ + i]) normal = rows_.spread_of(log_std);
      rows_.store_scaled(normal, outputs[row][i], distributions[row], i);
    }
  }
}

double GaussianHead::kl(const float* old_distribution, const float* distribution,
                        KlForm /*form*/) const {
  double sum = 0;
  for (int i = 0; i < size_; ++i) {
    const Normal p = Normals::load(old_distribution, i);
    const Normal q = Normals::load(distribution, i);
    const double shift = (double{p.mean} - q.mean) / q.deviation;
    const double ratio = double{p.deviation} / q.deviation;
    sum += (ratio * ratio + shift * shift - 1) / 2 + q.log_deviation - p.log_deviation;
  }
  return sum;
}

void GaussianHead::apply_fisher(const float* distribution, KlForm /*form*/, float* tangent) const {
  for (int i = 0; i < size_; ++i) {
    const Normal normal = Normals::load(distribution, i);
    const float deviation = rows_.own_deviation(normal, i);
    tangent[i] /= deviation * deviation;
    tangent[size_ + i] *= 2 * normal.slope * normal.slope;
  }
}

Tensor GaussianHead::log_probs(const Tensor& outputs, const Tensor& /*available*/,
                               const Tensor& actions) const {
  const Tensor deviation = deviations(outputs);
  return ((in_own_units(actions, scales_) - means(outputs)) / deviation).square() / -2 -
         deviation.log() - kLogRootTwoPi;
}

Tensor GaussianHead::entropy(const Tensor& outputs, const Tensor& /*available*/) const {
  return (deviations(outputs).log() + (0.5 + kLogRootTwoPi)).sum(1);
}

Tensor GaussianHead::kl(const Tensor& old_outputs, const Tensor& outputs,
                        const Tensor& /*available*/, KlForm /*form*/) const {
  const Tensor deviation = deviations(outputs);
  const Tensor shift = (means(old_outputs) - means(outputs)) / deviation;
  const Tensor ratio = deviations(old_outputs) / deviation;
  return ((ratio.square() + shift.square() - 1) / 2 - ratio.log()).sum(1);
}

Tensor GaussianHead::means(const Tensor& outputs) const { return outputs.narrow(1, 0, size_); }

Tensor GaussianHead::deviations(const Tensor& outputs) const {
  return (outputs.narrow(1, size_, size_) / rows_.x_coef).sigmoid() * rows_.y_coef;
}

Tensor in_own_units(const Tensor& actions, std::span<const ActionScale> scales) {
  if (scales.empty()) return actions;
  std::vector<float> numbers;
  numbers.reserve(2 * scales.size());
  for (const auto [centre, unit] : scales) numbers.insert(numbers.end(), {centre, unit});
  const Tensor pairs = ComputeDevice::of(actions).upload(at::tensor(numbers)).view({-1, 2});
  return (actions - pairs.select(1, 0)) / pairs.select(1, 1);
}

std::unique_ptr<GaussianHead> make_sde_head(int size, double gain,
                                            std::optional<double> first_log_std,
                                            std::vector<ActionScale> scales) {
  return std::make_unique<SdeHead>(size, gain, first_log_std, std::move(scales));
}

std::unique_ptr<ActionHead> make_gaussian_head(int size, double gain, double x_coef,
                                               double y_coef) {
  return make_gaussian_head(size, gain, x_coef, y_coef, {});
}

std::unique_ptr<ActionHead> make_gaussian_head(int size, double gain, double x_coef, double y_coef,
                                               std::vector<ActionScale> scales) {
  return std::make_unique<GaussianHead>(size, gain, x_coef, y_coef, std::move(scales));
}

}  // namespace harl
