#include "harl/models/torch/on_gpu.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/ones.h>
#include <c10/core/GradMode.h>

namespace harl {

using at::Tensor;

ModuleInput gather_input(std::span<const Network* const> networks, std::span<const Track> tracks,
                         const gpu::Rows& rows, int sequences) {
  const Architecture& architecture = networks[0]->architecture();
  const at::TensorOptions floats = networks[0]->weights().options();
  std::vector<EncodedTrack> encoded;
  encoded.reserve(tracks.size());
  for (size_t track = 0; track < tracks.size(); ++track) {
    encoded.push_back(networks[track % networks.size()]->encoder().on_gpu(tracks[track]));
  }
  ModuleInput input{.values = at::empty({rows.list().rows, architecture.input.width()}, floats)};
  const StepArray<float>& shape = tracks[0].obs->values;
  launch_encoding(gpu::queue(), rows.list(), encoded, shape.envs(), shape.width(),
                  gpu::pointer<float>(input.values));
  if (!architecture.input.observation.images().empty()) {
    input.pixels = rows.gather([&](int track) -> auto& { return tracks[track].obs->pixels; });
  }
  if (architecture.rnn_state_width() == 0) return input;
  input.masks =
      tracks[0].masks == nullptr
          ? at::ones({rows.list().rows}, floats)
          : rows.gather([&](int track) -> auto& { return *tracks[track].masks; }).view(-1);
  input.rnn_states =
      rows.first(sequences).gather([&](int track) -> auto& { return *tracks[track].rnn_states; });
  return input;
}

void forward_on_gpu(const Network& network, const Batch& batch, bool store_states,
                    TensorSink sink) {
  const c10::NoGradGuard no_gradients;
  Tensor carried;
  network.for_each_window(batch, [&](const Tile& tile, bool begins) {
    const gpu::Rows::InUse rows(tile.steps);
    ModuleInput input = gather_input(std::array{&network}, batch.tracks, *rows, tile.sequences);
    if (!begins) input.rnn_states = carried;
    const ModuleOutput result = network.run_module(input);
    sink(tile.steps, *rows, result.outputs);
    if (!result.rnn_states.defined()) return;
    carried = result.rnn_states.narrow(0, tile.rows() - tile.sequences, tile.sequences);
    if (!store_states) return;
    rows->scatter(
        result.rnn_states, [&](int track) -> auto& { return *batch.tracks[track].rnn_states; }, 1);
  });
}

TensorMoments::TensorMoments(const Tensor& values, const Tensor& weights, const Ranks& ranks) {
  const Tensor kept = weights.defined() ? weights : values.new_ones({values.size(0), 1});
  const auto total = [&](const Tensor& terms) {
    Tensor sum = terms.sum(0, /*keepdim=*/false, at::kDouble);
    sum_over_ranks(sum, ranks);
    return sum;
  };
  count = total(kept);
  sums = total(values * kept);
  squared_deviations = total((values - mean().to(at::kFloat)).square_().mul_(kept));
}

Tensor TensorMoments::mean() const { return sums / count.clamp_min(1); }
Tensor TensorMoments::variance() const { return squared_deviations / count.clamp_min(1); }
Tensor TensorMoments::joined() const { return at::cat({count, sums, squared_deviations}); }

}  // namespace harl
