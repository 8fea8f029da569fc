#include "harl/models/input_encoder.hpp"

#include <algorithm>
#include <cmath>

#include <ATen/core/Tensor.h>

#include "harl/device/host_transfer.hpp"
#include "harl/device/readings.hpp"

namespace harl {

std::vector<ActionPart> action_parts(const Space& action, const std::vector<ActionScale>& scales) {
  std::vector<ActionPart> parts;
  action.for_each_action_part([&](const Space& part, int first, int /*entry*/) {
    for (int i = 0; i < part.action_width(); ++i) {
      parts.push_back({part.counts().empty() ? 0 : part.counts()[i], part.low()[i], part.high()[i],
                       scales.empty() ? ActionScale{} : scales[first + i]});
    }
  });
  return parts;
}

InputEncoder::InputEncoder(InputSpec spec, bool normalizes)
    : spec_(std::move(spec)),
      standardizers_(1, 1, normalizes ? spec_.observation.value_count() : 0),
      action_parts_(1, 1, spec_.previous_action ? spec_.previous_action->action_width() : 0) {
  if (spec_.previous_action) {
    std::ranges::copy(action_parts(*spec_.previous_action, spec_.previous_action_scales),
                      action_parts_.all().begin());
  }
  if (!normalizes) return;
  moments_.emplace(spec_.observation.value_count());
  refresh();
}

void InputEncoder::place(const ComputeDevice& device) {
  device.place(standardizers_);
  device.place(action_parts_);
  HostTransfer().add(standardizers_).add(action_parts_).upload();
}

void InputEncoder::write_values(const Tile& tile, Matrix out) const {
  const int observed = spec_.observation.value_count();
  const InputExtras more = extras(action_parts_.all());
  const std::span<const Standardizer> standardizers = standardizers_.all();
  for (int row = 0; row < tile.rows(); ++row) {
    const Step& step = tile.steps[row];
    const Track& track = tile.tracks[step.track];
    const std::span<float> values = out.row(row);
    std::ranges::copy(track.obs->values.row(step.t, step.env), values.begin());
    for (size_t i = 0; i < standardizers.size(); ++i) values[i] = standardizers[i](values[i]);
    if (observed == out.cols) continue;
    const bool follows = spec_.previous_action && (*track.masks)(step.t, step.env) != 0;
    more.write(track.agent_id,
               follows ? track.previous_actions->row(step.t, step.env).data() : nullptr,
               values.data() + observed);
  }
}

InputExtras InputEncoder::extras(std::span<const ActionPart> parts) const {
  return {spec_.width() - spec_.observation.value_count(), spec_.agent_ids, parts};
}

EncodedTrack InputEncoder::encoded(const Track& track) const {
  const bool follows = spec_.previous_action.has_value();
  return {.obs = view_of(track.obs->values).data,
          .standardizers = view_of(standardizers_).data,
          .masks = follows ? view_of(*track.masks).data : nullptr,
          .previous_actions = follows ? view_of(*track.previous_actions).data : nullptr,
          .extras = extras({view_of(action_parts_).data, action_parts_.size()}),
          .agent_id = track.agent_id};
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
                           const Ranks& ranks, Readings* readings) {
  if (!moments_) return;
  // The last step belongs to the next rollout.
  const auto rows_of = [&](const StepArray<float>& array) {
    return tensor_of(array).narrow(0, 0, obs.values.steps() - 1).flatten(0, 1);
  };
  Readings at_once;
  ComputeDevice::of(obs.values)
      .observe(rows_of(obs.values), active_masks ? rows_of(*active_masks).flatten() : at::Tensor(),
               *moments_, ranks, readings ? *readings : at_once, [this] { refresh(); });
  at_once.finish();
}

void InputEncoder::serialize(const Archive& archive) {
  if (!moments_) return;
  moments_->serialize(archive.scope("obs_normalizer"));
  refresh();
}

void InputEncoder::refresh() {
  for (int i = 0; i < standardizers_.width(); ++i) {
    standardizers_.all()[i] = {static_cast<float>(moments_->mean(i)),
                               static_cast<float>(1 / std::sqrt(moments_->variance(i) + 1e-8))};
  }
  HostTransfer().add(standardizers_).upload();
}

}  // namespace harl
