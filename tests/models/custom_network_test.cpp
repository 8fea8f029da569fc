#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/container/functional.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/dropout.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/rnn.h>

#include "harl/extend.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

namespace nn = torch::nn;
using torch::Tensor;

std::function<NetworkModule(const NetworkSetup&)> make_module;

const Registration<NetworkKind> registration(
    {.name = "module", .make = [](const NetworkSetup& setup) { return make_module(setup); }});

const std::string kBoth = "actor_network=module critic_network=module ";
const std::string kSmall = kBoth + "episode_length=23 n_rollout_threads=6 ";

EnvironmentFactory two_agents(const Space& observation = Space::unbounded(6)) {
  return noisy_game(
      {{"a", observation, Space::discrete(3), true}, {"b", observation, Space::box(2, -1, 1)}});
}

nn::Sequential tanh_layer(int inputs) { return nn::Sequential(nn::Linear(inputs, 16), nn::Tanh()); }

struct MemoryImpl : nn::Module {
  static constexpr int kWidth = 16;

  explicit MemoryImpl(int inputs) : cell(register_module("cell", nn::LSTMCell(inputs, kWidth))) {}

  std::tuple<Tensor, Tensor> forward(const NetworkInput& input) {
    const std::vector<Tensor> before = input.state.chunk(2, 1);
    const auto [hidden, memory] = cell(input.values, std::tuple(before[0], before[1]));
    return {hidden, torch::cat({hidden, memory}, 1)};
  }

  nn::LSTMCell cell;
};
TORCH_MODULE(Memory);

struct ForgetfulImpl : nn::Module {
  Tensor forward(const Tensor& x) { return unregistered(x); }

  nn::Linear unregistered{6, 4};
};
TORCH_MODULE(Forgetful);

TEST_CASE("a module learns as actor and critic, under PPO and under the trust-region step") {
  make_module = [](const NetworkSetup& setup) { return tanh_layer(setup.input.width()); };
  for (const std::string algo : {"happo", "hatrpo"}) {
    CAPTURE(algo);
    Session session(
        text("{}env=matrix_game episode_length=20 n_rollout_threads=10 num_env_steps=4000 lr=0.01 "
             "algo={}",
             kBoth, algo));
    CHECK(session.run.backend() == "torch");
    CHECK(session.trainer.weights().contains("actor_agent1.base.0.weight"));
    const StoredArrays before = session.trainer.weights();
    CHECK(session.final_return() == 1);
    CHECK(session.trainer.weights().at("critic_agent.base.0.bias") !=
          before.at("critic_agent.base.0.bias"));
  }
}

TEST_CASE("a module's own memory is replayed as it was collected") {
  make_module = [](const NetworkSetup& setup) {
    return NetworkModule(Memory(setup.input.width()), 2 * MemoryImpl::kWidth);
  };
  // With no learning the ratio stays 1, whatever the chunks and the endings inside them.
  Session still(kSmall + "lr=0 gain=1 data_chunk_length=4", two_agents());
  const Metrics metrics = still.train(2);
  CHECK(*find_metric(metrics, "actor/a/ratio") == doctest::Approx(1).epsilon(1e-5));
  CHECK(std::abs(*find_metric(metrics, "actor/b/kl")) < 1e-6);
  check_exact_resume(kSmall, two_agents());

  Session learning(kBoth +
                   "env=memory episode_length=30 n_rollout_threads=20 num_env_steps=30000 "
                   "lr=0.01 critic_lr=0.01 eval_episodes=100");
  CHECK(learning.final_return() > 0.9);
}

TEST_CASE("a module may read an image, and a GRU may follow it") {
  make_module = [](const NetworkSetup&) {
    return NetworkModule(nn::Sequential(nn::Conv2d(3, 2, 3), nn::Flatten()));
  };
  Session session(kSmall + "use_recurrent_policy=true | critic_network=standard hidden_sizes=8",
                  two_agents(Space::image({5, 4, 3})));
  session.train(1);
  CHECK(session.trainer.weights().at("actor_agent0.rnn.norm.weight").shape ==
        std::vector<int64_t>{12});
}

TEST_CASE("dropout and batch statistics repeat at any thread count, and after a resume") {
  for (const bool with_statistics : {false, true}) {
    make_module = [&](const NetworkSetup& setup) {
      nn::Sequential layers = tanh_layer(setup.input.width());
      with_statistics ? layers->push_back(nn::BatchNorm1d(16))
                      : layers->push_back(nn::Dropout(0.3));
      return layers;
    };
    const auto hash_with = [](int threads) {
      Session session(text("{} | n_rollout_threads=100 torch_threads={}", kSmall, threads),
                      two_agents());
      session.train(1);
      return session.weights_hash();
    };
    CHECK(hash_with(1) == hash_with(2));
    check_exact_resume(kSmall, two_agents());
    CHECK(Session(kSmall, two_agents())
              .trainer.weights()
              .contains("critic_agent.base.2.running_var") == with_statistics);
  }
}

TEST_CASE("a network's parameter in no optimiser, or in two, is an error that names it") {
  const nn::Sequential shared = tanh_layer(6);
  make_module = [&](const NetworkSetup&) { return NetworkModule(shared); };
  CHECK_FAILS(
      ConfigError, Session(kSmall, two_agents()),
      "the parameter base.0.weight is in two optimisers: that of the actor of a and that of "
      "the actor of b");
  make_module = [](const NetworkSetup&) { return Forgetful(); };
  CHECK_FAILS(ConfigError, Session(kSmall, two_agents()),
              "the network module in the actor of a uses a parameter that is in no optimiser: the "
              "unregistered tensor of shape [4]");
}

TEST_CASE("a module with a random constant that would not be saved is refused") {
  make_module = [](const NetworkSetup& setup) {
    const Tensor projection = torch::randn({setup.input.width(), 4});
    return nn::Sequential(
        nn::Functional([projection](const Tensor& x) { return x.mm(projection); }));
  };
  CHECK_FAILS(ConfigError, Session(kSmall, two_agents()), "with register_buffer");
}

TEST_CASE("a module that does not fit is refused before the run") {
  make_module = [](const NetworkSetup&) { return tanh_layer(5); };
  CHECK_FAILS(ConfigError, Session(kSmall, two_agents()), "does not run on 7 rows of Box(6)");
  make_module = [](const NetworkSetup&) { return nn::Flatten(nn::FlattenOptions().start_dim(0)); };
  CHECK_FAILS(ConfigError, Session(kSmall, two_agents()), "it gives [42] of Float");
  make_module = [](const NetworkSetup&) { return NetworkModule(tanh_layer(6), 3); };
  CHECK_FAILS(ConfigError, Session(kSmall, two_agents()), "its state_width is 3");
  make_module = [](const NetworkSetup& setup) { return tanh_layer(setup.input.width()); };
  CHECK_FAILS(ConfigError, Session(kSmall + "backend=fused", two_agents()), "backend fused has no");
}

}  // namespace
}  // namespace harl::testing
