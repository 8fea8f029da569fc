// How one row of a network's input is made, for the CPU and for a kernel.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "harl/device/gpu/copy_kernels.hpp"
#include "harl/models/action_scale.hpp"

namespace harl {

/// What standardises one element of an observation.
struct Standardizer {
  HARL_PORTABLE float operator()(float value) const {
    // An element that had been constant would otherwise be enormous when it first changes.
    return std::clamp((value - mean) * inverse_deviation, -10.0F, 10.0F);
  }

  float mean;
  float inverse_deviation;
};

/// One number of an action: an index among `choices`, or with none a value within bounds.
struct ActionPart {
  int choices;
  float low;
  float high;
  ActionScale scale{};
};

/// Those of a space. `scales` is empty, or has one for each.
std::vector<ActionPart> action_parts(const Space& action, const std::vector<ActionScale>& scales);

/// What follows the observation in a row.
struct InputExtras {
  /// `previous_action` is null at the start of an episode.
  HARL_PORTABLE void write(int agent_id, const float* previous_action, float* out) const {
    for (int i = 0; i < width; ++i) out[i] = 0;
    if (agent_ids > 0) out[agent_id] = 1;
    if (previous_action == nullptr) return;
    out += agent_ids;
    for (const ActionPart& part : parts) {
      const float value = *previous_action++;
      if (part.choices == 0) {
        *out++ = part.scale.from_action(std::clamp(value, part.low, part.high));
      } else {
        out[std::clamp(static_cast<int>(value), 0, part.choices - 1)] = 1;
        out += part.choices;
      }
    }
  }

  int width;
  int agent_ids;
  std::span<const ActionPart> parts;
};

/// A track and its encoder, in device memory.
struct EncodedTrack {
  /// Writes a column of the input at row `stored` of the arrays. Column `observed` stands for all
  /// that follows the observation.
  HARL_PORTABLE void write(int64_t stored, int observed, int column, float* row) const {
    if (column < observed) {
      const float value = obs[stored * observed + column];
      row[column] = standardizers ? standardizers[column](value) : value;
      return;
    }
    const bool follows = previous_actions && masks[stored] != 0;
    extras.write(agent_id, follows ? previous_actions + stored * extras.parts.size() : nullptr,
                 row + observed);
  }

  const float* obs;
  /// Null without statistics.
  const Standardizer* standardizers;
  /// Both are null unless the previous action is an input.
  const float* masks;
  const float* previous_actions;
  InputExtras extras;
  int agent_id;
};

/// Writes [rows, observed + extras]. Every track has `envs` environments and the same widths.
void launch_encoding(const Queue& queue, const gpu::StepList& steps,
                     std::span<const EncodedTrack> tracks, int envs, int observed, float* out);

}  // namespace harl
