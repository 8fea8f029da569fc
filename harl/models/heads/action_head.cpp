#include "harl/models/heads/action_head.hpp"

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

}  // namespace

std::unique_ptr<ActionHead> ActionHead::make(const Space& space, const Config& config) {
  switch (space.kind()) {
    case Space::Kind::kBox:
      return make_gaussian_head(space.value_count(), config[kGain], config[kStdX], config[kStdY],
                                action_scales(space, config));
    case Space::Kind::kMultiBinary:
      return make_bernoulli_head(space.value_count(), config[kGain]);
    default:
      return make_categorical_head(space, config[kGain]);
  }
}

}  // namespace harl
