// The head of Discrete and MultiDiscrete actions. `Categoricals` describes its distributions.
#include <algorithm>
#include <cmath>

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>

#include "harl/core/util/range.hpp"
#include "harl/core/util/text.hpp"
#include "harl/kernels/elementwise.hpp"
#include "harl/kernels/scratch.hpp"
#include "harl/models/heads/action_head.hpp"

namespace harl {
namespace {

using at::Tensor;

constexpr float kExcluded = Categoricals::kExcluded;

bool is_available(float log_prob) { return log_prob > kExcluded / 2; }

class CategoricalHead : public HeadOf<Categoricals> {
 public:
  CategoricalHead(const Space& space, double gain)
      : single_(space.kind() == Space::Kind::kDiscrete), gain_(gain) {
    for (const int count : space.counts()) {
      parts_.push_back({choices_, choices_ + count});
      choices_ += count;
    }
    rows_ = {parts_, choices_};
  }

  std::vector<OutputBlock> output_blocks() const override {
    std::vector<OutputBlock> blocks;
    blocks.reserve(parts_.size());
    for (const Range part : parts_) {
      blocks.push_back(
          {single_ ? "act.action_out.linear" : text("act.action_outs.{}.linear", blocks.size()),
           part.size(), gain_});
    }
    return blocks;
  }

  int distribution_width() const override { return 2 * choices_ + static_cast<int>(parts_.size()); }

  /// The exponentials and logarithms of all rows are taken together, in full vectors.
  void distribute(ConstMatrix outputs, std::span<const uint8_t* const> available,
                  Matrix distributions) const override {
    Scratch scratch;
    const size_t rows = outputs.rows;
    const std::span<float> weights = scratch.array<float>(rows * choices_);
    const std::span<float> totals = scratch.array<float>(rows * parts_.size());
    const std::span<float> log_totals = scratch.array<float>(totals.size());

    for (int row = 0; row < outputs.rows; ++row) {
      rows_.shift_logits(outputs[row], available[row], distributions[row],
                         &weights[row * choices_]);
    }
    exponentiate(weights);
    for (size_t row = 0, index = 0; row < rows; ++row) {
      for (const Range part : parts_) {
        log_totals[index] = totals[index] = Categoricals::total_of(part, &weights[row * choices_]);
        ++index;
      }
    }
    take_logarithms(log_totals);
    for (int row = 0, index = 0; row < outputs.rows; ++row) {
      float* log_p = distributions[row];
      float* entropies = log_p + 2 * choices_;
      for (const Range part : parts_) {
        *entropies++ = rows_.normalize(part, &weights[row * choices_], totals[index],
                                       log_totals[index], log_p);
        ++index;
      }
    }
  }

  double kl(const float* old_distribution, const float* distribution, KlForm form) const override {
    double sum = 0;
    for (int i = 0; i < choices_; ++i) {
      if (!is_available(old_distribution[i])) continue;
      const double log_ratio = double{distribution[i]} - old_distribution[i];
      sum += form == KlForm::kHarl ? std::expm1(log_ratio) - log_ratio
                                   : -log_ratio * old_distribution[choices_ + i];
    }
    return sum;
  }

  /// Both forms are half a weighted sum of squared changes of log-probability, to second order.
  void apply_fisher(const float* distribution, KlForm form, float* tangent) const override {
    const float* p = distribution + choices_;
    for (const Range part : parts_) {
      float mean = 0;
      for (int i = part.begin; i < part.end; ++i) mean += p[i] * tangent[i];
      float total = 0;
      for (int i = part.begin; i < part.end; ++i) {
        const float weight = form == KlForm::kHarl && is_available(distribution[i]) ? 1 : p[i];
        tangent[i] = weight * (tangent[i] - mean);
        total += tangent[i];
      }
      for (int i = part.begin; i < part.end; ++i) tangent[i] -= p[i] * total;
    }
  }

  using HeadOf::entropy;
  using HeadOf::log_probs;
  Tensor log_probs(const Tensor& outputs, const Tensor& available,
                   const Tensor& actions) const override {
    const Tensor log_p = log_softmax(outputs, available);
    std::vector<Tensor> chosen;
    chosen.reserve(parts_.size());
    for (const Range part : parts_) {
      const Tensor choice = actions.narrow(1, std::ssize(chosen), 1).to(at::kLong);
      chosen.push_back(log_p.gather(1, choice + part.begin));
    }
    return at::cat(chosen, 1).sum(1, true);
  }

  Tensor entropy(const Tensor& outputs, const Tensor& available) const override {
    const Tensor log_p = log_softmax(outputs, available);
    return -(log_p.exp() * only_available(log_p, available)).sum(1);
  }

  Tensor kl(const Tensor& old_outputs, const Tensor& outputs, const Tensor& available,
            KlForm form) const override {
    const Tensor old_log_p = log_softmax(old_outputs, available);
    const Tensor log_ratio = only_available(log_softmax(outputs, available) - old_log_p, available);
    return (form == KlForm::kHarl ? log_ratio.expm1() - log_ratio : -log_ratio * old_log_p.exp())
        .sum(1);
  }

 private:
  static Tensor only_available(const Tensor& values, const Tensor& available) {
    return available.defined() ? values.masked_fill(available.logical_not(), 0) : values;
  }

  Tensor log_softmax(const Tensor& outputs, const Tensor& available) const {
    const Tensor logits =
        available.defined() ? outputs.masked_fill(available.logical_not(), kExcluded) : outputs;
    std::vector<Tensor> parts;
    parts.reserve(parts_.size());
    for (const Range part : parts_) {
      parts.push_back(logits.narrow(1, part.begin, part.size()).log_softmax(1));
    }
    return at::cat(parts, 1);
  }

  bool single_;
  double gain_;
  int choices_ = 0;
  std::vector<Range> parts_;
};

}  // namespace

std::unique_ptr<ActionHead> make_categorical_head(const Space& space, double gain) {
  return std::make_unique<CategoricalHead>(space, gain);
}

}  // namespace harl
