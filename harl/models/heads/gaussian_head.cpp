// The head of Box actions. `Normals` describes its outputs and distributions.
#include <cmath>

#include <ATen/TensorOperators.h>
#include <ATen/ops/tensor.h>

#include "harl/device/device.hpp"
#include "harl/models/heads/action_head.hpp"

namespace harl {
namespace {

using at::Tensor;

using Normal = Normals::Normal;

constexpr float kLogRootTwoPi = Normals::kLogRootTwoPi;

class GaussianHead : public HeadOf<Normals> {
 public:
  GaussianHead(int size, double gain, double x_coef, double y_coef, std::vector<ActionScale> scales)
      : size_(size), gain_(gain), scales_(std::move(scales)) {
    rows_ = {size, x_coef, y_coef, scales_};
  }
  GaussianHead(const GaussianHead&) = delete;
  GaussianHead& operator=(const GaussianHead&) = delete;

  std::vector<OutputBlock> output_blocks() const override {
    return {{"act.action_out.fc_mean", size_, gain_},
            {.name = "act.action_out.log_std", .width = size_, .constant = rows_.x_coef}};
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
        if (row == 0 || log_std != outputs[row - 1][size_ + i]) normal = rows_.spread_of(log_std);
        rows_.store_scaled(normal, outputs[row][i], distributions[row], i);
      }
    }
  }

  double kl(const float* old_distribution, const float* distribution,
            KlForm /*form*/) const override {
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

  void apply_fisher(const float* distribution, KlForm /*form*/, float* tangent) const override {
    for (int i = 0; i < size_; ++i) {
      const Normal normal = Normals::load(distribution, i);
      const float deviation = rows_.own_deviation(normal, i);
      tangent[i] /= deviation * deviation;
      tangent[size_ + i] *= 2 * normal.slope * normal.slope;
    }
  }

  using HeadOf::entropy;
  using HeadOf::log_probs;
  Tensor log_probs(const Tensor& outputs, const Tensor& /*available*/,
                   const Tensor& actions) const override {
    const Tensor deviation = deviations(outputs);
    return ((in_own_units(actions) - means(outputs)) / deviation).square() / -2 - deviation.log() -
           kLogRootTwoPi;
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
  Tensor in_own_units(const Tensor& actions) const {
    if (scales_.empty()) return actions;
    std::vector<float> numbers;
    numbers.reserve(2 * scales_.size());
    for (const auto [centre, unit] : scales_) numbers.insert(numbers.end(), {centre, unit});
    const Tensor scales = ComputeDevice::of(actions).upload(at::tensor(numbers)).view({size_, 2});
    return (actions - scales.select(1, 0)) / scales.select(1, 1);
  }

  Tensor means(const Tensor& outputs) const { return outputs.narrow(1, 0, size_); }
  Tensor deviations(const Tensor& outputs) const {
    return (outputs.narrow(1, size_, size_) / rows_.x_coef).sigmoid() * rows_.y_coef;
  }

  int size_;
  double gain_;
  std::vector<ActionScale> scales_;
};

}  // namespace

std::unique_ptr<ActionHead> make_gaussian_head(int size, double gain, double x_coef,
                                               double y_coef) {
  return make_gaussian_head(size, gain, x_coef, y_coef, {});
}

std::unique_ptr<ActionHead> make_gaussian_head(int size, double gain, double x_coef, double y_coef,
                                               std::vector<ActionScale> scales) {
  return std::make_unique<GaussianHead>(size, gain, x_coef, y_coef, std::move(scales));
}

}  // namespace harl
