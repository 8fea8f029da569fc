// The built-in losses as the jobs of fused passes on a GPU.
#include "harl/losses/surrogate_step.hpp"
#include "harl/losses/value_step.hpp"
#include "harl/models/fused_gpu/pass.hpp"

namespace harl {
namespace {

struct SurrogateJob {
  static constexpr int kFigures = SurrogateTerms::kSumCount;

  HARL_PORTABLE void operator()(const Block& block, const gpu::JobRow& row) const {
    const ActorViews& agent = block[agents][row.step.track];
    const int t = row.step.t;
    const int env = row.step.env;
    head.distribute(block, row.outputs, agent.available.at(t, env), row.room,
                    [&](const auto& rows) {
                      terms.add(rows, gain, agent, t, env, row.room,
                                row.room + head.distribution_width, row.d_outputs, row.sums);
                    });
  }

  SurrogateTerms terms;
  StandardGain gain;
  HeadPlan head;
  Attached<ActorViews> agents;
};

struct ValueJob {
  static constexpr int kFigures = 1;

  HARL_PORTABLE void operator()(const Block& block, const gpu::JobRow& row) const {
    const CriticViews& own = block[series][row.step.track];
    row.sums[0] += terms.share(row.outputs[0], own.value_preds(row.step.t, row.step.env),
                               own.returns(row.step.t, row.step.env), row.d_outputs[0]);
  }

  ValueTerms terms;
  Attached<CriticViews> series;
};

}  // namespace

void launch_surrogate_loss(GpuPass& pass, const SurrogateTerms& terms, StandardGain gain,
                           const HeadPlan& head, std::span<const ActorViews> agents) {
  pass.launch(SurrogateJob{terms, gain, head, pass.attachments.add(agents)});
}

void launch_value_loss(GpuPass& pass, const ValueTerms& terms,
                       std::span<const CriticViews> series) {
  pass.launch(ValueJob{terms, pass.attachments.add(series)});
}

}  // namespace harl
