#include "harl/models/input_encoder.hpp"

#include <algorithm>
#include <cmath>

#include "harl/device/transfer.hpp"
#include "harl/models/torch/on_gpu.hpp"

namespace harl {
namespace {

template <class T>
std::span<const T> uploaded(const std::vector<T>& values,
                            std::optional<gpu::DeviceVector<T>>& twin) {
  if (values.empty()) return {};
  if (!twin) gpu::Transfer().add(twin.emplace(values)).upload();
  return twin->on_device();
}

}  // namespace

InputEncoder::InputEncoder(InputSpec spec, bool normalizes) : spec_(std::move(spec)) {
  const std::optional<Space>& action = spec_.previous_action;
  for (int part = 0; action && part < action->action_width(); ++part) {
    action_parts_.push_back({action->counts().empty() ? 0 : action->counts()[part],
                             action->low()[part], action->high()[part]});
  }
  if (!normalizes) return;
  moments_.emplace(spec_.observation.value_count());
  refresh();
}

void InputEncoder::write_values(const Tile& tile, Matrix out) const {
  const int observed = spec_.observation.value_count();
  const InputExtras more = extras(action_parts_);
  for (int row = 0; row < tile.rows(); ++row) {
    const Step& step = tile.steps[row];
    const Track& track = tile.tracks[step.track];
    const std::span<float> values = out.row(row);
    std::ranges::copy(track.obs->values.row(step.t, step.env), values.begin());
    for (size_t i = 0; i < standardizers_.size(); ++i) values[i] = standardizers_[i](values[i]);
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

EncodedTrack InputEncoder::on_gpu(const Track& track) const {
  const bool follows = spec_.previous_action.has_value();
  return {.obs = gpu::view(track.obs->values).data,
          .standardizers = uploaded(standardizers_, standardizers_on_gpu_).data(),
          .masks = follows ? gpu::view(*track.masks).data : nullptr,
          .previous_actions = follows ? gpu::view(*track.previous_actions).data : nullptr,
          .extras = extras(uploaded(action_parts_, action_parts_on_gpu_)),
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
                           const Ranks& ranks) {
  if (!moments_) return;
  if (gpu::has_mirror(obs.values)) {
    const auto rows_of = [&](const StepArray<float>& array) {
      return gpu::mirror(array).narrow(0, 0, obs.values.steps() - 1).flatten(0, 1);
    };
    const TensorMoments own(rows_of(obs.values),
                            active_masks ? rows_of(*active_masks) : at::Tensor(), Ranks::alone());
    return gpu::read_later(own.joined(), [this, &ranks](std::span<const double> sample) {
      moments_->add_from_all(ranks, [&](RunningMoments& moments) { moments.merge(sample); });
      refresh();
    });
  }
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
  standardizers_.clear();
  standardizers_on_gpu_.reset();
  for (int i = 0; i < spec_.observation.value_count(); ++i) {
    standardizers_.push_back({static_cast<float>(moments_->mean(i)),
                              static_cast<float>(1 / std::sqrt(moments_->variance(i) + 1e-8))});
  }
}

}  // namespace harl
