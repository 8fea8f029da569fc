#include "harl/device/gpu/rows.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>

#include <ATen/ops/empty.h>

namespace harl::gpu {

Rows::Rows(std::span<const Step> steps)
    : steps_(gpu_device().upload_bytes(std::as_bytes(steps))),
      list_{static_cast<int>(steps.size()), pointer<Step>(steps_)},
      tracks_(std::ranges::max(steps, {}, &Step::track).track + 1) {}

Rows::Rows(int tracks, int t, int envs) : list_{tracks * envs, nullptr, t, envs}, tracks_(tracks) {}

Rows Rows::of(std::span<const Step> steps) {
  // A loss gathers several arrays at the same steps, and so do the epochs of a single minibatch.
  thread_local std::vector<Step> last_steps;
  thread_local std::optional<Rows> last;
  if (!last || !std::ranges::equal(steps, last_steps)) {
    last = Rows(steps);
    last_steps.assign(steps.begin(), steps.end());
  }
  return *last;
}

Rows Rows::first(int count) const {
  Rows part = *this;
  part.list_.rows = count;
  return part;
}

std::vector<std::byte*> Rows::addresses(ArrayOfTrack array_of) const {
  std::vector<std::byte*> all(tracks_);
  for (int track = 0; track < tracks_; ++track) {
    all[track] = pointer<std::byte>(storage_of(array_of(track)));
  }
  return all;
}

at::Tensor Rows::gather(ArrayOfTrack array_of) const {
  const AnyArray shape = array_of(0);
  at::Tensor matrix = at::empty({list_.rows, shape.width}, storage_of(shape).options());
  launch_gather(queue(), {list_, addresses(array_of), shape.steps, shape.envs, shape.row_bytes(),
                          pointer<std::byte>(matrix)});
  return matrix;
}

void Rows::scatter(const at::Tensor& matrix, ArrayOfTrack array_of, int delay) const {
  const AnyArray shape = array_of(0);
  const at::Tensor source = matrix.detach()
                                .reshape({list_.rows, shape.width})
                                .to(storage_of(shape).scalar_type())
                                .contiguous();
  launch_scatter(queue(), {list_, addresses(array_of), shape.steps, shape.envs, shape.row_bytes(),
                           pointer<std::byte>(source), delay});
}

at::Tensor Rows::real() const {
  return steps_.view({-1, sizeof(Step)})
      .narrow(0, 0, list_.rows)
      .select(1, offsetof(Step, padding))
      .eq(0)
      .to(at::kFloat);
}

}  // namespace harl::gpu
