// The parts of `Critic` that work on the mirrors of its buffers.
#include <algorithm>

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

#include "harl/critics/critic.hpp"
#include "harl/device/transfer.hpp"
#include "harl/models/torch/on_gpu.hpp"

namespace harl {
namespace {

using at::Tensor;

std::vector<Step> steps_of(std::span<const Sequence> sequences) {
  std::vector<Step> steps;
  steps.reserve(sequences.size());
  for (const auto [track, env, start, length] : sequences) {
    for (int t = start; t < start + length; ++t) steps.push_back({track, t, env, false});
  }
  return steps;
}

}  // namespace

void Critic::predict_on_gpu(const Batch& batch, bool store_states, std::span<CriticBuffer> buffers,
                            StepArray<float> CriticBuffer::* values) const {
  forward_on_gpu(*network_, batch, store_states,
                 [&](std::span<const Step>, const gpu::Rows& rows, const Tensor& outputs) {
                   rows.scatter(outputs,
                                [&](int track) -> auto& { return buffers[track].*values; });
                 });
}

void Critic::copy_final_states_on_gpu(std::span<CriticBuffer> buffers, std::span<const Step> ends,
                                      std::span<const Sequence> finals) {
  if (finals.empty() || buffers[0].rnn_states.empty()) return;
  const int rows = std::ranges::max(finals, {}, &Sequence::start).start + 1;
  for (const CriticBuffer& buffer : buffers) gpu::reserve(buffer.final_rnn_states, rows);
  const Tensor states =
      gpu::Rows(ends).gather([&](int track) -> auto& { return buffers[track].rnn_states; });
  gpu::Rows(steps_of(finals)).scatter(states, [&](int track) -> auto& {
    return buffers[track].final_rnn_states;
  });
}

void Critic::train_on_gpu(std::span<const CriticBuffer> buffers, Minibatches minibatches) {
  const Ranks& ranks = network_->compute().ranks;
  const at::TensorOptions doubles = network_->weights().options().dtype(at::kDouble);
  // For the length of an update, the normaliser lives on the GPU.
  const Tensor normalizer =
      normalizer_ ? gpu::upload(std::as_bytes(std::span(&*normalizer_, 1))).view(at::kFloat)
                  : Tensor();
  const ValueScale unscaled;
  const Tensor scale = gpu::upload(std::as_bytes(std::span(&unscaled, 1))).view(at::kDouble);

  minibatches([&](const Batch& batch) {
    const std::vector<Step> steps = steps_of(batch.sequences);
    const double count = ranks.sum(static_cast<double>(steps.size()));
    if (normalizer_) {
      const auto returns_of = [&](int track) -> auto& { return buffers[track].returns; };
      const Tensor returns = steps.empty() ? at::empty({0, 1}, doubles)
                                           : gpu::Rows(steps).gather(returns_of).to(at::kDouble);
      const Tensor totals = at::cat({returns.sum(0), returns.square().sum(0)});
      sum_over_ranks(totals, ranks);
      launch_update(gpu::queue(), gpu::pointer<ValueNorm>(normalizer), gpu::pointer<double>(totals),
                    count, gpu::pointer<ValueScale>(scale));
    }
    const ValueLoss loss(rules_, buffers, static_cast<int64_t>(count), scale);
    optimizer_.step_unseen(at::cat({network_->backward_unseen(batch, loss), scale}), owner_,
                           [this](std::span<const double> numbers, double norm) {
                             record_step(numbers[0], norm);
                             return numbers[0] + numbers[2];
                           });
  });

  if (normalizer_) {
    gpu::read_later(normalizer, [this](std::span<const double> numbers) {
      normalizer_.emplace(numbers[0], numbers[1], numbers[2]);
    });
  }
  const auto joined = [&](StepArray<float> CriticBuffer::* array) {
    std::vector<Tensor> parts;
    for (const CriticBuffer& buffer : buffers) parts.push_back(gpu::mirror(buffer.*array));
    return at::cat(parts).view({-1, 1});
  };
  const Tensor both =
      at::cat({joined(&CriticBuffer::returns), joined(&CriticBuffer::advantages)}, 1);
  gpu::read_later(TensorMoments(both, {}, ranks).variance(),
                  [this](std::span<const double> numbers) { record_fit(numbers[0], numbers[1]); });
}

}  // namespace harl
