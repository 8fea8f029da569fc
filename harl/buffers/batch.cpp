#include "harl/buffers/batch.hpp"

#include <algorithm>

namespace harl {

std::vector<Sequence> cut_into_chunks(int tracks, int steps, int envs, int length) {
  length = std::min(length, steps);
  std::vector<Sequence> chunks;
  chunks.reserve(static_cast<size_t>(tracks) * envs * divide_up(steps, length));
  for (int track = 0; track < tracks; ++track) {
    for (int start = 0; start < steps; start += length) {
      for (int env = 0; env < envs; ++env) {
        chunks.push_back({track, env, start, std::min(length, steps - start)});
      }
    }
  }
  return chunks;
}

MinibatchSampler::MinibatchSampler(std::vector<Sequence> chunks, int parts)
    : chunks_(std::move(chunks)), parts_(std::min(parts, static_cast<int>(chunks_.size()))) {}

void MinibatchSampler::shuffle(RandomStream& random) {
  // The order within a minibatch changes nothing but the rounding, and memory order is fastest.
  if (parts_ > 1) random.shuffle(std::span(chunks_));
}

std::span<const Sequence> MinibatchSampler::part(int index) const {
  const Range range = even_part(static_cast<int>(chunks_.size()), parts_, index);
  return std::span(chunks_).subspan(range.begin, range.size());
}

}  // namespace harl
