#include "harl/device/rows.hpp"

#include <algorithm>

#include <ATen/ops/empty.h>
#include <ATen/ops/ones.h>

#include "harl/device/transfer.hpp"

namespace harl::gpu {
namespace {

thread_local const Rows* rows_in_use = nullptr;

}  // namespace

Rows::Rows(std::span<const Step> steps)
    : host_steps_(steps.data()),
      steps_(upload(std::as_bytes(steps))),
      list_{static_cast<int>(steps.size()), pointer<Step>(steps_)},
      tracks_(std::ranges::max(steps, {}, &Step::track).track + 1) {}

Rows::Rows(int tracks, int t, int envs) : list_{tracks * envs, nullptr, t, envs}, tracks_(tracks) {}

Rows::InUse::InUse(std::span<const Step> steps)
    : rows_(steps), outer_(std::exchange(rows_in_use, &rows_)) {}
Rows::InUse::~InUse() { rows_in_use = outer_; }

Rows Rows::of(std::span<const Step> steps) {
  const bool known = rows_in_use != nullptr && rows_in_use->host_steps_ == steps.data() &&
                     rows_in_use->list_.rows == std::ssize(steps);
  return known ? *rows_in_use : Rows(steps);
}

Rows Rows::first(int count) const {
  Rows part = *this;
  part.list_.rows = count;
  return part;
}

std::vector<std::byte*> Rows::addresses(ArrayOf array_of) const {
  std::vector<std::byte*> all(tracks_);
  for (int track = 0; track < tracks_; ++track) {
    all[track] = pointer<std::byte>(mirror(array_of(track)));
  }
  return all;
}

at::Tensor Rows::gather(ArrayOf array_of) const {
  const AnyArray shape = array_of(0);
  at::Tensor matrix = at::empty({list_.rows, shape.width}, mirror(shape).options());
  launch_gather(queue(),
                {list_, addresses(array_of), shape.steps, shape.envs,
                 size_t{1} * shape.width * shape.element_bytes, pointer<std::byte>(matrix)});
  return matrix;
}

void Rows::scatter(const at::Tensor& matrix, ArrayOf array_of, int delay) const {
  const AnyArray shape = array_of(0);
  const at::Tensor source = matrix.detach()
                                .reshape({list_.rows, shape.width})
                                .to(mirror(shape).scalar_type())
                                .contiguous();
  launch_scatter(
      queue(), {list_, addresses(array_of), shape.steps, shape.envs,
                size_t{1} * shape.width * shape.element_bytes, pointer<std::byte>(source), delay});
}

at::Tensor Rows::real() const {
  if (!steps_.defined()) return at::ones({list_.rows}, at::device(device()).dtype(at::kFloat));
  return steps_.view({-1, sizeof(Step)})
      .narrow(0, 0, list_.rows)
      .select(1, offsetof(Step, padding))
      .eq(0)
      .to(at::kFloat);
}

}  // namespace harl::gpu
