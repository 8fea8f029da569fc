#include "harl/critics/critic.hpp"

#include <algorithm>
#include <array>

#include "harl/algorithms/algorithm.hpp"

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

double variance_of(std::span<const CriticBuffer> buffers, StepArray<float> CriticBuffer::* array,
                   const Ranks& ranks) {
  const double count = ranks.sum(buffers.size() * (buffers[0].*array).size());
  double mean = 0;
  for (const CriticBuffer& buffer : buffers) {
    for (const double x : (buffer.*array).all()) mean += x;
  }
  mean = ranks.sum(mean) / count;
  double squares = 0;
  for (const CriticBuffer& buffer : buffers) {
    for (const double x : (buffer.*array).all()) squares += (x - mean) * (x - mean);
  }
  return ranks.sum(squares) / count;
}

}  // namespace

const Option<double> kClipParam(
    options, "clip_param", 0.2,
    "How far a ratio may move from 1, and a value from its stored one, and still gain.", above(0));

Critic::Critic(const NetworkSetup& setup, Compute& compute, RandomStream random)
    : owner_(setup.owner),
      network_(Network::make(setup, {{"v_out", 1}}, compute, random)),
      optimizer_(setup.config, *network_, setup.config[kLearningRate]),
      rules_{.coefficient = setup.config[kCoefficient]},
      epochs_(setup.config[kEpochs]),
      minibatches_(setup.config[kMinibatches]) {
  const Config& config = setup.config;
  if (config[kValueNorm]) normalizer_.emplace();
  if (config[kHuber]) rules_.huber_delta = config[kHuberDelta];
  if (config[kClipped]) rules_.clip = config[kClipParam];
}

void Critic::predict(const Batch& batch, bool store_states, std::span<CriticBuffer> buffers,
                     StepArray<float> CriticBuffer::* values) const {
  if (buffers[0].on_gpu()) return predict_on_gpu(batch, store_states, buffers, values);
  network_->forward(batch, store_states, [&](std::span<const Step> steps, ConstMatrix outputs) {
    for (int row = 0; row < outputs.rows; ++row) {
      const auto [track, t, env, padding] = steps[row];
      if (!padding) (buffers[track].*values)(t, env) = outputs[row][0];
    }
  });
}

void Critic::compute_values(std::span<CriticBuffer> buffers) const {
  const int steps = buffers[0].steps() + 1;
  const int length = network_->architecture().rnn_state_width() == 0 ? 1 : steps;
  predict(
      {tracks_of(buffers), cut_into_chunks(std::ssize(buffers), steps, buffers[0].envs(), length)},
      true, buffers, &CriticBuffer::value_preds);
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
                      .agent_id = buffer.agent_id});
  }
  if (buffers[0].on_gpu()) {
    copy_final_states_on_gpu(buffers, ends, finals);
  } else {
    for (size_t index = 0; index < ends.size(); ++index) {
      const auto [track, t, env, padding] = ends[index];
      std::ranges::copy(buffers[track].rnn_states.row(t, env),
                        buffers[track].final_rnn_states.row(finals[index].start, env).begin());
    }
  }
  predict({tracks, finals}, false, buffers, &CriticBuffer::final_value_preds);
}

void Critic::train(std::span<CriticBuffer> buffers, RandomStream& random) {
  const std::vector<Track> tracks = tracks_of(buffers);
  const Ranks& ranks = network_->compute().ranks;
  MinibatchSampler sampler(std::ssize(buffers), buffers[0].steps(),
                           ranks.shard_with(buffers[0].envs()),
                           network_->architecture().chunk_length, minibatches_);
  const auto minibatches = [&](FunctionRef<void(const Batch&)> visit) {
    for (int epoch = 0; epoch < epochs_; ++epoch) {
      sampler.shuffle(random);
      for (int part = 0; part < sampler.parts(); ++part) visit({tracks, sampler.part(part)});
    }
  };
  metrics_ = {};
  if (buffers[0].on_gpu()) return train_on_gpu(buffers, minibatches);
  minibatches([&](const Batch& batch) { update(buffers, batch); });
  const double spread = variance_of(buffers, &CriticBuffer::returns, ranks);
  record_fit(spread, variance_of(buffers, &CriticBuffer::advantages, ranks));
}

void Critic::record_step(double loss, double gradient_norm) {
  metrics_.add({{"value_loss", loss}, {"critic_grad_norm", gradient_norm}});
}

void Critic::record_fit(double variance_of_returns, double variance_of_advantages) {
  const double explained =
      variance_of_returns > 0 ? 1 - variance_of_advantages / variance_of_returns : 0;
  metrics_.add({{"explained_variance", explained}});
}

void Critic::update(std::span<const CriticBuffer> buffers, const Batch& batch) {
  std::array<double, 3> totals{};
  auto& [count, sum, squares] = totals;
  for (const auto [track, env, start, length] : batch.sequences) {
    for (int t = start; t < start + length; ++t) {
      const double value = buffers[track].returns(t, env);
      sum += value;
      squares += value * value;
    }
    count += length;
  }
  network_->compute().ranks.sum_in_place(totals);
  if (normalizer_) normalizer_->update(sum / count, squares / count);

  const double loss = network_->backward(batch, ValueLoss(rules_, buffers, scale(), count))[0];
  // Returns too large to square would otherwise ruin the normaliser unnoticed.
  const double norm = checked_gradient_norm(*network_, loss + scale().deviation, owner_);
  optimizer_.step(norm);
  record_step(loss, norm);
}

}  // namespace harl
