#include "harl/buffers/batch.hpp"

#include <algorithm>

namespace harl {

std::vector<Sequence> cut_into_chunks(int tracks, int steps, int envs, int length) {
  length = std::min(length, steps);
  std::vector<Sequence> chunks(static_cast<size_t>(tracks) * envs * divide_up(steps, length));
  auto chunk = chunks.begin();
  for (int track = 0; track < tracks; ++track) {
    for (int start = 0; start < steps; start += length) {
      for (int env = 0; env < envs; ++env) {
        *chunk++ = {track, env, start, std::min(length, steps - start)};
      }
    }
  }
  return chunks;
}

std::vector<Sequence> for_whole_team(std::span<const Sequence> sequences, int tracks) {
  std::vector<Sequence> all;
  for (const auto [first, env, start, length] : sequences) {
    for (int track = 0; first == 0 && track < tracks; ++track)
      all.push_back({track, env, start, length});
  }
  return all;
}

MinibatchSampler::MinibatchSampler(int tracks, int steps, Shard envs, int chunk_length, int parts)
    : envs_(parts > 1 ? envs : Shard{{0, envs.own.size()}, envs.own.size()}),
      chunks_(cut_into_chunks(tracks, steps, envs_.total, chunk_length)),
      parts_(std::min(parts, static_cast<int>(chunks_.size()))) {}

void MinibatchSampler::shuffle(RandomStream& random) {
  // The order within a minibatch changes nothing but the rounding, and memory order is fastest.
  if (parts_ > 1) random.shuffle(std::span(chunks_));
}

std::span<const Sequence> MinibatchSampler::part(int index) {
  const Range range = even_part(static_cast<int>(chunks_.size()), parts_, index);
  const std::span<const Sequence> all = std::span(chunks_).subspan(range.begin, range.size());
  if (envs_.own.size() == envs_.total) return all;
  own_.clear();
  for (Sequence chunk : all) {
    chunk.env -= envs_.own.begin;
    if (chunk.env >= 0 && chunk.env < envs_.own.size()) own_.push_back(chunk);
  }
  return own_;
}

}  // namespace harl
