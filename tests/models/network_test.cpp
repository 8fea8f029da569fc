#include <cmath>

#include <ATen/ops/eye.h>

#include "harl/core/util/errors.hpp"
#include "harl/models/initialization.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

Config config_of(const std::string& flags) {
  return {OptionGroup::all(Applies::kToEveryTeam), settings_of(flags)};
}

at::Tensor initial(const std::string& flags, const std::string& name) {
  const Architecture architecture(config_of(flags), {Space::unbounded(60)}, {{"head", 5, 0.01}});
  RandomStream random(1);
  const auto slot = std::ranges::find(architecture.parameters, name, &ParameterSlot::name);
  REQUIRE(slot != architecture.parameters.end());
  return initial_weights(architecture, random)
      .narrow(0, slot->offset, slot->size)
      .view(slot->shape);
}

double distance_from_identity(const at::Tensor& gram, double gain) {
  return gram.div(gain * gain).sub(at::eye(gram.size(0))).abs().max().item<double>();
}

TEST_CASE("weights start as torch.nn.init would make them") {
  const at::Tensor tall = initial("activation_func=relu", "base.mlp.fc.0.weight");
  CHECK(distance_from_identity(tall.t().mm(tall), std::numbers::sqrt2) < 1e-5);
  const at::Tensor wide = initial("", "head.weight");
  CHECK(distance_from_identity(wide.mm(wide.t()), 0.01) < 1e-5);
  const at::Tensor gates = initial("use_recurrent_policy=true", "rnn.rnn.weight_hh_l0");
  CHECK(distance_from_identity(gates.t().mm(gates), 1) < 1e-5);

  const double deviation = 5.0 / 3 * std::sqrt(2.0 / (60 + 128));
  for (const std::string method : {"xavier_uniform_", "xavier_normal_"}) {
    const at::Tensor weights =
        initial("activation_func=tanh initialization_method=" + method, "base.mlp.fc.0.weight");
    CHECK(weights.std().item<double>() / deviation == doctest::Approx(1).epsilon(0.015));
    const bool bounded =
        weights.abs().max().item<double>() < 1.001 * std::numbers::sqrt3 * deviation;
    CHECK(bounded == (method == "xavier_uniform_"));
  }
  CHECK(initial("", "base.mlp.fc.3.bias").abs().max().item<double>() == 0);
  CHECK(initial("", "base.mlp.fc.5.weight").mean().item<double>() == 1);
}

TEST_CASE("an input is the standardised observation, the agent's id and its previous action") {
  const Space seen = Space::unbounded(2);
  Observations obs(seen, 3, 1);
  std::ranges::copy(std::array{1, 7, 3, 7, 4, 8}, obs.values.all().begin());
  StepArray<float> masks(3, 1, 1);
  masks(2, 0) = 1;
  StepArray<float> previous(3, 1, 1);
  previous.fill(2);
  const std::array tracks = {Track{&obs, nullptr, &masks, &previous, 1}};
  const std::array steps = {Step{0, 1, 0, false}, Step{0, 2, 0, false}};

  InputEncoder encoder({seen, 2, Space::discrete(3)}, true);
  encoder.observe(obs, nullptr);  // The last step belongs to the next rollout.
  std::vector<float> rows(14);
  encoder.write_values({tracks, steps, 2}, {rows.data(), 2, 7, 7});
  CHECK(largest_difference(rows, std::array{1, 0, 0, 1, 0, 0, 0, 2, 10, 0, 1, 0, 0, 1}) < 1e-6);
}

TEST_CASE("a lone input is not put through LayerNorm, which would erase it") {
  CHECK(Architecture(config_of(""), {Space::unbounded(1)}, {{"head", 1}}).input_norm.weight == -1);
  CHECK(Architecture(config_of(""), {Space::unbounded(2)}, {{"head", 1}}).input_norm.weight == 0);
}

TEST_CASE("convolutions suit the image, or say why they cannot") {
  const auto features = [](const std::string& flags, ImageShape shape) {
    const Architecture built(config_of(flags), {Space::image(shape)}, {{"head", 1}});
    return built.parameters[built.hidden[0].linear.weight].shape[1];
  };
  CHECK(features("", {84, 84, 3}) == 64 * 7 * 7);
  CHECK(features("", {7, 9, 3}) == 32 * 3 * 5);
  CHECK(features("", {2, 2, 1}) == 32);
  CHECK(features("cnn_channels=[4] cnn_kernels=[2] cnn_strides=[2]", {8, 8, 1}) == 4 * 4 * 4);
  CHECK_FAILS(ConfigError, features("cnn_kernels=[9,9]", {8, 8, 1}),
              "cnn_kernels [9, 9] do not fit");
  CHECK_FAILS(ConfigError, features("cnn_kernels=[3]", {8, 8, 1}), "differ in length");
}

}  // namespace
}  // namespace harl::testing
