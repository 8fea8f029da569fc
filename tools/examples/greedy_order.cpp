// HAPPO in which the agent with the most to gain goes first: agents take their turns in order of
// their mean absolute advantage. They differ in that with --state_type FP, where each has a value
// of its own. The factor is clipped, so that early turns cannot blow up a later one's steps.
#include <algorithm>
#include <map>

#include <torch/types.h>

#include "harl/extend.hpp"

namespace {

using namespace harl;

OptionGroup options("algo_args.algo");
const Option<double> kClip(options, "factor_clip", 0.5, "How far the factor may be from 1.",
                           between(0, 1));

class GreedyOrder : public TeamUpdate {
 public:
  explicit GreedyOrder(const TeamUpdateSetup& setup) : clip_(setup.config[kClip]) {}

  Metrics run(TeamActors& team, RandomStream& random) override {
    std::vector<int> order = team.agents();
    team.standardize_advantages(order);
    std::map<int, double> stake;
    for (const int agent : order) stake[agent] = team.mean(agent, team.advantages(agent).abs());
    std::ranges::stable_sort(order, std::greater{}, [&](int agent) { return stake[agent]; });

    Metrics turns;
    torch::Tensor factor = torch::ones_like(team.factor(order.front()));
    for (const int agent : order) {
      turns.push_back({team.name(agent) + "/turn", static_cast<double>(turns.size())});
      team.factor(agent).copy_(factor.clamp(1 - clip_, 1 + clip_));
      const torch::Tensor before = team.log_probs(agent);
      team.train({agent}, random);
      factor *= team.ratio(agent, before);
    }
    return turns;
  }

 private:
  double clip_;
};

const Registration<Algorithm> registration({
    .name = "greedy_order",
    .help = "HAPPO in order of mean absolute advantage, with a clipped factor.",
    .actor = clipped_actor(),
    .update = [](const TeamUpdateSetup& setup) { return std::make_unique<GreedyOrder>(setup); },
    .options = {&options},
});

}  // namespace
