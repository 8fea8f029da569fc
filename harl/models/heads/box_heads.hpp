// The heads of Box actions.
#pragma once

#include <optional>

#include "harl/models/heads/action_head.hpp"

namespace harl {

/// `Normals` describes its outputs and distributions.
class GaussianHead : public HeadOf<Normals> {
 public:
  GaussianHead(int size, double gain, double x_coef, double y_coef,
               std::vector<ActionScale> scales);
  GaussianHead(const GaussianHead&) = delete;
  GaussianHead& operator=(const GaussianHead&) = delete;

  std::vector<OutputBlock> output_blocks() const override;
  int distribution_width() const override { return 4 * size_; }
  int log_prob_width() const override { return size_; }

  void distribute(ConstMatrix outputs, std::span<const uint8_t* const> available,
                  Matrix distributions) const override;
  double kl(const float* old_distribution, const float* distribution, KlForm form) const override;
  void apply_fisher(const float* distribution, KlForm form, float* tangent) const override;

  using HeadOf::entropy;
  using HeadOf::log_probs;
  at::Tensor log_probs(const at::Tensor& outputs, const at::Tensor& available,
                       const at::Tensor& actions) const override;
  at::Tensor entropy(const at::Tensor& outputs, const at::Tensor& available) const override;
  at::Tensor kl(const at::Tensor& old_outputs, const at::Tensor& outputs,
                const at::Tensor& available, KlForm form) const override;

  /// Both are [rows, size], in the head's units.
  at::Tensor means(const at::Tensor& outputs) const;
  virtual at::Tensor deviations(const at::Tensor& outputs) const;

 protected:
  int size_;

 private:
  double gain_;
  std::vector<ActionScale> scales_;
};

/// [rows, dimensions] in a head's units. `scales` is empty, or has one for each dimension.
at::Tensor in_own_units(const at::Tensor& actions, std::span<const ActionScale> scales);

/// A Gaussian whose deviations and noise come from the network's gSDE block.
std::unique_ptr<GaussianHead> make_sde_head(int size, double gain,
                                            std::optional<double> first_log_std,
                                            std::vector<ActionScale> scales);

/// What is added to the divisor of a Beta's mode, so that a flat one has the middle.
inline constexpr float kBetaModeFloor = 1e-6F;

/// In these two, the head's units go from -1 to 1, and `scales` has one for each dimension.
std::unique_ptr<ActionHead> make_squashed_head(std::unique_ptr<GaussianHead> unscaled,
                                               std::vector<ActionScale> scales);
std::unique_ptr<ActionHead> make_beta_head(double gain, std::vector<ActionScale> scales);

}  // namespace harl
