#include "harl/device/gpu/sampling.hpp"

#include "harl/device/gpu/argument_table.hpp"

namespace harl {
namespace {

using Agents = gpu::Table<SampledAgent, 64>;

template <class Rows>
struct SamplingKernel {
  HARL_PORTABLE void operator()(int64_t env) const {
    float* distribution = job.scratch + env * job.distribution;
    for (int index = 0; index < agents.count; ++index) {
      const SampledAgent& agent = agents.items[index];
      const uint8_t* available = agent.available ? agent.available + env * job.mask : nullptr;
      float* action = agent.actions + env * job.action;
      rows.distribute(agent.outputs + env * job.outputs, available, distribution);
      if (job.random) {
        rows.sample(distribution, job.random[env], action);
      } else {
        rows.mode(distribution, action);
      }
      rows.log_probs(distribution, action, agent.log_probs + env * job.log_probs);
      for (int i = 0; agent.previous_actions && i < job.action; ++i) {
        agent.previous_actions[env * job.action + i] = action[i];
      }
    }
  }

  Rows rows;
  Sampling job;
  Agents agents;
};

}  // namespace

void launch_sampling(const Queue& queue, const Distributions& distributions,
                     const Sampling& sampling, std::span<const SampledAgent> agents) {
  for (const Agents& table : Agents::cut(agents)) {
    std::visit(
        [&]<class Rows>(const Rows& rows) {
          launch(queue, sampling.envs, SamplingKernel<Rows>{rows, sampling, table});
        },
        distributions);
  }
}

}  // namespace harl
