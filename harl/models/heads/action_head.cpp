#include "harl/models/heads/action_head.hpp"

#include <stdexcept>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/models/heads/box_heads.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.model", Applies::kToEveryTeam);
const Option<double> kGain(options, "gain", 0.01, "The gain of the action head's initial weights.",
                           at_least(0));
const Option<double> kStdX(
    options, "std_x_coef", 1,
    "For Box actions, std = std_y_coef * sigmoid(log_std / std_x_coef), and log_std starts here.",
    above(0));
const Option<double> kStdY(options, "std_y_coef", 0.5,
                           "The upper limit of a Box action's standard deviation.", above(0));

const Option<bool> kSde(options, "use_sde", false,
                        "Explore Box actions by gSDE: noise that is a function of the state, and "
                        "is drawn anew as sde_sample_freq says.");
const Option<std::optional<double>> kSdeStart(
    options, "log_std_init", std::nullopt,
    "With use_sde, where the log_std of each feature's noise starts. With null, so that an "
    "action's deviation is 0.5.",
    between(-20, 5));

std::unique_ptr<ActionHead> make_box_head(const Space& space, const Config& config) {
  const int size = space.value_count();
  const auto gaussian = [&](const std::vector<ActionScale>& scales) {
    if (config[kSde]) return make_sde_head(size, config[kGain], config[kSdeStart], scales);
    return std::make_unique<GaussianHead>(size, config[kGain], config[kStdX], config[kStdY],
                                          scales);
  };
  std::vector<ActionScale> scales = action_scales(space, config);
  const BoxDistribution kind = box_distribution(config);
  if (kind == BoxDistribution::kGaussian) return gaussian(scales);
  scales.resize(size);
  if (kind == BoxDistribution::kSquashed) return make_squashed_head(gaussian({}), scales);
  if (config[kSde])
    throw ConfigError(
        "use_sde cannot be combined with box_distribution beta; choose gaussian or squashed");
  return make_beta_head(config[kGain], scales);
}

}  // namespace

Distributions HostHead::distributions() const { throw std::logic_error("this head has no kernel"); }

std::unique_ptr<ActionHead> ActionHead::make(const Space& space, const Config& config) {
  switch (space.kind()) {
    case Space::Kind::kBox:
      return make_box_head(space, config);
    case Space::Kind::kDict: {
      std::vector<std::unique_ptr<ActionHead>> heads;
      space.for_each_action_part([&](const Space& part, int /*first*/, int /*entry*/) {
        heads.push_back(make(part, config));
      });
      return make_mixed_head(space, std::move(heads));
    }
    case Space::Kind::kImage:
      throw ConfigError(
          text("an action space has {}; an image cannot be an action", space.describe()));
    case Space::Kind::kMultiBinary:
      return make_bernoulli_head(space.value_count(), config[kGain]);
    default:
      return make_categorical_head(space, config[kGain]);
  }
}

}  // namespace harl
