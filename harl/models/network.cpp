#include "harl/models/network.hpp"

#include <algorithm>

#include <ATen/core/Tensor.h>
#include <ATen/ops/zeros.h>

#include "harl/core/errors.hpp"
#include "harl/core/finite.hpp"
#include "harl/core/text.hpp"
#include "harl/models/fused/fused_network.hpp"
#include "harl/models/initialization.hpp"
#include "harl/models/torch/torch_network.hpp"

namespace harl {
namespace {

/// With fewer sequences in a step, the recurrent product waits on its weights more than it
/// computes.
constexpr int kFewestSequences = 10;

int longest(std::span<const Sequence> sequences) {
  return std::ranges::max(sequences, {}, &Sequence::length).length;
}

/// Steps [window.begin, window.end) of each sequence.
Tile make_tile(const Batch& batch, std::span<const Sequence> sequences, Range window,
               Scratch& scratch) {
  const std::span<Step> steps = scratch.array<Step>(sequences.size() * window.size());
  auto step = steps.begin();
  for (int index = window.begin; index < window.end; ++index) {
    for (const Sequence& sequence : sequences) {
      *step++ = {sequence.track, sequence.start + std::min(index, sequence.length - 1),
                 sequence.env, index >= sequence.length};
    }
  }
  return {batch.tracks, steps, static_cast<int>(sequences.size())};
}

void store_next_states(const Tile& tile, ConstMatrix states) {
  for (int row = 0; states.cols > 0 && row < tile.rows(); ++row) {
    const Step& step = tile.steps[row];
    StepArray<float>& stored = *tile.tracks[step.track].rnn_states;
    if (step.padding || step.t + 1 == stored.steps()) continue;
    std::ranges::copy(states.row(row), stored.row(step.t + 1, step.env).begin());
  }
}

}  // namespace

struct Network::Tensors {
  at::Tensor weights;
  at::Tensor gradient;
};

std::unique_ptr<Network> Network::make(Architecture architecture, Compute& compute,
                                       RandomStream random) {
  const bool has_images = !architecture.convolutions.empty();
  if (has_images && compute.backend == Backend::kFused) {
    throw ConfigError(text("backend fused has no convolutions for {}; choose auto or torch",
                           architecture.input.observation.describe()));
  }
  const at::Tensor initial = initial_weights(architecture, random);
  std::unique_ptr<Network> network = has_images || compute.backend == Backend::kTorch
                                         ? make_torch_network(std::move(architecture), compute)
                                         : make_fused_network(std::move(architecture), compute);
  network->weights().copy_(initial);
  network->weights_changed();
  return network;
}

Network::Network(Architecture architecture, Compute& compute, Tiling tiling)
    : architecture_(std::move(architecture)),
      encoder_(architecture_.input, architecture_.normalizes_observations),
      pool_(compute.pool),
      tiling_(tiling) {
  const at::Tensor zeros = at::zeros({architecture_.parameter_count()}, at::Device(compute.device));
  tensors_ = std::make_unique<Tensors>(zeros, zeros.clone());
}

Network::~Network() = default;

const at::Tensor& Network::weights() const { return tensors_->weights; }
const at::Tensor& Network::gradient() const { return tensors_->gradient; }

ConstMatrix Network::step(const Track& track, int t, Range envs, Scratch& scratch) const {
  const std::span<Step> steps = scratch.array<Step>(envs.size());
  for (int row = 0; row < envs.size(); ++row) steps[row] = {0, t, envs.begin + row, false};
  const int width = architecture_.rnn_state_width();
  const auto states_at = [&](int index) {
    return Matrix{track.rnn_states->row(index, envs.begin).data(), envs.size(), width, width};
  };
  return infer({{&track, 1}, steps, envs.size()}, states_at(t), states_at(t + 1), scratch);
}

void Network::forward(const Batch& batch, bool store_states, Sink sink) const {
  if (batch.sequences.empty()) return;
  const int width = architecture_.rnn_state_width();
  const int most = std::max(tiling_.rows_per_tile / longest(batch.sequences), 2 * kFewestSequences);
  for_each_group(batch, most, [&](int /*block*/, std::span<const Sequence> sequences) {
    // Nothing is kept for a backward pass, so long sequences go through in windows that fit a tile.
    const int count = static_cast<int>(sequences.size());
    const int length = longest(sequences);
    const int window = std::max(tiling_.rows_per_tile / count, 1);
    Scratch lasting;
    const Matrix carried = lasting.matrix(count, width);
    for (int first = 0; first < length; first += window) {
      Scratch scratch;
      const Tile tile =
          make_tile(batch, sequences, {first, first + std::min(window, length - first)}, scratch);
      if (first == 0) InputEncoder::write_first_states(tile, carried);
      const Matrix states = scratch.matrix(tile.rows(), width);
      sink(tile.steps, infer(tile, carried, states, scratch));
      if (store_states) store_next_states(tile, states);
      if (width > 0) std::copy_n(states[tile.rows() - count], count * states.stride, carried.data);
    }
  });
}

int Network::block_count(const Batch& batch) const {
  const int sequences = static_cast<int>(batch.sequences.size());
  const int64_t rows = int64_t{sequences} * longest(batch.sequences);
  const int wanted = static_cast<int>(std::min<int64_t>(
      {(rows - 1) / tiling_.rows_per_block + 1, divide_up(sequences, kFewestSequences)}));
  // An even number shares out better, and a batch of half a block is still worth two threads.
  const bool splits = sequences > 1 && rows > tiling_.rows_per_block / 2;
  return std::min(splits ? wanted + wanted % 2 : 1, tiling_.most_blocks);
}

void Network::for_each_group(const Batch& batch, int most,
                             FunctionRef<void(int, std::span<const Sequence>)> visit) const {
  const int blocks = block_count(batch);
  pool_.run(blocks, [&](int block) {
    const Range own = even_part(static_cast<int>(batch.sequences.size()), blocks, block);
    const int groups = divide_up(own.size(), most);
    for (int group = 0; group < groups; ++group) {
      const Range part = even_part(own.size(), groups, group);
      visit(block, batch.sequences.subspan(own.begin + part.begin, part.size()));
    }
  });
}

void Network::for_each_tile(const Batch& batch, FunctionRef<void(int, const Tile&)> visit) const {
  const int most = std::max(tiling_.rows_per_tile / longest(batch.sequences), kFewestSequences);
  for_each_group(batch, most, [&](int block, std::span<const Sequence> sequences) {
    Scratch scratch;
    visit(block, make_tile(batch, sequences, {0, longest(sequences)}, scratch));
  });
}

std::vector<double> Network::add_blocks(const std::vector<std::vector<double>>& sums) {
  std::vector<double> totals(sums.front().size());
  for (const std::vector<double>& block : sums) {
    std::ranges::transform(totals, block, totals.begin(), std::plus{});
  }
  return totals;
}

void Network::serialize(const Archive& archive) {
  const at::Tensor host = weights().cpu();
  for (const ParameterSlot& slot : architecture_.parameters) {
    const std::span<float> values(host.data_ptr<float>() + slot.offset, slot.size);
    archive.shaped_field(slot.name, values, slot.shape);
    if (archive.restoring() && first_non_finite(values)) {
      throw ConfigError(text("{} holds a NaN or an infinity", slot.name));
    }
  }
  encoder_.serialize(archive);
  if (!archive.restoring()) return;
  weights().copy_(host);
  weights_changed();
}

}  // namespace harl
