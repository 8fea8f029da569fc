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

bool has_gaps(std::span<const Track> tracks) {
  return tracks[0].own_steps != nullptr && !tracks[0].own_steps->empty();
}

std::vector<Sequence> without_gaps(std::span<const Sequence> sequences,
                                   std::span<const Track> tracks, bool keeps_successors) {
  std::vector<Sequence> parts;
  parts.reserve(sequences.size());
  for (const Sequence& whole : sequences) {
    const StepArray<float>& own = *tracks[whole.track].own_steps;
    bool continues = false;
    for (int t = whole.start; t < whole.start + whole.length; ++t) {
      const bool stays =
          own(t, whole.env) != 0 || (keeps_successors && t > 0 && own(t - 1, whole.env) != 0);
      if (stays && !continues) parts.push_back({whole.track, whole.env, t, 0});
      if (stays) ++parts.back().length;
      continues = stays;
    }
  }
  return parts;
}

int tracks_in_a_team(std::span<const Track> tracks) {
  return tracks[0].is_by_turn ? 1 : static_cast<int>(tracks.size());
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
