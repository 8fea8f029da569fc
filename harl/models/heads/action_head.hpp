#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "harl/core/util/random.hpp"
#include "harl/kernels/matrix.hpp"
#include "harl/models/architecture.hpp"
#include "harl/models/heads/distributions.hpp"

namespace at {
class Tensor;
}  // namespace at

namespace harl {

enum class KlForm {
  kExact,
  /// For a categorical: the unweighted sum of q/p - 1 - log(q/p) over the available actions.
  kHarl,
};

/// Makes a distribution over actions of a network's outputs. It has no parameters of its own.
///
/// The row form works on a "distribution": `distribution_width()` floats whose layout is the head's
/// business. Both paths sample with it. The tensor form serves autograd.
class ActionHead {
 public:
  static std::unique_ptr<ActionHead> make(const Space& space, const Config& config);
  virtual ~ActionHead() = default;

  virtual std::vector<OutputBlock> output_blocks() const = 0;
  virtual int distribution_width() const = 0;
  /// One for each dimension of a Box. Otherwise one, that of the whole action.
  virtual int log_prob_width() const { return 1; }

  /// Whether a GPU's kernels have its row form, which is then `distributions`. That lasts as long
  /// as the head.
  virtual bool has_kernel() const { return true; }
  virtual Distributions distributions() const = 0;

  /// `available` has each row's action mask, or null where every action is available.
  virtual void distribute(ConstMatrix outputs, std::span<const uint8_t* const> available,
                          Matrix distributions) const = 0;

  virtual void sample(const float* distribution, RandomStream& random, float* action) const = 0;
  virtual void mode(const float* distribution, float* action) const = 0;
  virtual void log_probs(const float* distribution, const float* action, float* out) const = 0;
  virtual float entropy(const float* distribution) const = 0;
  /// Writes the gradient of the outputs, given those of the log-probabilities and the entropy.
  virtual void backward(const float* distribution, const float* action, const float* d_log_probs,
                        float d_entropy, float* d_outputs) const = 0;
  virtual double kl(const float* old_distribution, const float* distribution,
                    KlForm form) const = 0;
  /// Multiplies a change of the outputs by the Hessian of `kl` at no change, in place.
  virtual void apply_fisher(const float* distribution, KlForm form, float* tangent) const = 0;

  /// [rows, log_prob_width]. `available` is [rows, mask width] of bool, or undefined.
  virtual at::Tensor log_probs(const at::Tensor& outputs, const at::Tensor& available,
                               const at::Tensor& actions) const = 0;
  /// [rows]
  virtual at::Tensor entropy(const at::Tensor& outputs, const at::Tensor& available) const = 0;
  /// [rows]
  virtual at::Tensor kl(const at::Tensor& old_outputs, const at::Tensor& outputs,
                        const at::Tensor& available, KlForm form) const = 0;
};

/// A head that acts by one of the `Distributions`.
template <class Rows>
class HeadOf : public ActionHead {
 public:
  Distributions distributions() const final { return rows_; }
  void sample(const float* distribution, RandomStream& random, float* action) const override {
    rows_.sample(distribution, random, action);
  }
  void mode(const float* distribution, float* action) const final {
    rows_.mode(distribution, action);
  }
  void log_probs(const float* distribution, const float* action, float* out) const final {
    rows_.log_probs(distribution, action, out);
  }
  float entropy(const float* distribution) const override { return rows_.entropy(distribution); }
  void backward(const float* distribution, const float* action, const float* d_log_probs,
                float d_entropy, float* d_outputs) const override {
    rows_.backward(distribution, action, d_log_probs, d_entropy, d_outputs);
  }
  using ActionHead::entropy;
  using ActionHead::log_probs;

 protected:
  Rows rows_{};
};

/// A head that a GPU's kernels lack. There it acts from the host, and learns through LibTorch.
class HostHead : public ActionHead {
 public:
  bool has_kernel() const final { return false; }
  Distributions distributions() const final;
};

std::unique_ptr<ActionHead> make_categorical_head(const Space& space, double gain);
std::unique_ptr<ActionHead> make_bernoulli_head(int size, double gain);
std::unique_ptr<ActionHead> make_gaussian_head(int size, double gain, double x_coef, double y_coef);
/// `scales` is empty, or has one for each dimension.
std::unique_ptr<ActionHead> make_gaussian_head(int size, double gain, double x_coef, double y_coef,
                                               std::vector<ActionScale> scales);

/// For a Dict, of a head for each of the parts that `Space::for_each_action_part` visits.
std::unique_ptr<ActionHead> make_mixed_head(const Space& space,
                                            std::vector<std::unique_ptr<ActionHead>> heads);

}  // namespace harl
