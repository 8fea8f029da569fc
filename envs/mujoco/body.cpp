#include "envs/mujoco/body.hpp"

#include <numeric>

#include "envs/gym/task.hpp"
#include "envs/mujoco/single_agent.hpp"
#include "harl/core/config/registry.hpp"
#include "harl/core/util/text.hpp"

namespace harl::mujoco {

Partition even_partition(int agents, int joints) {
  Partition partition{text("{}x{}", agents, joints), std::vector(agents, Joints(joints))};
  for (int agent = 0; agent < agents; ++agent) {
    std::iota(partition.agents[agent].begin(), partition.agents[agent].end(), agent * joints);
  }
  return partition;
}

BodyRegistration::BodyRegistration(const Body& body, bool built_in) {
  Registry<Body>::add(body, built_in);
  for (const Version version : {Version::kV2, Version::kV5}) {
    const Scenario scenario{&Registry<Body>::find(body.name), version};
    const auto configure = [scenario](const Config& config) {
      return configure_single_agent(scenario, config);
    };
    const auto by_default = [configure] { return configure(Config({&gym::task_options}, {})); };
    Registry<gym::TaskEntry>::add({scenario.name(), by_default, configure}, built_in);
  }
}

std::string Scenario::name() const {
  return body->name + (version == Version::kV2 ? "-v2" : "-v5");
}

std::vector<Scenario> all_scenarios() {
  std::vector<Scenario> all;
  for (const Body& body : Registry<Body>::entries()) {
    all.push_back({&body, Version::kV2});
    all.push_back({&body, Version::kV5});
  }
  return all;
}

}  // namespace harl::mujoco
