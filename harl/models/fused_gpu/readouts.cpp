#include "harl/models/fused_gpu/readouts.hpp"

#include "harl/models/fused_gpu/pass.hpp"

namespace harl {
namespace {

struct ValuesJob {
  static constexpr int kFigures = 0;

  HARL_PORTABLE void operator()(const Block& block, const gpu::JobRow& row) const {
    block[values][row.step.track](row.step.t, row.step.env) = row.outputs[0];
  }

  Attached<StepView<float>> values;
};

struct LogProbsJob {
  static constexpr int kFigures = 0;

  HARL_PORTABLE void operator()(const Block& block, const gpu::JobRow& row) const {
    const int t = row.step.t;
    const int env = row.step.env;
    head.distribute(block, row.outputs, agent.available.at(t, env), row.room,
                    [&](const auto& rows) {
                      rows.log_probs(row.room, agent.actions.at(t, env), log_probs.at(t, env));
                    });
  }

  HeadPlan head;
  ActorViews agent;
  StepView<float> log_probs;
};

}  // namespace

void launch_values(GpuPass& pass, std::span<const StepView<float>> values) {
  pass.launch(ValuesJob{pass.attachments.add(values)});
}

void launch_log_probs(GpuPass& pass, const HeadPlan& head, const ActorViews& agent,
                      StepView<float> log_probs) {
  pass.launch(LogProbsJob{head, agent, log_probs});
}

}  // namespace harl
