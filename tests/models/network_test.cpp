#include <cmath>

#include <ATen/ops/eye.h>

#include "harl/core/util/errors.hpp"
#include "harl/kernels/scratch.hpp"
#include "harl/models/initialization.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

Config config_of(const std::string& flags) {
  return {OptionGroup::all(Applies::kToEveryTeam), settings_of(flags)};
}

at::Tensor initial(const std::string& flags, const std::string& name,
                   const Space& seen = Space::unbounded(60)) {
  const Architecture architecture(config_of(flags), {seen}, {{"head", 5, 0.01}});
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

TEST_CASE("the other methods of torch.nn.init have their distributions, times the gain") {
  struct Expected {
    std::string method;
    double mean;
    double deviation;
    double largest;
  };
  const double kaiming = std::sqrt(1.0 / 60);
  for (const Expected& expected :
       std::vector<Expected>{{"kaiming_uniform_", 0, kaiming, std::numbers::sqrt3 * kaiming},
                             {"kaiming_normal_", 0, kaiming, INFINITY},
                             {"uniform_", 0.5, std::sqrt(1.0 / 12), 1},
                             {"normal_", 0, 1, INFINITY},
                             {"trunc_normal_", 0, 0.87963, 2},
                             {"ones_", 1, 0, 1},
                             {"zeros_", 0, 0, 0}}) {
    CAPTURE(expected.method);
    const at::Tensor weights = initial("hidden_sizes=1000 initialization_method=" + expected.method,
                                       "base.mlp.fc.0.weight")
                                   .to(at::kDouble)
                                   .div(std::numbers::sqrt2);
    const double slack = 0.015 * expected.deviation + 1e-6;  // Of 60,000 draws.
    CHECK(std::abs(weights.mean().item<double>() - expected.mean) < slack);
    CHECK(std::abs(weights.std().item<double>() - expected.deviation) < slack);
    const auto largest = weights.abs().max().item<double>();
    CHECK(largest < expected.largest + 1e-6);
    CHECK(largest >=
          (std::isinf(expected.largest) ? 3.5 * expected.deviation : 0.99 * expected.largest));
  }

  const std::string plain = "activation_func=identity initialization_method=";
  CHECK(initial(plain + "eye_", "base.mlp.fc.0.weight").equal(at::eye(128, 60)));
  const at::Tensor kernels =
      initial(plain + "dirac_", "base.cnn.0.0.weight", Space::image({7, 7, 3}));
  CHECK(kernels.select(3, 1).select(2, 1).equal(at::eye(16, 3)));
  CHECK(kernels.sum().item<double>() == 3);
  CHECK(initial(plain + "xavier_normal", "head.weight")
            .equal(initial(plain + "xavier_normal_", "head.weight")));
  const at::Tensor smooth = initial("activation_func=hardswish", "base.mlp.fc.0.weight");
  CHECK(distance_from_identity(smooth.t().mm(smooth), std::numbers::sqrt2) < 1e-5);
  CHECK_FAILS(ConfigError, config_of("initialization_method=sparse_"), "kaiming_normal_");
}

TEST_CASE("the fused hardswish has its known values and slopes") {
  // The third and fourth have one value, and slopes of opposite signs.
  const std::vector<float> inputs = {-7, -3.5F, -2, -1, 0, 1.5F, 2.75F, 3.5F, 9};
  const std::vector<double> values = {0, 0, -1.0 / 3, -1.0 / 3, 0, 1.125, 253.0 / 96, 3.5, 9};
  const std::vector<float> slopes = {0, 0, -1.0F / 6, 1.0F / 6, 0.5F, 1, 17.0F / 12, 1, 1};
  const int width = static_cast<int>(inputs.size());
  Scratch scratch;
  const Matrix input = scratch.zeros(1, width);
  std::ranges::copy(inputs, input[0]);
  RowMoments moments{};
  const NormalizedRows rows{Activation::kHardswish, scratch.zeros(1, width), &moments, input};
  activate_and_normalize(input, rows);
  std::vector<double> found(width);
  for (int i = 0; i < width; ++i)
    found[i] = rows.rows[0][i] / moments.inverse_deviation + moments.mean;
  CHECK(largest_difference(found, values) < 1e-5);

  // A change of 1 in each input is a change of its slope in what is normalised.
  const Matrix change = scratch.zeros(1, width);
  std::ranges::fill(change.row(0), 1);
  normalize_tangent(rows, change);
  const Matrix expected = scratch.zeros(1, width);
  std::ranges::copy(slopes, expected[0]);
  normalize_tangent({Activation::kNone, rows.rows, &moments}, expected);
  CHECK(largest_difference(change.row(0), expected.row(0)) < 1e-6);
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
  CHECK(features("", {10, 10, 1}) == 32 * 5 * 5);
  CHECK(features("", {32, 32, 12}) == 32 * 4 * 4);
  CHECK(features("cnn_halving=false", {32, 32, 12}) == 32 * 28 * 28);
  CHECK(features("cnn_strides=[1,1]", {32, 32, 12}) == 32 * 28 * 28);
  for (int height = 1; height < 36; ++height) {
    for (const int width : {1, height, 35, 500}) CHECK(features("", {height, width, 3}) <= 1024);
  }
  CHECK(features("cnn_channels=[4] cnn_kernels=[2] cnn_strides=[2]", {8, 8, 1}) == 4 * 4 * 4);
  CHECK_FAILS(ConfigError, features("cnn_kernels=[9,9]", {8, 8, 1}),
              "cnn_kernels [9, 9] do not fit");
  CHECK_FAILS(ConfigError, features("cnn_kernels=[3]", {8, 8, 1}), "differ in length");
}

TEST_CASE("leaving out rows and columns of a 64 x 64 image makes the network no larger") {
  const auto parameters = [](int side) {
    return Architecture(config_of(""), {Space::image({side, side, 12})}, {{"head", 2}})
        .parameter_count();
  };
  for (int stride = 2; stride <= 64; ++stride) CHECK(parameters(63 / stride + 1) < parameters(64));
}

}  // namespace
}  // namespace harl::testing
