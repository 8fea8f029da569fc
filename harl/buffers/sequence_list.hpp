#pragma once

#include "harl/buffers/batch.hpp"
#include "harl/core/system/kernel.hpp"

namespace harl {

/// A batch's sequences, as a kernel sees them. All the chunks of a rollout, in their order, are
/// described and not listed.
struct SequenceList {
  /// There must be one.
  static SequenceList of(std::span<const Sequence> sequences, Attachments& attachments);

  HARL_PORTABLE Sequence at(const Block& block, int index) const {
    if (listed.count > 0) return block[listed][index];
    const int chunks = (steps + longest - 1) / longest;
    const int start = index / envs % chunks * longest;
    return {index / envs / chunks, index % envs, start, std::min(longest, steps - start)};
  }

  /// Step number `offset` of a sequence, or padding if it has fewer.
  HARL_PORTABLE Step step(const Block& block, int index, int offset) const {
    const Sequence own = at(block, index);
    return {own.track, own.start + std::min(offset, own.length - 1), own.env, offset >= own.length};
  }

  int count = 0;
  int longest = 0;
  Attached<Sequence> listed{};
  /// Those of the rollout, if there is no list.
  int steps = 0;
  int envs = 0;
};

}  // namespace harl
