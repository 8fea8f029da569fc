// The head of MultiBinary actions. `Coins` describes its distributions.
#include <ATen/TensorOperators.h>
#include <ATen/ops/log_sigmoid.h>

#include "harl/models/heads/action_head.hpp"

namespace harl {
namespace {

using at::Tensor;
using Coin = Coins::Coin;

class BernoulliHead : public HeadOf<Coins> {
 public:
  BernoulliHead(int size, double gain) : size_(size), gain_(gain) { rows_ = {size}; }

  std::vector<OutputBlock> output_blocks() const override {
    return {{"act.action_out.linear", size_, gain_}};
  }

  int distribution_width() const override { return 3 * size_; }

  void distribute(ConstMatrix outputs, std::span<const uint8_t* const> available,
                  Matrix distributions) const override {
    for (int row = 0; row < outputs.rows; ++row) {
      rows_.distribute(outputs[row], available[row], distributions[row]);
    }
  }

  double kl(const float* old_distribution, const float* distribution,
            KlForm /*form*/) const override {
    double sum = 0;
    for (int i = 0; i < size_; ++i) {
      const Coin p = Coins::load(old_distribution, i);
      const Coin q = Coins::load(distribution, i);
      sum += p.on * (double{p.log_on} - q.log_on) + (1 - p.on) * (double{p.log_off} - q.log_off);
    }
    return sum;
  }

  void apply_fisher(const float* distribution, KlForm /*form*/, float* tangent) const override {
    for (int i = 0; i < size_; ++i) {
      tangent[i] *= Coins::load(distribution, i).on * (1 - Coins::load(distribution, i).on);
    }
  }

  using HeadOf::entropy;
  using HeadOf::log_probs;
  Tensor log_probs(const Tensor& outputs, const Tensor& available,
                   const Tensor& actions) const override {
    return -cross_entropy(actions, masked(outputs, available)).unsqueeze(1);
  }

  Tensor entropy(const Tensor& outputs, const Tensor& available) const override {
    const Tensor logits = masked(outputs, available);
    return cross_entropy(logits.sigmoid(), logits);
  }

  Tensor kl(const Tensor& old_outputs, const Tensor& outputs, const Tensor& available,
            KlForm /*form*/) const override {
    return cross_entropy(masked(old_outputs, available).sigmoid(), masked(outputs, available)) -
           entropy(old_outputs, available);
  }

 private:
  static Tensor masked(const Tensor& outputs, const Tensor& available) {
    return available.defined() ? outputs.masked_fill(available.logical_not(), Coins::kExcluded)
                               : outputs;
  }

  static Tensor cross_entropy(const Tensor& on, const Tensor& logits) {
    return -(on * at::log_sigmoid(logits) + (1 - on) * at::log_sigmoid(-logits)).sum(1);
  }

  int size_;
  double gain_;
};

}  // namespace

std::unique_ptr<ActionHead> make_bernoulli_head(int size, double gain) {
  return std::make_unique<BernoulliHead>(size, gain);
}

}  // namespace harl
