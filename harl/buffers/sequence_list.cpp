#include "harl/buffers/sequence_list.hpp"

#include <algorithm>

namespace harl {
namespace {

/// Whether they are what `cut_into_chunks` gives.
bool are_all_chunks(std::span<const Sequence> sequences, int steps, int envs) {
  const int length = sequences.front().length;
  Sequence next{0, 0, 0, 0};
  for (const Sequence& own : sequences) {
    if (own.track != next.track || own.env != next.env || own.start != next.start ||
        own.length != std::min(length, steps - next.start)) {
      return false;
    }
    if (++next.env < envs) continue;
    next = next.start + length < steps ? Sequence{next.track, 0, next.start + length, 0}
                                       : Sequence{next.track + 1, 0, 0, 0};
  }
  return true;
}

}  // namespace

SequenceList SequenceList::of(std::span<const Sequence> sequences, Attachments& attachments) {
  const int count = static_cast<int>(sequences.size());
  const int steps = sequences.back().start + sequences.back().length;
  const int envs = sequences.back().env + 1;
  if (are_all_chunks(sequences, steps, envs)) {
    return {count, sequences.front().length, {}, steps, envs};
  }
  return {count, std::ranges::max(sequences, {}, &Sequence::length).length,
          attachments.add(sequences)};
}

}  // namespace harl
