#include "harl/device/gpu/networks.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/ones.h>
#include <c10/core/GradMode.h>

namespace harl::gpu {

using at::Tensor;

ModuleInput gather_input(std::span<const Network* const> networks, std::span<const Track> tracks,
                         const Rows& rows, int sequences) {
  const Architecture& architecture = networks[0]->architecture();
  const at::TensorOptions floats = networks[0]->weights().options();
  std::vector<EncodedTrack> encoded;
  encoded.reserve(tracks.size());
  for (size_t track = 0; track < tracks.size(); ++track) {
    encoded.push_back(networks[track % networks.size()]->encoder().encoded(tracks[track]));
  }
  ModuleInput input{.values = at::empty({rows.list().rows, architecture.input.width()}, floats)};
  const StepArray<float>& shape = tracks[0].obs->values;
  launch_encoding(queue(), rows.list(), encoded, shape.envs(), shape.width(),
                  pointer<float>(input.values));
  gather_stored(
      architecture, tracks, [&](ArrayOfTrack array_of) { return rows.gather(array_of); }, input);
  if (architecture.rnn_state_width() == 0) return input;
  input.masks =
      tracks[0].masks == nullptr
          ? at::ones({rows.list().rows}, floats)
          : rows.gather([&](int track) -> auto& { return *tracks[track].masks; }).view(-1);
  input.rnn_states =
      rows.first(sequences).gather([&](int track) -> auto& { return *tracks[track].rnn_states; });
  return input;
}

void forward(const Network& network, const Batch& batch, bool store_states,
             const Readout& readout) {
  const c10::NoGradGuard no_gradients;
  Tensor carried;
  network.for_each_window(batch, [&](const Tile& tile, bool begins) {
    const Rows rows = Rows::of(tile.steps);
    ModuleInput input = gather_input(std::array{&network}, batch.tracks, rows, tile.sequences);
    if (!begins) input.rnn_states = carried;
    const ModuleOutput result = network.run_module(input);
    readout.tensors(tile.steps, result.outputs);
    if (!result.rnn_states.defined()) return;
    carried = result.rnn_states.narrow(0, tile.rows() - tile.sequences, tile.sequences);
    if (!store_states) return;
    rows.scatter(
        result.rnn_states, [&](int track) -> auto& { return *batch.tracks[track].rnn_states; }, 1);
  });
}

}  // namespace harl::gpu
