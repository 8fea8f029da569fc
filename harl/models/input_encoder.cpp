#include "harl/models/input_encoder.hpp"

#include <algorithm>
#include <cmath>

namespace harl {
namespace {

/// An element that had been constant would otherwise be enormous when it first changes.
constexpr float kLargestStandardized = 10;

}  // namespace

InputEncoder::InputEncoder(InputSpec spec, bool normalizes) : spec_(std::move(spec)) {
  if (!normalizes) return;
  moments_.emplace(spec_.observation.value_count());
  refresh();
}

void InputEncoder::write_values(const Tile& tile, Matrix out) const {
  const int observed = spec_.observation.value_count();
  for (int row = 0; row < tile.rows(); ++row) {
    const Step& step = tile.steps[row];
    const Track& track = tile.tracks[step.track];
    const std::span<float> values = out.row(row);
    std::ranges::copy(track.obs->values.row(step.t, step.env), values.begin());
    for (int i = 0; moments_ && i < observed; ++i) {
      values[i] = std::clamp((values[i] - mean_[i]) * inverse_deviation_[i], -kLargestStandardized,
                             kLargestStandardized);
    }
    if (observed == out.cols) continue;
    std::ranges::fill(values.subspan(observed), 0);
    if (spec_.agent_ids > 0) values[observed + track.agent_id] = 1;
    if (spec_.previous_action) {
      write_previous_action(track, step, values.subspan(observed + spec_.agent_ids));
    }
  }
}

void InputEncoder::write_previous_action(const Track& track, const Step& step,
                                         std::span<float> out) const {
  if ((*track.masks)(step.t, step.env) == 0) return;
  const Space& space = *spec_.previous_action;
  const std::span<const float> action = track.previous_actions->row(step.t, step.env);
  for (size_t part = 0; part < action.size(); ++part) {
    if (space.counts().empty()) {
      out[part] = std::clamp(action[part], space.low()[part], space.high()[part]);
    } else {
      out[std::clamp(static_cast<int>(action[part]), 0, space.counts()[part] - 1)] = 1;
      out = out.subspan(space.counts()[part]);
    }
  }
}

void InputEncoder::write_masks(const Tile& tile, std::span<float> out) {
  std::ranges::transform(tile.steps, out.begin(), [&](const Step& step) {
    const StepArray<float>* masks = tile.tracks[step.track].masks;
    return masks ? (*masks)(step.t, step.env) : 1;
  });
}

void InputEncoder::write_first_states(const Tile& tile, Matrix out) {
  for (int row = 0; out.cols > 0 && row < tile.sequences; ++row) {
    const Step& step = tile.steps[row];
    std::ranges::copy(tile.tracks[step.track].rnn_states->row(step.t, step.env), out[row]);
  }
}

void InputEncoder::observe(const Observations& obs, const StepArray<float>* active_masks,
                           const Ranks& ranks) {
  if (!moments_) return;
  moments_->add_from_all(ranks, [&](RunningMoments& moments) {
    for (int t = 0; t + 1 < obs.values.steps(); ++t) {
      for (int env = 0; env < obs.values.envs(); ++env) {
        if (!active_masks || (*active_masks)(t, env) != 0) moments.add(obs.values.row(t, env));
      }
    }
  });
  refresh();
}

void InputEncoder::serialize(const Archive& archive) {
  if (!moments_) return;
  moments_->serialize(archive.scope("obs_normalizer"));
  refresh();
}

void InputEncoder::refresh() {
  mean_.clear();
  inverse_deviation_.clear();
  for (int i = 0; i < spec_.observation.value_count(); ++i) {
    mean_.push_back(moments_->mean(i));
    inverse_deviation_.push_back(1 / std::sqrt(moments_->variance(i) + 1e-8));
  }
}

}  // namespace harl
