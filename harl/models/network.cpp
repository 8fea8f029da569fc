#include "harl/models/network.hpp"

#include <algorithm>

#include <ATen/core/Tensor.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros_like.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/finite.hpp"
#include "harl/core/util/text.hpp"
#include "harl/models/fused/fused_network.hpp"
#include "harl/models/fused_gpu/fused_gpu_network.hpp"
#include "harl/models/initialization.hpp"
#include "harl/models/optimizer.hpp"
#include "harl/models/torch/custom_base.hpp"
#include "harl/models/torch/torch_network.hpp"

namespace harl {
namespace {

/// With fewer sequences in a step, the recurrent product waits on its weights more than it
/// computes.
constexpr int kFewestSequences = 10;

int longest(std::span<const Sequence> sequences) {
  return std::ranges::max(sequences, {}, &Sequence::length).length;
}

/// What blocks and tiles are sized by: the longest of some evenly spaced sequences. Reading them
/// all would keep the other threads waiting, and at least half of a rollout's chunks have the full
/// length.
int usual_length(const Batch& batch) {
  constexpr size_t kSamples = 64;
  const size_t step = std::max<size_t>(batch.sequences.size() / kSamples, 1);
  int length = 1;
  for (size_t index = 0; index < batch.sequences.size(); index += step) {
    length = std::max(length, batch.sequences[index].length);
  }
  return length;
}

/// Steps [window.begin, window.end) of each sequence.
Tile write_tile(const Batch& batch, std::span<const Sequence> sequences, Range window,
                std::span<Step> steps) {
  auto step = steps.begin();
  for (int index = window.begin; index < window.end; ++index) {
    for (const Sequence& sequence : sequences) {
      *step++ = {sequence.track, sequence.start + std::min(index, sequence.length - 1),
                 sequence.env, index >= sequence.length};
    }
  }
  return {batch.tracks, steps, static_cast<int>(sequences.size())};
}

Tile make_tile(const Batch& batch, std::span<const Sequence> sequences, Range window,
               Scratch& scratch) {
  return write_tile(batch, sequences, window,
                    scratch.array<Step>(sequences.size() * window.size()));
}

/// What keeps a network off the fused path; empty if nothing does.
std::string unfused_part(const Architecture& layers, bool on_host) {
  if (!layers.custom_base.empty()) return "form of the network " + layers.custom_base;
  if (!layers.convolutions.empty())
    return "convolutions for " + layers.input.observation.describe();
  if (layers.noise_width > 0) return "form of use_sde or use_noisy_layers";
  if (!on_host && !layers.lstm.empty()) return "LSTM on a GPU";
  return !on_host && layers.graph ? "transformer or network for entities on a GPU" : "";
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

std::unique_ptr<Network> Network::make(const NetworkSetup& setup,
                                       const std::vector<OutputBlock>& outputs, Compute& compute,
                                       RandomStream random) {
  std::unique_ptr<CustomBase> base = CustomBase::make(setup, random);
  std::optional<BaseLayout> layout;
  if (const NetworkKind* kind = network_kind(setup.config, setup.role)) {
    layout = base ? base->layout() : kind->layers(setup, outputs);
  }
  Architecture architecture(setup.config, setup.input, outputs, layout ? &*layout : nullptr);
  const bool on_host = &ComputeDevice::of(compute) == &ComputeDevice::host();
  const std::string obstacle = unfused_part(architecture, on_host);
  const bool can_fuse = obstacle.empty();
  if (!can_fuse && compute.backend == Backend::kFused) {
    throw ConfigError(text("backend fused has no {}; choose auto or torch", obstacle));
  }

  const at::Tensor initial = initial_weights(architecture, random);
  if (!can_fuse || compute.backend == Backend::kTorch) {
    return make_torch_network(std::move(architecture), std::move(base), initial, compute);
  }
  if (!on_host) return make_gpu_network(architecture, initial, compute);
  std::unique_ptr<Network> network =
      make_fused_network(setup.config, std::move(architecture), compute);
  network->weights().copy_(initial);
  network->weights_changed();
  return network;
}

Network::Network(Architecture architecture, Compute& compute, Tiling tiling)
    : Parameters(architecture.parameters, compute.device),
      architecture_(std::move(architecture)),
      encoder_(architecture_.input, architecture_.normalizes_observations),
      compute_(compute),
      pool_(compute.pool),
      tiling_(tiling) {
  encoder_.place(ComputeDevice::of(compute));
}

std::vector<double> Network::backward(const Batch& batch, const Loss& loss) {
  std::vector<double> sums(loss.figure_count());
  if (batch.sequences.empty()) {
    gradient().zero_();
  } else {
    sums = loss.needs_whole_batch() ? backward_at_once(batch, loss) : backward_by_tile(batch, loss);
  }
  sum_over_ranks(gradient(), compute_.ranks);
  compute_.ranks.sum_in_place(sums);
  return sums;
}

at::Tensor Network::curvature_product(const Batch& batch, const Divergence& divergence,
                                      const at::Tensor& direction) {
  at::Tensor product = batch.sequences.empty()
                           ? at::zeros_like(direction)
                           : own_curvature_product(batch, divergence, direction);
  sum_over_ranks(product, compute_.ranks);
  return product;
}

ConstMatrix Network::step(const Track& track, int t, Range envs, Scratch& scratch) const {
  const std::span<Step> steps = scratch.array<Step>(envs.size());
  for (int row = 0; row < envs.size(); ++row) steps[row] = {0, t, envs.begin + row, false};
  const int width = architecture_.rnn_state_width();
  const auto states_at = [&](int index) {
    return Matrix{track.rnn_states->row(index, envs.begin).data(), envs.size(), width, width};
  };
  return infer({{&track, 1}, steps, envs.size()}, states_at(t), states_at(t + 1), scratch);
}

void Network::step_in_turn(std::span<const Track> team, int t, Range envs, Choose choose) const {
  Scratch scratch;
  const int size = static_cast<int>(team.size());
  const std::span<Step> steps = scratch.array<Step>(team.size() * envs.size());
  for (int row = 0; row < std::ssize(steps); ++row)
    steps[row] = {row % size, t, envs.begin + row / size, false};
  infer_in_turn({team, steps, static_cast<int>(steps.size())}, choose);
}

void Network::infer_in_turn(const Tile& /*tile*/, Choose /*choose*/) const {
  throw std::logic_error("this network is not a team's");
}

void Network::forward(const Batch& batch, bool store_states, Sink sink) const {
  if (batch.sequences.empty()) return;
  const int width = architecture_.rnn_state_width();
  const int most = std::max(tiling_.rows_per_tile / usual_length(batch), 2 * kFewestSequences);
  const auto replay = [&](std::span<const Sequence> sequences) {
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
  };
  int blocks = block_count(batch);
  // No fused row depends on its block, so a few long sequences can be spread over all the threads.
  if (blocks > 1 && backend() == Backend::kFused) {
    const int teams = static_cast<int>(batch.sequences.size()) / team_size(batch);
    blocks = std::max(blocks, std::min(pool_.threads(), teams));
  }
  run_blocks(blocks, [&](int block) { visit_groups(batch, blocks, block, most, replay); });
}

void Network::read_out(const Batch& batch, bool store_states, const Readout& readout) const {
  ComputeDevice::of(batch.tracks[0].obs->values).forward(*this, batch, store_states, readout);
}

at::Tensor Network::differentiate(const Batch& batch, const Loss& loss) {
  return at::tensor(backward(batch, loss), at::kDouble);
}

at::Tensor Network::differentiate_and_inspect(const Batch& batch, const Loss& loss) {
  return inspect_gradient(*this, differentiate(batch, loss));
}

Queue Network::queue() const {
  Queue queue = Parameters::queue();
  queue.pool = &pool_;
  return queue;
}

ModuleOutput Network::run_module(const ModuleInput& /*input*/) const {
  throw std::logic_error("only the LibTorch path runs on tensors");
}

void Network::for_each_window(const Batch& batch,
                              FunctionRef<void(const Tile&, bool)> visit) const {
  visit_groups(batch, 1, 0, tiling_.rows_per_tile, [&](std::span<const Sequence> sequences) {
    const int length = longest(sequences);
    const int window = tiling_.rows_per_tile / static_cast<int>(sequences.size());
    for (int first = 0; first < length; first += window) {
      Scratch scratch;
      visit(make_tile(batch, sequences, {first, std::min(first + window, length)}, scratch),
            first == 0);
    }
  });
}

void Network::run_blocks(int blocks, FunctionRef<void(int)> run) const {
  blocks == 1 ? run(0) : pool_.run(blocks, run);
}

int Network::block_count(const Batch& batch) const {
  const int sequences = static_cast<int>(batch.sequences.size()) / team_size(batch);
  const int64_t rows = std::ssize(batch.sequences) * usual_length(batch);
  const int wanted = static_cast<int>(std::min<int64_t>(
      {(rows - 1) / tiling_.rows_per_block + 1, divide_up(sequences, kFewestSequences)}));
  // An even number shares out better, and a batch of half a block is still worth two threads.
  const bool splits = sequences > 1 && rows > tiling_.rows_per_block / 2;
  return std::min(splits ? wanted + wanted % 2 : 1, tiling_.most_blocks);
}

int Network::team_size(const Batch& batch) const {
  return architecture_.is_of_team() ? tracks_in_a_team(batch.tracks) : 1;
}

Range Network::sequences_of_block(const Batch& batch, int blocks, int block) const {
  const int size = team_size(batch);
  const Range teams = even_part(static_cast<int>(batch.sequences.size()) / size, blocks, block);
  return {teams.begin * size, teams.end * size};
}

void Network::visit_groups(const Batch& batch, int blocks, int block, int most,
                           FunctionRef<void(std::span<const Sequence>)> visit) const {
  const Range own = sequences_of_block(batch, blocks, block);
  const int size = team_size(batch);
  const int groups = divide_up(own.size() / size, std::max(most / size, 1));
  for (int group = 0; group < groups; ++group) {
    const Range part = even_part(own.size() / size, groups, group);
    visit(batch.sequences.subspan(own.begin + part.begin * size, part.size() * size));
  }
}

void Network::for_each_group(const Batch& batch, int most,
                             FunctionRef<void(int, std::span<const Sequence>)> visit) const {
  const int blocks = block_count(batch);
  run_blocks(blocks, [&](int block) {
    visit_groups(batch, blocks, block, most,
                 [&](std::span<const Sequence> sequences) { visit(block, sequences); });
  });
}

int Network::sequences_per_tile(const Batch& batch) const {
  return std::max(tiling_.rows_per_tile / usual_length(batch), kFewestSequences);
}

Network::TiledBatch Network::cut_into_tiles(const Batch& batch) const {
  TiledBatch tiled;
  // The tiles point into the steps, which therefore may not move.
  tiled.steps.reserve(batch.sequences.size() * longest(batch.sequences));
  const int blocks = block_count(batch);
  const int most = sequences_per_tile(batch);
  for (int block = 0; block < blocks; ++block) {
    const int first = static_cast<int>(tiled.tiles.size());
    visit_groups(batch, blocks, block, most, [&](std::span<const Sequence> sequences) {
      const Range window{0, longest(sequences)};
      const size_t rows = sequences.size() * window.size();
      tiled.steps.resize(tiled.steps.size() + rows);
      tiled.tiles.push_back(
          write_tile(batch, sequences, window, std::span(tiled.steps).last(rows)));
    });
    tiled.blocks.push_back({first, static_cast<int>(tiled.tiles.size())});
  }
  return tiled;
}

void Network::for_each_tile(const Batch& batch, FunctionRef<void(int, const Tile&)> visit) const {
  const int most = sequences_per_tile(batch);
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
  const at::Tensor host = ComputeDevice::of(compute_).download(weights());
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
