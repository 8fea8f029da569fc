#include "harl/models/gradient_kernels.hpp"

#include <cmath>

#include "harl/device/block_sum.hpp"

namespace harl {
namespace {

struct InspectionKernel {
  static constexpr int kThreads = kArrayThreads;

  HARL_PORTABLE void operator()(const Block& block) const {
    const BlockPart own(work.size, block.index, span);
    float* gradient = work.gradient + own.first;
    block.each(work.parts == nullptr ? 0 : own.count, [&](int i) {
      const float* parts = work.parts + own.first + i;
      float sum = 0;
      for (int part = 0; part < work.part_count; ++part) sum += parts[part * work.size];
      gradient[i] = sum;
    });
    const double sum =
        block_sum(block, own.count, [&](int i) { return double{gradient[i]} * gradient[i]; });
    block.each(1, [&](int) { block[squares][block.index] = sum; });
    if (block.finishes_last()) conclude(block);
  }

  HARL_PORTABLE void conclude(const Block& block) const {
    const double total = block_sum(block, block.count, [&](int i) { return block[squares][i]; });
    block.each(1, [&](int) {
      int64_t fault = 0;
      while (!std::isfinite(total) && std::isfinite(work.gradient[fault])) ++fault;
      // Adam keeps squares as floats, so a norm that is beyond those is infinite.
      work.inspection[0] = std::sqrt(double{static_cast<float>(total)});
      work.inspection[1] = static_cast<double>(fault);
      work.inspection[2] = work.gradient[fault];
    });
    block.each_row(work.figures, [&](int figure, Lanes lanes) {
      const double sum = lanes.sum(
          work.part_count, [&](int part) { return work.sums[part * work.figures + figure]; });
      lanes.each(1, [&](int) { work.inspection[kInspectedFigures + figure] = sum; });
    });
  }

  GradientInspection work;
  int span;
  /// Each block's sum of squares.
  Attached<double> squares;
};

struct AdamKernel {
  static constexpr int kThreads = kArrayThreads;

  HARL_PORTABLE void operator()(const Block& block) const {
    const AdamStep own = step;  // A copy that the stores below cannot alias.
    const BlockPart part(own.size, block.index);
    const double room = own.largest_norm / (*own.norm + 1e-6);
    const auto scale = static_cast<float>(room < 1 ? room : 1);
    constexpr auto kFirstRate = static_cast<float>(1 - AdamStep::kFirstKept);
    constexpr auto kSecondKept = static_cast<float>(AdamStep::kSecondKept);
    constexpr auto kSecondRate = static_cast<float>(1 - AdamStep::kSecondKept);
    block.each(part.count, [&](int index) {
      const int64_t i = part.first + index;
      const float weight = own.weights[i];
      const float clipped = own.gradient[i] * scale;
      const float slope = clipped + own.weight_decay * weight;
      const float first = own.first[i] + kFirstRate * (slope - own.first[i]);
      const float second = kSecondKept * own.second[i] + kSecondRate * slope * slope;
      own.gradient[i] = clipped;
      own.first[i] = first;
      own.second[i] = second;
      own.weights[i] =
          weight - own.rate * first / (std::sqrt(second) * own.second_scale + own.epsilon);
    });
  }

  AdamStep step;
};

}  // namespace

void launch_inspection(const Queue& queue, const GradientInspection& work) {
  // Adding parts is work enough for a thread to take one element.
  const int span = work.parts == nullptr ? kElementsPerBlock : kArrayThreads;
  const int blocks = BlockPart::of(work.size, span);
  Attachments attachments;
  const InspectionKernel kernel{work, span, attachments.add_room<double>(blocks)};
  launch_blocks(queue, {blocks, kBlockSumBytes}, kernel, std::move(attachments));
}

void launch_adam(const Queue& queue, const AdamStep& step) {
  launch_blocks(queue, {BlockPart::of(step.size)}, AdamKernel{step});
}

}  // namespace harl
