#include "harl/models/action_scale.hpp"

#include <algorithm>
#include <cmath>

#include "harl/core/config/config.hpp"
#include "harl/core/config/versions.hpp"
#include "harl/core/spaces/space.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.model", Applies::kToEveryTeam);
const Option<bool> kActionScaling(
    options, "action_scaling", true,
    "Centre a policy on a Box that excludes 0 or reaches beyond +-8, and stretch it over one that "
    "is narrower than 0.5 or wider than 16. With false, it starts at 0 in any Box, as HARL's "
    "does.");
const Version1Default kEarlierActionScaling(kActionScaling, {"false"});

const Option<std::string> kBoxDistribution(
    options, "box_distribution", "gaussian",
    "What Box actions are drawn from. `squashed` is tanh of a Gaussian; it and `beta` stay within "
    "the bounds, which must be finite.",
    one_of({"gaussian", "squashed", "beta"}));

/// The head serves a dimension as it is if that holds 0, lies within this reach, and is this wide.
constexpr double kReach = 8;
constexpr double kNarrowest = 0.5;
/// The width, in the head's units, of one that is too wide or too narrow. The deviation is in those
/// units too, so the usual width of 2 would leave the means three times as noisy.
constexpr double kStretchedWidth = 6;
/// People write such bounds, like the largest float or integer, where they mean none.
constexpr double kNoBound = 1e9;

ActionScale scale_between(double low, double high) {
  const bool holds_zero = low <= 0 && 0 <= high;
  if (low <= -kNoBound || high >= kNoBound) {
    if (holds_zero) return {};
    return {.centre =
                static_cast<float>(low > 0 ? std::min(low + 1, high) : std::max(high - 1, low))};
  }
  const double width = high - low;
  const bool width_suits = width == 0 || (kNarrowest <= width && width <= 2 * kReach);
  if (width_suits && holds_zero && -kReach <= low && high <= kReach) return {};
  return {.centre = static_cast<float>((low + high) / 2),
          .unit = width_suits ? 1 : static_cast<float>(width / kStretchedWidth)};
}

ActionScale scale_onto(double low, double high) {
  if (-kNoBound < low && low < high && high < kNoBound)
    return {static_cast<float>((low + high) / 2), static_cast<float>((high - low) / 2)};
  throw ConfigError(
      text("box_distribution squashed and beta need two different, finite bounds, but an action "
           "goes from {} to {}; choose gaussian",
           low, high));
}

}  // namespace

BoxDistribution box_distribution(const Config& config) {
  const std::string name = config[kBoxDistribution];
  if (name == "gaussian") return BoxDistribution::kGaussian;
  return name == "beta" ? BoxDistribution::kBeta : BoxDistribution::kSquashed;
}

std::vector<ActionScale> action_scales(const Space& action, const Config& config) {
  std::vector<ActionScale> scales(action.action_width());
  bool is_bounded = false;
  action.for_each_action_part([&](const Space& part, int first, int /*entry*/) {
    if (part.kind() != Space::Kind::kBox) return;
    is_bounded = box_distribution(config) != BoxDistribution::kGaussian;
    std::ranges::transform(part.low(), part.high(), scales.begin() + first,
                           is_bounded ? scale_onto : scale_between);
  });
  const bool changes_nothing = std::ranges::count(scales, ActionScale{}) == std::ssize(scales);
  if (changes_nothing || (!is_bounded && !config[kActionScaling])) return {};
  return scales;
}

}  // namespace harl
