// The fused kernels against the CPU, and in both orders.
#include <doctest/doctest.h>

#include "harl/core/system/launches.hpp"
#include "harl/core/util/text.hpp"
#include "harl/device/gpu/platform.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

const std::string kSmall =
    "hidden_sizes=[12,9] episode_length=11 n_rollout_threads=7 ppo_epoch=2 critic_epoch=2 "
    "use_eval=false torch_threads=1 gain=1 opti_eps=0.001 | ";

bool is_simulated() { return gpu::queue().simulate != nullptr; }

/// It gives the CPU's weights, and on a simulated GPU the very same in both orders.
void check_fused(const std::string& flags, const EnvironmentFactory& game = {}) {
  INFO(flags);
  const auto weights_on = [&](const std::string& device) {
    Session session(kSmall + flags + " backend=fused device=" + device, game);
    session.train(2);
    return session.trainer.weights();
  };
  const StoredArrays weights = weights_on("cuda");
  CHECK(largest_weight_difference(weights_on("cpu"), weights) < 2e-5);
  gpu_launches().backwards = !gpu_launches().backwards;
  CHECK(largest_weight_difference(weights_on("cuda"), weights) == 0);
  gpu_launches().backwards = !gpu_launches().backwards;
}

TEST_CASE("every activation, with and without a norm on the input, is the CPU's") {
  bool normalizes = false;
  for (const char* name :
       {"identity", "relu", "tanh", "sigmoid", "leaky_relu", "selu", "hardswish"}) {
    normalizes = !normalizes;
    check_fused(
        text("activation_func={} use_feature_normalization={} max_cycles=4", name, normalizes));
  }
}

TEST_CASE("every head, with masks and deaths, is the CPU's") {
  const Space seen = Space::unbounded(4);
  const EnvironmentFactory game = noisy_game({{"a", seen, Space::discrete(40), true},
                                              {"b", seen, Space::box({-1, 2}, {1, 3})},
                                              {"c", seen, Space::multi_discrete({3, 4}), true},
                                              {"d", seen, Space::multi_binary(5), true}});
  check_fused("use_previous_action=true use_obs_normalization=true", game);
  check_fused("algo=haa2c action_aggregation=mean use_policy_active_masks=false", game);
}

TEST_CASE("GRUs, in chunks with a short last one and over whole rollouts, are the CPU's") {
  check_fused(
      "use_recurrent_policy=true recurrent_n=2 data_chunk_length=4 state_type=FP "
      "actor_num_mini_batch=2 critic_num_mini_batch=3",
      trio());
  check_fused("use_naive_recurrent_policy=true algo=mappo use_agent_id=true max_cycles=4");
  check_fused(
      "use_recurrent_policy=true algo=ippo share_param=true env=smax map_name=3m max_steps=6");
}

TEST_CASE("the grid games, with their masks, endings and shaping, are the CPU's") {
  for (const char* task : {"lbf scenario=Foraging-5x5-3p-1f-v3", "rware scenario=rware-tiny-5ag-v2",
                           "overcooked random_reset=true shaping_steps=100"}) {
    check_fused(text("algo=mappo max_steps=9 env={}", task));
  }
  check_fused("algo=ippo max_steps=9 env=lbf mask_actions=false reward_mode=agent");
}

TEST_CASE("a block that takes several tiles adds their gradients") {
  // More steps than 512 blocks take in tiles of 64.
  check_fused(
      "hidden_sizes=2 scenario=simple_v3 algo=ppo episode_length=30 n_rollout_threads=1100 "
      "ppo_epoch=1 critic_epoch=1 activation_func=tanh");
}

TEST_CASE("a network that does not fit in shared memory is left to LibTorch, or refused by name") {
  const std::string flags = kSmall + "device=cuda hidden_sizes=8000 scenario=simple_v3 ";
  CHECK(Session(flags).run.backend() == "torch");
  CHECK_FAILS(ConfigError, Session(flags + "backend=fused"), "too wide or too many");
}

TEST_CASE("a rollout of a native game is one launch, and one for each copy to or from the host" *
          doctest::skip(!is_simulated())) {
  for (const char* task : {"scenario=simple_tag_v4",
                           "env=smax map_name=2s3z use_recurrent_policy=true", "env=rware"}) {
    Session session(kSmall + "device=cuda " + task);
    const int64_t before = gpu_launches().count;
    session.trainer.collect();
    CHECK(gpu_launches().count - before == 3);
  }
}

}  // namespace
}  // namespace harl::testing
