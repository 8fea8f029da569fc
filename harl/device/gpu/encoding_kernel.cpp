#include "harl/device/gpu/argument_table.hpp"
#include "harl/models/encoding.hpp"

namespace harl {
namespace {

using Tracks = gpu::Table<EncodedTrack, 48>;

/// A thread for each element of an observation, and one more in each row for what follows it.
struct EncodingKernel {
  HARL_PORTABLE void operator()(int64_t index) const {
    const int64_t row = index / (observed + 1);
    const int column = static_cast<int>(index % (observed + 1));
    const Step step = steps[row];
    const EncodedTrack* track = tracks.find(step.track);
    if (track == nullptr) return;
    track->write(int64_t{step.t} * envs + step.env, observed, column,
                 out + row * (observed + track->extras.width));
  }

  gpu::StepList steps;
  Tracks tracks;
  int envs;
  int observed;
  float* out;
};

}  // namespace

void launch_encoding(const Queue& queue, const gpu::StepList& steps,
                     // NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes to it.
                     std::span<const EncodedTrack> tracks, int envs, int observed, float* out) {
  for (const Tracks& table : Tracks::cut(tracks)) {
    launch(queue, int64_t{steps.rows} * (observed + 1),
           EncodingKernel{steps, table, envs, observed, out});
  }
}

}  // namespace harl
