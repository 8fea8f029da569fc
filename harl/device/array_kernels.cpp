#include "harl/device/array_kernels.hpp"

#include <cmath>

#include "harl/buffers/sequence_list.hpp"
#include "harl/device/block_sum.hpp"

namespace harl {
namespace {

struct AssignmentKernel {
  static constexpr int kThreads = kArrayThreads;

  HARL_PORTABLE void operator()(const Block& block) const {
    const BlockPart own(size, block.index);
    block.each(own.count, [&](int i) {
      float sum = constant;
      for (const float* term : block[terms]) sum += term[own.first + i];
      for (float* target : block[targets]) target[own.first + i] = sum;
    });
  }

  int64_t size;
  Attached<float*> targets;
  Attached<const float*> terms;
  float constant;
};

/// `Steps` gives each block a part, of `count` items. `sum(item, term)` adds up `term(value)` over
/// the numbers of one.
template <class Steps>
struct TotalsKernel {
  static constexpr int kThreads = kArrayThreads;

  HARL_PORTABLE void operator()(const Block& block) const {
    const auto own = steps.part_of(block);
    const auto total = [&](const auto& term) {
      return block_sum(block, own.count, [&](int i) { return own.sum(i, term); });
    };
    const Totals part{total([](double) { return 1.0; }), total([](double x) { return x; }),
                      total([](double x) { return x * x; })};
    const std::span<Totals> all = block[parts];
    block.each(1, [&](int) { all[block.index] = part; });
    if (!block.finishes_last()) return;

    const Totals whole{block_sum(block, block.count, [&](int i) { return all[i].count; }),
                       block_sum(block, block.count, [&](int i) { return all[i].sum; }),
                       block_sum(block, block.count, [&](int i) { return all[i].squares; })};
    block.each(1, [&](int) { *totals = whole; });
  }

  Steps steps;
  Attached<Totals> parts;
  Totals* totals;
};

template <class Term>
HARL_PORTABLE double term_at(const Series& series, int64_t index, const Term& term) {
  return series.kept == nullptr || series.kept[index] != 0 ? term(series.values[index]) : 0;
}

/// A block takes part of one series.
struct WholeSeries {
  struct Part : BlockPart {
    template <class Term>
    HARL_PORTABLE double sum(int index, const Term& term) const {
      return term_at(series, first + index, term);
    }

    Series series;
  };

  int blocks() const { return all.count * BlockPart::of(size); }

  HARL_PORTABLE Part part_of(const Block& block) const {
    const int each = BlockPart::of(size);
    return {{size, block.index % each}, block[all][block.index / each]};
  }

  Attached<Series> all;
  int64_t size;
};

/// A block takes some sequences.
struct SeriesOfBatch {
  static constexpr int kSequencesPerBlock = 512;

  struct Part : BlockPart {
    template <class Term>
    HARL_PORTABLE double sum(int index, const Term& term) const {
      const Sequence own = batch.sequences.at(block, static_cast<int>(first + index));
      double total = 0;
      for (int64_t t = own.start; t < own.start + own.length; ++t) {
        total += term_at(block[batch.all][own.track], t * batch.envs + own.env, term);
      }
      return total;
    }

    const Block& block;
    const SeriesOfBatch& batch;
  };

  /// One, even without any sequence.
  int blocks() const { return std::max(BlockPart::of(sequences.count, kSequencesPerBlock), 1); }

  HARL_PORTABLE Part part_of(const Block& block) const {
    return {{sequences.count, block.index, kSequencesPerBlock}, block, *this};
  }

  Attached<Series> all;
  SequenceList sequences;
  int envs;
};

template <class Steps>
void launch_totals_of(const Queue& queue, const Steps& steps, Attachments& attachments,
                      Totals* totals) {
  const TotalsKernel<Steps> kernel{steps, attachments.add_room<Totals>(steps.blocks()), totals};
  launch_blocks(queue, {steps.blocks(), kBlockSumBytes}, kernel, std::move(attachments));
}

struct StandardizingKernel {
  static constexpr int kThreads = kArrayThreads;

  HARL_PORTABLE void operator()(const Block& block) const {
    const WholeSeries::Part own = steps.part_of(block);
    const double mean = totals->mean();
    const double scale = totals->count > 0 ? 1 / (std::sqrt(totals->variance()) + 1e-5) : 1;
    float* values = own.series.values + own.first;
    block.each(own.count,
               [&](int i) { values[i] = static_cast<float>((values[i] - mean) * scale); });
  }

  WholeSeries steps;
  const Totals* totals;
};

}  // namespace

void launch_assignment(const Queue& queue, int64_t size, std::span<float* const> targets,
                       std::span<const float* const> terms, float constant) {
  Attachments attachments;
  const AssignmentKernel kernel{size, attachments.add(targets), attachments.add(terms), constant};
  launch_blocks(queue, {BlockPart::of(size)}, kernel, std::move(attachments));
}

void launch_totals(const Queue& queue, std::span<const Series> series, int64_t size,
                   Totals* totals) {
  Attachments attachments;
  launch_totals_of(queue, WholeSeries{attachments.add(series), size}, attachments, totals);
}

void launch_totals(const Queue& queue, std::span<const Series> series, int envs,
                   std::span<const Sequence> sequences, Totals* totals) {
  Attachments attachments;
  const SeriesOfBatch steps{
      attachments.add(series),
      sequences.empty() ? SequenceList() : SequenceList::of(sequences, attachments), envs};
  launch_totals_of(queue, steps, attachments, totals);
}

void launch_standardizing(const Queue& queue, std::span<const Series> series, int64_t size,
                          const Totals* totals) {
  Attachments attachments;
  const WholeSeries steps{attachments.add(series), size};
  launch_blocks(queue, {steps.blocks()}, StandardizingKernel{steps, totals},
                std::move(attachments));
}

}  // namespace harl
