// The head of a Dict's actions, whose parts are drawn independently. Their outputs, distributions,
// actions and masks each follow one another. The one log-probability is that of the whole action.
#include <numeric>

#include <ATen/TensorOperators.h>

#include "harl/core/util/text.hpp"
#include "harl/kernels/scratch.hpp"
#include "harl/models/heads/action_head.hpp"

namespace harl {
namespace {

using at::Tensor;

/// [rows, some columns]. It is undefined if there are none, as a Box's mask is.
Tensor columns_of(const Tensor& matrix, Range columns) {
  return matrix.defined() && columns.size() > 0 ? matrix.narrow(1, columns.begin, columns.size())
                                                : Tensor();
}

class MixedHead : public HostHead {
 public:
  MixedHead(const Space& space, std::vector<std::unique_ptr<ActionHead>> heads) {
    int outputs = 0;
    space.for_each_action_part([&](const Space& own, int first, int entry) {
      std::unique_ptr<ActionHead>& head = heads[parts_.size()];
      const int first_output = outputs;
      for (OutputBlock block : head->output_blocks()) {
        outputs += block.output_width();
        block.name.insert(block.name.find('.'), text(".parts.{}", parts_.size()));
        blocks_.push_back(block);
      }
      const int distribution =
          std::exchange(distribution_width_, distribution_width_ + head->distribution_width());
      parts_.push_back({std::move(head),
                        {first_output, outputs},
                        {first, first + own.action_width()},
                        {entry, entry + own.mask_width()},
                        distribution});
    });
  }

  std::vector<OutputBlock> output_blocks() const override { return blocks_; }
  int distribution_width() const override { return distribution_width_; }

  void distribute(ConstMatrix outputs, std::span<const uint8_t* const> available,
                  Matrix distributions) const override {
    Scratch scratch;
    const std::span<const uint8_t*> masks = scratch.array<const uint8_t*>(available.size());
    for (const Part& part : parts_) {
      std::ranges::transform(available, masks.begin(),
                             [&](const uint8_t* all) { return all ? all + part.mask.begin : all; });
      part.head->distribute(
          outputs.column_block(part.outputs.begin, part.outputs.size()), masks,
          distributions.column_block(part.distribution, part.head->distribution_width()));
    }
  }

  void sample(const float* distribution, RandomStream& random, float* action) const override {
    for (const Part& part : parts_)
      part.head->sample(distribution + part.distribution, random, action + part.action.begin);
  }

  void mode(const float* distribution, float* action) const override {
    for (const Part& part : parts_)
      part.head->mode(distribution + part.distribution, action + part.action.begin);
  }

  void log_probs(const float* distribution, const float* action, float* out) const override {
    *out = 0;
    for (const Part& part : parts_) {
      Scratch scratch;
      const std::span<float> own = scratch.array<float>(part.head->log_prob_width());
      part.head->log_probs(distribution + part.distribution, action + part.action.begin,
                           own.data());
      *out = std::accumulate(own.begin(), own.end(), *out);
    }
  }

  float entropy(const float* distribution) const override {
    float sum = 0;
    for (const Part& part : parts_) sum += part.head->entropy(distribution + part.distribution);
    return sum;
  }

  void backward(const float* distribution, const float* action, const float* d_log_probs,
                float d_entropy, float* d_outputs) const override {
    for (const Part& part : parts_) {
      Scratch scratch;
      const std::span<float> own = scratch.array<float>(part.head->log_prob_width());
      std::ranges::fill(own, *d_log_probs);
      part.head->backward(distribution + part.distribution, action + part.action.begin, own.data(),
                          d_entropy, d_outputs + part.outputs.begin);
    }
  }

  double kl(const float* old_distribution, const float* distribution, KlForm form) const override {
    double sum = 0;
    for (const Part& part : parts_)
      sum += part.head->kl(old_distribution + part.distribution, distribution + part.distribution,
                           form);
    return sum;
  }

  void apply_fisher(const float* distribution, KlForm form, float* tangent) const override {
    for (const Part& part : parts_)
      part.head->apply_fisher(distribution + part.distribution, form, tangent + part.outputs.begin);
  }

  Tensor log_probs(const Tensor& outputs, const Tensor& available,
                   const Tensor& actions) const override {
    return sum_over_parts([&](const Part& part) {
      return part.head
          ->log_probs(columns_of(outputs, part.outputs), columns_of(available, part.mask),
                      columns_of(actions, part.action))
          .sum(1, true);
    });
  }

  Tensor entropy(const Tensor& outputs, const Tensor& available) const override {
    return sum_over_parts([&](const Part& part) {
      return part.head->entropy(columns_of(outputs, part.outputs),
                                columns_of(available, part.mask));
    });
  }

  Tensor kl(const Tensor& old_outputs, const Tensor& outputs, const Tensor& available,
            KlForm form) const override {
    return sum_over_parts([&](const Part& part) {
      return part.head->kl(columns_of(old_outputs, part.outputs), columns_of(outputs, part.outputs),
                           columns_of(available, part.mask), form);
    });
  }

 private:
  struct Part {
    std::unique_ptr<ActionHead> head;
    Range outputs;
    Range action;
    Range mask;
    int distribution;
  };

  Tensor sum_over_parts(FunctionRef<Tensor(const Part&)> term) const {
    Tensor sum;
    for (const Part& part : parts_) sum = sum.defined() ? sum + term(part) : term(part);
    return sum;
  }

  std::vector<Part> parts_;
  std::vector<OutputBlock> blocks_;
  int distribution_width_ = 0;
};

}  // namespace

std::unique_ptr<ActionHead> make_mixed_head(const Space& space,
                                            std::vector<std::unique_ptr<ActionHead>> heads) {
  return std::make_unique<MixedHead>(space, std::move(heads));
}

}  // namespace harl
