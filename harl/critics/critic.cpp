#include "harl/critics/critic.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "harl/algorithms/algorithm.hpp"
#include "harl/core/util/text.hpp"
#include "harl/critics/critic_steps.hpp"
#include "harl/critics/value_fitting.hpp"
#include "harl/models/fused_gpu/readouts.hpp"

namespace harl {
namespace {

OptionGroup model_options("algo_args.model", Applies::kToEveryTeam);
const Option<double> kLearningRate(model_options, "critic_lr", 5e-4, "The critic's learning rate.",
                                   at_least(0));

OptionGroup train_options("algo_args.train", Applies::kToEveryTeam);
const Option<bool> kValueNorm(train_options, "use_valuenorm", true,
                              "Train the critic on returns standardised by their running moments.");

OptionGroup options("algo_args.algo", Applies::kToEveryTeam);
const Option<int> kEpochs(options, "critic_epoch", 5, "The epochs of the critic's update.",
                          at_least(1));
const Option<int> kMinibatches(options, "critic_num_mini_batch", 1,
                               "The minibatches in the critic's epoch.", at_least(1));
const Option<double> kCoefficient(options, "value_loss_coef", 1, "The weight of the value loss.",
                                  at_least(0));
const Option<bool> kClipped(options, "use_clipped_value_loss", true,
                            "Give a value nothing for moving more than clip_param in an update.");
const Option<bool> kHuber(options, "use_huber_loss", true,
                          "Use Huber's loss for values instead of half the squared error.");
const Option<double> kHuberDelta(options, "huber_delta", 10,
                                 "The error beyond which Huber's loss grows in a line.", above(0));

std::vector<Track> tracks_of(std::span<CriticBuffer> buffers) {
  std::vector<Track> tracks;
  for (CriticBuffer& buffer : buffers) tracks.push_back(buffer.track());
  return tracks;
}

std::vector<Step> steps_of(std::span<const Sequence> sequences) {
  std::vector<Step> steps;
  steps.reserve(sequences.size());
  for (const auto [track, env, start, length] : sequences) {
    for (int t = start; t < start + length; ++t) steps.push_back({track, t, env, false});
  }
  return steps;
}

/// Copies the memory from before each unfinished turn to the last row, which is carried over.
void keep_last_memories(std::span<CriticBuffer> buffers) {
  std::vector<Step> unfinished;
  std::vector<Step> last;
  for (int track = 0; track < std::ssize(buffers); ++track) {
    for (int env = 0; env < buffers[track].envs(); ++env) {
      int t = 0;
      while (buffers[track].own_steps(t, env) != 0) ++t;
      unfinished.push_back({track, t, env, false});
      last.push_back({track, buffers[track].steps(), env, false});
    }
  }
  const auto states_of = [&](int track) -> auto& { return buffers[track].rnn_states; };
  const ComputeDevice& device = ComputeDevice::of(buffers[0].rnn_states);
  device.scatter(last, device.gather(unfinished, states_of), states_of);
}

}  // namespace

const Option<double> kClipParam(
    options, "clip_param", 0.2,
    "How far a ratio may move from 1, and a value from its stored one, and still gain.", above(0));

Critic::Critic(const NetworkSetup& setup, Compute& compute, RandomStream random, CriticLoss loss)
    : owner_(setup.owner),
      own_network_(Network::make(setup, {{"v_out", 1}}, compute, random)),
      network_(own_network_.get()),
      optimizer_(std::in_place, setup.config, *network_, setup.config[kLearningRate]),
      custom_loss_(std::move(loss)),
      epochs_(setup.config[kEpochs]),
      minibatches_(setup.config[kMinibatches]) {
  read_rules(setup.config);
}

Critic::Critic(const Config& config, std::string owner, Network& shared, CriticLoss loss)
    : owner_(std::move(owner)), network_(&shared), custom_loss_(std::move(loss)) {
  read_rules(config);
}

void Critic::read_rules(const Config& config) {
  rules_.coefficient = config[kCoefficient];
  if (config[kValueNorm]) normalizer_.emplace();
  if (custom_loss_) return;
  if (config[kHuber]) rules_.huber_delta = config[kHuberDelta];
  if (config[kClipped]) rules_.clip = config[kClipParam];
}

void Critic::predict(const Batch& batch, bool store_states, std::span<CriticBuffer> buffers,
                     StepArray<float> CriticBuffer::* values) const {
  const auto array_of = [&](int track) -> auto& { return buffers[track].*values; };
  const auto rows = [&](std::span<const Step> steps, ConstMatrix outputs) {
    for (int row = 0; row < outputs.rows; ++row) {
      const auto [track, t, env, padding] = steps[row];
      if (!padding) array_of(track)(t, env) = outputs[row][0];
    }
  };
  const auto tensors = [&](std::span<const Step> steps, const at::Tensor& outputs) {
    ComputeDevice::of(outputs).scatter(steps, outputs, array_of);
  };
  const auto kernel = [&](GpuPass& pass) {
    std::vector<StepView<float>> views;
    for (const CriticBuffer& buffer : buffers) views.push_back(view_of(buffer.*values));
    launch_values(pass, views);
  };
  if (owns_network() || tracks_in_a_team(batch.tracks) == 1) {
    return network_->read_out(batch, store_states, {rows, tensors, kernel});
  }
  const std::vector<Sequence> teams = for_whole_team(batch.sequences, std::ssize(batch.tracks));
  network_->read_out({batch.tracks, teams}, store_states, {rows, tensors});
}

void Critic::compute_values(std::span<CriticBuffer> buffers) const {
  const int steps = buffers[0].steps() + 1;
  const int length = network_->architecture().rnn_state_width() == 0 ? 1 : steps;
  const std::vector<Track> tracks = tracks_of(buffers);
  std::vector<Sequence> sequences =
      cut_into_chunks(std::ssize(buffers), steps, buffers[0].envs(), length);
  if (has_gaps(tracks)) {
    sequences = without_gaps(sequences, tracks, /*keeps_successors=*/true);
    // The last row is carried over, and a gap would leave it stale.
    for (size_t track = 0; length > 1 && track < buffers.size(); ++track)
      tensor_of(buffers[track].rnn_states)[steps - 1].zero_();
  }
  if (!sequences.empty()) predict({tracks, sequences}, true, buffers, &CriticBuffer::value_preds);
  if (buffers[0].is_by_turn && length > 1) keep_last_memories(buffers);
}

void Critic::compute_final_values(std::span<CriticBuffer> buffers) const {
  std::vector<Track> tracks;
  std::vector<Step> ends;
  std::vector<Sequence> finals;
  for (CriticBuffer& buffer : buffers) {
    for (int env = 0; env < buffer.envs(); ++env) {
      for (int t = 1, cuts = 0; t <= buffer.steps(); ++t) {
        if (buffer.bad_masks(t, env) != 0) continue;
        ends.push_back({static_cast<int>(tracks.size()), t, env, false});
        finals.push_back({static_cast<int>(tracks.size()), env, cuts++, 1});
      }
    }
    tracks.push_back({.obs = &buffer.final_obs,
                      .rnn_states = &buffer.final_rnn_states,
                      .agent_id = buffer.agent_id,
                      .is_by_turn = buffer.is_by_turn});
  }
  if (finals.empty()) return;
  if (!buffers[0].rnn_states.empty()) {
    const ComputeDevice& device = ComputeDevice::of(buffers[0].rnn_states);
    const int most_cuts = std::ranges::max(finals, {}, &Sequence::start).start + 1;
    for (const CriticBuffer& buffer : buffers) device.place(buffer.final_rnn_states, most_cuts);
    const at::Tensor states =
        device.gather(ends, [&](int track) -> auto& { return buffers[track].rnn_states; });
    device.scatter(steps_of(finals), states,
                   [&](int track) -> auto& { return buffers[track].final_rnn_states; });
  }
  predict({tracks, finals}, false, buffers, &CriticBuffer::final_value_preds);
}

void Critic::train(std::span<CriticBuffer> buffers, RandomStream& random) {
  Compute& compute = network_->compute();
  const std::vector<Track> tracks = tracks_of(buffers);
  MinibatchSampler sampler(std::ssize(buffers), buffers[0].steps(),
                           compute.ranks.shard_with(buffers[0].envs()),
                           network_->architecture().chunk_length, minibatches_);
  ValueFitting fitting(*this, buffers);
  std::vector<Sequence> own;
  const auto review = [this](std::span<const double> sums, double norm) {
    metrics_.add({{"value_loss", sums[0]}, {"critic_grad_norm", norm}});
    return sums[0];
  };
  for (int epoch = 0; epoch < epochs_; ++epoch) {
    sampler.shuffle(random);
    for (int part = 0; part < sampler.parts(); ++part) {
      Batch batch{tracks, sampler.part(part)};
      if (has_gaps(tracks)) {
        batch.sequences = own = without_gaps(batch.sequences, tracks);
        if (compute.ranks.sum(std::ssize(own)) == 0) continue;
      }
      const Loss& loss = fitting.loss_on(batch, /*repeats=*/epoch > 0 && sampler.parts() == 1);
      optimizer().step(review_gradient(*network_, network_->differentiate_and_inspect(batch, loss),
                                       owner_, compute.readings, review));
    }
  }
  fitting.finish();
}

}  // namespace harl
