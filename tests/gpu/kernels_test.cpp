// The kernels against the CPU's code.
#include <nlohmann/json.hpp>

#include "harl/buffers/rollout_arrays.hpp"
#include "harl/device/gpu/batched_actors.hpp"
#include "runners/collect/device_vector_env.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

constexpr int kSteps = 30;
constexpr int kEnvs = 70;

HostTransfer transfer_of(const Rollout& rollout) {
  return HostTransfer().add_all(all_arrays(rollout));
}

/// The same environments on the host and on the GPU, with the same random actions.
struct BothSides {
  explicit BothSides(const std::string& flags, int episode_limit = INT32_MAX)
      : experiment(settings_of("max_cycles=7 " + flags)),
        widths(experiment.task().agents.size()),
        expected(experiment.task(), widths, kSteps, kEnvs),
        actual(experiment.task(), widths, kSteps, kEnvs),
        host(experiment.environment(), kEnvs, 5, Purpose::kEpisodes, 3) {
    actual.place(gpu::gpu_device());
    device = DeviceVectorEnv::make(experiment.environment(), actual.trajectories, 3, 5,
                                   Purpose::kEpisodes, kSteps, episode_limit);
    host.limit_episodes(episode_limit);
    RandomStream random;
    for (const ActorBuffer& agent : expected.agents) {
      const Space& space = experiment.task().agents[agent.agent_id].action;
      for (float& action : agent.actions.all()) {
        action =
            space.counts().empty() ? random.uniform(-0.2, 1.2) : random.below(space.counts()[0]);
      }
      std::ranges::copy(agent.actions.all(), actual.agents[agent.agent_id].actions.all().begin());
    }
    transfer_of(actual).upload();
  }

  void play() {
    host.reset(expected.trajectories, {0, kEnvs}, 2);
    device->reset(2);
    for (int t = 0; t < kSteps; ++t) {
      host.step(expected.trajectories, t, {0, kEnvs});
      device->step(t);
    }
  }

  Experiment experiment;
  std::vector<ActorWidths> widths;
  Rollout expected;
  Rollout actual;
  VectorEnv host;
  std::unique_ptr<DeviceVectorEnv> device;
};

double mask_difference(const Trajectories& a, const Trajectories& b) {
  const AgentTrajectories& x = a.agents.back();
  const AgentTrajectories& y = b.agents.back();
  return largest_difference(x.masks.all(), y.masks.all()) +
         largest_difference(x.bad_masks.all(), y.bad_masks.all()) +
         largest_difference(x.active_masks.all(), y.active_masks.all());
}

/// Returns the number of episodes that ended before their time limit.
int check_particles(const std::string& flags, int episode_limit = INT32_MAX) {
  INFO(flags);
  BothSides sides(flags, episode_limit);
  sides.play();
  sides.device->read_episodes();
  sides.device->write_host_masks();
  const Trajectories& expected = sides.expected.trajectories;
  const Trajectories& actual = sides.actual.trajectories;
  CHECK(mask_difference(expected, actual) == 0);
  transfer_of(sides.actual).download();
  CHECK(mask_difference(expected, actual) == 0);

  // A GPU's exponentials and logarithms may differ from the CPU's in the last bit.
  const double tolerance = gpu::queue().simulate ? 0 : 1e-5;
  double error = 0;
  const auto compare = [&](const auto& a, const auto& b) {
    error = std::max(error, largest_difference(a, b));
  };
  compare(expected.states[0].values.all(), actual.states[0].values.all());
  compare(expected.final_states[0].values.all(), actual.final_states[0].values.all());
  for (size_t agent = 0; agent < actual.agents.size(); ++agent) {
    compare(expected.agents[agent].obs.values.all(), actual.agents[agent].obs.values.all());
    compare(expected.agents[agent].final_obs.values.all(),
            actual.agents[agent].final_obs.values.all());
    compare(expected.agents[agent].rewards.all(), actual.agents[agent].rewards.all());
  }
  int early = 0;
  for (int env = 0; env < kEnvs; ++env) {
    const std::vector<Episode>& episodes = sides.device->finished_episodes(env);
    REQUIRE(episodes.size() == sides.host.finished_episodes(env).size());
    for (size_t index = 0; index < episodes.size(); ++index) {
      compare(episodes[index].returns, sides.host.finished_episodes(env)[index].returns);
      early += episodes[index].length < 7 ? 1 : 0;
    }
  }
  CHECK(error <= tolerance);
  if (tolerance > 0) return early;
  StoredArrays of_host;
  StoredArrays of_device;
  sides.host.serialize(Archive::saving_to(of_host));
  sides.device->serialize(Archive::saving_to(of_device));
  CHECK(of_host == of_device);
  return early;
}

TEST_CASE("every particle task plays the CPU's episodes on the GPU") {
  for (const std::string& task : Registry<EnvironmentFamily>::find("pettingzoo_mpe").tasks()) {
    const Json options = Json::parse(task);
    check_particles(text("scenario={} continuous_actions={}",
                         options["scenario"].get<std::string>(),
                         options["continuous_actions"].get<bool>()));
  }
  check_particles("scenario=simple_world_comm_v3 num_agent_neighbors=8 num_landmark_neighbors=2");
  check_particles("scenario=simple_tag_v4 radius=0.8 knn_mode=masked");
  CHECK(check_particles("scenario=simple_tag_v4 num_adversaries=6 terminate_on_success=true") > 0);
}

TEST_CASE("the GPU cuts episodes at a limit, as the CPU does") {
  CHECK(check_particles("scenario=simple_spread_v2", 3) == kEnvs * kSteps / 3);
}

TEST_CASE("a NaN among the GPU's actions is named as on the CPU") {
  BothSides sides("scenario=simple_spread_v2");
  sides.actual.agents[1].actions.row(9, 4)[2] = NAN;
  transfer_of(sides.actual).upload();
  sides.play();
  CHECK_FAILS(NonFiniteError, sides.device->read_episodes(),
              "the action of agent_1 is nan in element 2 at step 2 of episode 3 in environment 7");
}

TEST_CASE("the GPU samples the CPU's actions, for every head and with masks") {
  const Space seen = Space::unbounded(4);
  // Like agents are not neighbours, so the order of drawing is not that of the batches.
  const EnvironmentFactory game = noisy_game({{"a", seen, Space::discrete(2000), true},
                                              {"b", seen, Space::box(3, -1, 1)},
                                              {"c", seen, Space::multi_discrete({3, 4}), true},
                                              {"d", seen, Space::multi_binary(5), true},
                                              {"e", seen, Space::box(3, -2, 2)},
                                              {"f", seen, Space::multi_discrete({3, 4})}});
  const std::string flags = "hidden_sizes=8 gain=2 episode_length=10 n_rollout_threads=9 ";
  Rig cpu(flags + "device=cpu", game);
  // fused_test.cpp has every head on the fused actors.
  Rig gpu(flags + "device=cuda backend=torch", game);
  cpu.collect();
  gpu.collect();
  transfer_of(gpu.rollout()).download();
  for (const ActorBuffer& agent : gpu.rollout().agents) {
    INFO(agent.name);
    const ActorBuffer& expected = cpu.rollout().agents[agent.agent_id];
    CHECK(largest_difference(agent.actions.all(), expected.actions.all()) < 1e-4);
    CHECK(largest_difference(agent.action_log_probs.all(), expected.action_log_probs.all()) < 1e-4);
  }
  const ActorBuffer& masked = gpu.rollout().agents[0];
  for (int step = 0; step < 90; ++step) {
    const auto action = static_cast<size_t>(masked.actions(step / 9, step % 9));
    CHECK(masked.available_actions.row(step / 9, step % 9)[action] == 1);
  }
  CHECK(BatchedActors(gpu.run.roster, gpu.rollout(), {0, 1, 2, 3, 4, 5}).call_count() == 4);
}

TEST_CASE("a transfer carries any number of pieces, of any size, in one copy") {
  std::vector<gpu::DeviceVector<uint8_t>> pieces;
  pieces.reserve(300);
  HostTransfer transfer;
  for (size_t size = 0; size < 300; ++size) {
    transfer.add(pieces.emplace_back(std::vector<uint8_t>(size, size % 251)));
  }
  const gpu::Traffic before = gpu::traffic();
  transfer.upload();
  for (gpu::DeviceVector<uint8_t>& piece : pieces) std::ranges::fill(piece.host(), 255);
  transfer.download();
  CHECK(gpu::traffic() - before == gpu::Traffic{1, 1});
  for (size_t size = 0; size < 300; ++size) {
    CHECK(std::ranges::count(pieces[size].host(), size % 251) == size);
  }
}

}  // namespace
}  // namespace harl::testing
