// The arithmetic of acting and learning, on one row of outputs. The heads and the GPU's kernels
// share it. `available` is the row's action mask, or null where every action is available.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <variant>

#include "harl/core/system/portable.hpp"
#include "harl/core/util/random.hpp"
#include "harl/core/util/range.hpp"
#include "harl/models/action_scale.hpp"

namespace harl {

/// Discrete and MultiDiscrete actions: an independent softmax for each part, over its available
/// choices. A distribution is every choice's log-probability, then every choice's probability, then
/// each part's entropy.
struct Categoricals {
  /// The logit of an unavailable choice. Its probability is exactly 0, and 0 times it is no NaN.
  static constexpr float kExcluded = -1e30F;

  /// Writes the logits less their part's largest, twice.
  HARL_PORTABLE void shift_logits(const float* logits, const uint8_t* available, float* out,
                                  float* copy) const {
    for (const Range part : parts) {
      float largest = kExcluded;
      for (int i = part.begin; i < part.end; ++i) {
        out[i] = available && !available[i] ? kExcluded : logits[i];
        largest = std::max(largest, out[i]);
      }
      for (int i = part.begin; i < part.end; ++i) copy[i] = out[i] -= largest;
    }
  }

  HARL_PORTABLE static float total_of(Range part, const float* weights) {
    float total = 0;
    for (int i = part.begin; i < part.end; ++i) total += weights[i];
    return total;
  }

  /// Turns a part's shifted logits and their exponentials into its distribution. Returns its
  /// entropy.
  HARL_PORTABLE float normalize(Range part, const float* weights, float total, float log_total,
                                float* log_p) const {
    const float scale = 1 / total;
    float entropy = 0;
    for (int i = part.begin; i < part.end; ++i) {
      const float p = log_p[choices + i] = weights[i] * scale;
      log_p[i] -= log_total;
      entropy -= p * log_p[i];
    }
    return entropy;
  }

  HARL_PORTABLE void distribute(const float* outputs, const uint8_t* available,
                                float* distribution) const {
    float* weights = distribution + choices;
    float* entropies = weights + choices;
    shift_logits(outputs, available, distribution, weights);
    for (int i = 0; i < choices; ++i) weights[i] = std::exp(weights[i]);
    for (const Range part : parts) {
      const float total = total_of(part, weights);
      *entropies++ = normalize(part, weights, total, std::log(total), distribution);
    }
  }

  HARL_PORTABLE void sample(const float* distribution, RandomStream& random, float* action) const {
    const float* p = distribution + choices;
    for (const Range part : parts) {
      // If rounding leaves the sum short of the draw, the last possible choice takes the rest.
      double left = random.uniform();
      int chosen = -1;
      for (int i = part.begin; i < part.end && left >= 0; ++i) {
        if (p[i] > 0) chosen = i - part.begin;
        left -= p[i];
      }
      *action++ = chosen < 0 ? NAN : static_cast<float>(chosen);
    }
  }

  HARL_PORTABLE void mode(const float* distribution, float* action) const {
    for (const Range part : parts) {
      int best = part.begin;
      for (int i = part.begin + 1; i < part.end; ++i) {
        if (distribution[best] < distribution[i]) best = i;
      }
      *action++ = distribution[choices + best] > 0 ? static_cast<float>(best - part.begin) : NAN;
    }
  }

  HARL_PORTABLE void log_probs(const float* distribution, const float* action, float* out) const {
    float sum = 0;
    for (const Range part : parts) {
      const float choice = *action++;
      sum += std::isnan(choice) ? choice : distribution[part.begin + static_cast<int>(choice)];
    }
    *out = sum;
  }

  HARL_PORTABLE float entropy(const float* distribution) const {
    float sum = 0;
    for (size_t part = 0; part < parts.size(); ++part) sum += distribution[2 * choices + part];
    return sum;
  }

  HARL_PORTABLE void backward(const float* distribution, const float* action,
                              const float* d_log_probs, float d_entropy, float* d_outputs) const {
    const float* p = distribution + choices;
    const float* entropies = distribution + 2 * choices;
    const float d_log_prob = *d_log_probs;
    for (const Range part : parts) {
      const float own_entropy = *entropies++;
      for (int i = part.begin; i < part.end; ++i) {
        d_outputs[i] = -p[i] * (d_log_prob + d_entropy * (distribution[i] + own_entropy));
      }
      d_outputs[part.begin + static_cast<int>(*action++)] += d_log_prob;
    }
  }

  std::span<const Range> parts;
  int choices;
};

/// Box actions: an independent normal for each dimension. The outputs are the means, then
/// `log_std`, with std = y_coef * sigmoid(log_std / x_coef). A distribution is a `Normal` for each.
///
/// Actions are in the environment's units. Outputs, densities and entropies are in the head's, so a
/// scaled Box trains just as it would if the environment scaled it.
struct Normals {
  static constexpr float kLogRootTwoPi = 0.9189385332046727F;

  struct Normal {
    float mean;
    float deviation;
    /// In the head's units, unlike the two above.
    float log_deviation;
    /// The slope of `log_deviation` in the output that it comes from.
    float slope;
  };

  HARL_PORTABLE static Normal load(const float* distribution, int index) {
    const float* at = distribution + 4 * index;
    return {at[0], at[1], at[2], at[3]};
  }

  HARL_PORTABLE static void store(Normal spread, float mean, float* distribution, int index) {
    float* at = distribution + 4 * index;
    at[0] = mean;
    at[1] = spread.deviation;
    at[2] = spread.log_deviation;
    at[3] = spread.slope;
  }

  HARL_PORTABLE Normal spread_of(float log_std) const {
    const double share = 1 / (1 + std::exp(-log_std / x_coef));
    return {0, static_cast<float>(y_coef * share), static_cast<float>(std::log(y_coef * share)),
            static_cast<float>((1 - share) / x_coef)};
  }

  HARL_PORTABLE ActionScale scale_of(int index) const {
    return scales.empty() ? ActionScale{} : scales[index];
  }

  /// The same as `store`, from the head's units.
  HARL_PORTABLE void store_scaled(Normal spread, float mean, float* distribution, int index) const {
    const ActionScale scale = scale_of(index);
    spread.deviation *= scale.unit;
    store(spread, scale.to_action(mean), distribution, index);
  }

  HARL_PORTABLE void distribute(const float* outputs, const uint8_t* /*available*/,
                                float* distribution) const {
    for (int i = 0; i < size; ++i) {
      store_scaled(spread_of(outputs[size + i]), outputs[i], distribution, i);
    }
  }

  HARL_PORTABLE void sample(const float* distribution, RandomStream& random, float* action) const {
    for (int i = 0; i < size; ++i) {
      const Normal normal = load(distribution, i);
      action[i] = normal.mean + normal.deviation * random.normal();
    }
  }

  HARL_PORTABLE void mode(const float* distribution, float* action) const {
    for (int i = 0; i < size; ++i) action[i] = load(distribution, i).mean;
  }

  HARL_PORTABLE void log_probs(const float* distribution, const float* action, float* out) const {
    for (int i = 0; i < size; ++i) {
      const Normal normal = load(distribution, i);
      const float z = (action[i] - normal.mean) / normal.deviation;
      out[i] = -z * z / 2 - normal.log_deviation - kLogRootTwoPi;
    }
  }

  HARL_PORTABLE float entropy(const float* distribution) const {
    float sum = 0;
    for (int i = 0; i < size; ++i)
      sum += 0.5F + kLogRootTwoPi + load(distribution, i).log_deviation;
    return sum;
  }

  /// In the head's units.
  HARL_PORTABLE float own_deviation(const Normal& normal, int index) const {
    return normal.deviation / scale_of(index).unit;
  }

  HARL_PORTABLE void backward(const float* distribution, const float* action,
                              const float* d_log_probs, float d_entropy, float* d_outputs) const {
    for (int i = 0; i < size; ++i) {
      const Normal normal = load(distribution, i);
      const float z = (action[i] - normal.mean) / normal.deviation;
      d_outputs[i] = d_log_probs[i] * z / own_deviation(normal, i);
      d_outputs[size + i] = (d_log_probs[i] * (z * z - 1) + d_entropy) * normal.slope;
    }
  }

  int size;
  double x_coef;
  double y_coef;
  /// Empty if the head's units are the environment's.
  std::span<const ActionScale> scales{};
};

/// MultiBinary actions: an independent coin for each part, which stays off where it is unavailable.
/// A distribution is a `Coin` for each.
struct Coins {
  /// The logit of an unavailable part. Its probability is exactly 0, and 0 times it is no NaN.
  static constexpr float kExcluded = -1e4F;

  struct Coin {
    float on;
    float log_on;
    float log_off;
  };

  HARL_PORTABLE static Coin load(const float* distribution, int index) {
    const float* at = distribution + 3 * index;
    return {at[0], at[1], at[2]};
  }

  HARL_PORTABLE void distribute(const float* outputs, const uint8_t* available,
                                float* distribution) const {
    for (int i = 0; i < size; ++i) {
      const float logit = available && !available[i] ? kExcluded : outputs[i];
      const float softening = std::log1p(std::exp(-std::abs(logit)));
      const float log_on = std::min(logit, 0.0F) - softening;
      *distribution++ = std::exp(log_on);
      *distribution++ = log_on;
      *distribution++ = std::min(-logit, 0.0F) - softening;
    }
  }

  HARL_PORTABLE void sample(const float* distribution, RandomStream& random, float* action) const {
    for (int i = 0; i < size; ++i) action[i] = random.uniform() < load(distribution, i).on ? 1 : 0;
  }

  HARL_PORTABLE void mode(const float* distribution, float* action) const {
    for (int i = 0; i < size; ++i) action[i] = load(distribution, i).on > 0.5F ? 1 : 0;
  }

  HARL_PORTABLE void log_probs(const float* distribution, const float* action, float* out) const {
    *out = 0;
    for (int i = 0; i < size; ++i) {
      *out += action[i] != 0 ? load(distribution, i).log_on : load(distribution, i).log_off;
    }
  }

  HARL_PORTABLE float entropy(const float* distribution) const {
    float sum = 0;
    for (int i = 0; i < size; ++i) {
      const Coin p = load(distribution, i);
      sum -= p.on * p.log_on + (1 - p.on) * p.log_off;
    }
    return sum;
  }

  HARL_PORTABLE void backward(const float* distribution, const float* action,
                              const float* d_log_probs, float d_entropy, float* d_outputs) const {
    for (int i = 0; i < size; ++i) {
      const Coin p = load(distribution, i);
      d_outputs[i] = *d_log_probs * (action[i] - p.on) -
                     d_entropy * p.on * (1 - p.on) * (p.log_on - p.log_off);
    }
  }

  int size;
};

using Distributions = std::variant<Categoricals, Normals, Coins>;

}  // namespace harl
