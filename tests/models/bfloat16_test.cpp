#include "harl/kernels/bfloat16.hpp"

#include <atomic>
#include <bit>
#include <cmath>
#include <limits>

#include <ATen/TensorOperators.h>
#include <hwy/targets.h>

#include "harl/core/util/text.hpp"
#include "harl/kernels/scratch.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
/// Odd widths, and enough steps for several blocks.
const std::string kSmall =
    "device=cpu hidden_sizes=67,35 n_rollout_threads=7 episode_length=90 ppo_epoch=1 "
    "critic_epoch=1 gain=1 ";

/// On the best instruction set, which may have the products, and then on each that emulates them.
void on_every_target(FunctionRef<void()> check) {
  constexpr int64_t kNative = HWY_AVX3_SPR | HWY_AVX3_ZEN4 | HWY_NEON_BF16;
  for (const int64_t disabled : std::initializer_list<int64_t>{0, kNative, kNative | HWY_AVX3,
                                                               kNative | HWY_AVX3 | HWY_AVX2}) {
    CAPTURE(disabled);
    hwy::DisableTargets(disabled);
    check();
  }
  hwy::DisableTargets(0);
}

/// To eight significant bits, with ties to even.
double rounded(float value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
}

/// NaNs lie beyond it, which would spoil any result that used them.
Matrix drawn(int rows, int cols, RandomStream& random, Scratch& scratch) {
  const Matrix whole = scratch.matrix(rows + 1, cols);
  std::fill_n(whole.data, whole.rows * whole.stride, kNan);
  for (int row = 0; row < rows; ++row) {
    for (float& value : whole.row(row)) value = random.normal();
  }
  return whole.row_block(0, rows);
}

Matrix paired_rows(ConstMatrix in, Scratch& scratch) {
  const Matrix pairs = scratch.matrix(pairs_for(in.rows), in.cols);
  pair_rows(in, pairs);
  return pairs;
}

/// The largest error of start + A B in either layout, against sums of doubles.
double product_error(Product::Layout layout, int m, int n, int k, RandomStream& random) {
  Scratch scratch;
  const bool packed = layout == Product::Layout::kPacked;
  const Matrix a = packed ? drawn(m, k, random, scratch) : drawn(k, m, random, scratch);
  const Matrix b = drawn(k, n, random, scratch);
  const Matrix start = drawn(m, n, random, scratch);
  const Matrix c = scratch.matrix(m, n);

  const int depth = pairs_for(k);
  const Matrix left = packed ? scratch.matrix(m, depth) : paired_rows(a, scratch);
  const Matrix right = packed ? scratch.matrix(padded(n) / kPanelWidth, depth * kPanelWidth)
                              : paired_rows(b, scratch);
  if (packed) pair_columns(a, left);
  for (int panel = 0; packed && panel < right.rows; ++panel) {
    pair_rows({b.data + panel * kPanelWidth, k, kPanelWidth, b.stride},
              {right[panel], depth, kPanelWidth, kPanelWidth});
  }
  multiply_pairs({layout, m, n, depth, left.data, left.stride, right.data, right.stride, c.data,
                  c.stride, start.data, start.stride});

  std::vector<double> expected;
  std::vector<double> actual;
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      double sum = start[i][j];
      for (int p = 0; p < k; ++p) sum += rounded(packed ? a[i][p] : a[p][i]) * rounded(b[p][j]);
      expected.push_back(sum);
      actual.push_back(c[i][j]);
    }
  }
  return largest_difference(actual, expected);
}

TEST_CASE("bfloat16 factors are rounded to the nearest, ties to even, and an odd one gets a zero") {
  on_every_target([] {
    Scratch scratch;
    const Matrix row = scratch.matrix(1, 5);
    const Matrix column = scratch.matrix(5, 1);
    const std::array values = {1 + 0x1p-8F, 1 + 0x3p-8F, -1 - 0x1p-8F - 0x1p-20F,
                               std::numeric_limits<float>::infinity(), 2 - 0x1p-9F};
    for (int i = 0; i < 5; ++i) row[0][i] = column[i][0] = values.at(i);
    row[0][5] = kNan;
    const Matrix along = scratch.matrix(1, 3);
    pair_columns(row, along);
    const Matrix across = paired_rows(column, scratch);
    const std::array<uint32_t, 3> expected = {0x3F82'3F80, 0x7F80'BF81, 0x0000'4000};
    for (int i = 0; i < 3; ++i) {
      CHECK(std::bit_cast<uint32_t>(along[0][i]) == expected.at(i));
      CHECK(std::bit_cast<uint32_t>(across[i][0]) == expected.at(i));
    }
  });
}

TEST_CASE("products of pairs are those of the rounded factors, on every instruction set") {
  on_every_target([] {
    RandomStream random(1);
    // Each number of rows and of vectors that a block can have, and a depth of several slices.
    for (const auto& [m, n, k] : std::initializer_list<std::array<int, 3>>{
             {1, 1, 1}, {2, 17, 18}, {3, 40, 33}, {4, 64, 7}, {11, 83, 64}, {13, 20, 351}}) {
      // Rounding the factors moves the longest sums by about 0.05.
      CHECK(product_error(Product::Layout::kPacked, m, n, k, random) < 1e-4);
      CHECK(product_error(Product::Layout::kTransposed, m, n, k, random) < 1e-4);
    }
  });
}

TEST_CASE("a gradient in bf16 is near that in float32, on both paths") {
  for (const std::string flags : {"backend=fused", "backend=fused use_recurrent_policy=true",
                                  "backend=torch use_recurrent_policy=true"}) {
    CAPTURE(flags);
    const auto gradient_in = [&](const char* precision) {
      // A smooth activation, since a unit that rounds to the other side of a kink changes its
      // slope.
      Rig rig(text("{}{} activation_func=tanh precision={}", kSmall, flags, precision), trio());
      rig.collect();
      rig.train_actors();
      rig.train_critics();
      return rig.estimator().critic()->network().gradient().clone();
    };
    const at::Tensor exact = gradient_in("fp32");
    const auto error = ((gradient_in("bf16") - exact).norm() / exact.norm()).item<double>();
    MESSAGE("relative error: ", error);
    CHECK(error > 1e-4);
    CHECK(error < 0.03);
  }
}

TEST_CASE("in bf16, a replay gives the very log-probabilities that acting gave") {
  for (const bool recurrent : {false, true}) {
    Rig rig(text("{}precision=bf16 share_param=true use_recurrent_policy={}", kSmall, recurrent),
            trio());
    rig.collect();
    const std::vector<ActorBuffer*> agents = all_agents(rig.rollout());
    const std::vector<Track> tracks = tracks_of(agents);
    const auto chunks = cut_into_chunks(3, agents[0]->steps(), agents[0]->envs(), 10);
    std::atomic<int> equal = 0;
    rig.actor().evaluate_actions(
        {agents, {tracks, chunks}}, [&](const Step& step, std::span<const float> log_probs, float) {
          if (log_probs[0] == agents[step.track]->action_log_probs(step.t, step.env)) ++equal;
        });
    CHECK(equal == 3 * 7 * 90);
  }
}

TEST_CASE("a run in bf16 says when the processor lacks its products") {
  const Session rounding(kSmall + "precision=bf16", trio());
  CHECK((rounding.run.compute.notice.find("more slowly") == std::string::npos) ==
        has_bfloat16_products());
  CHECK(Session(kSmall, trio()).run.compute.notice.empty());
}

TEST_CASE("a config of version 1 that asks for bf16 stays in float32 on the CPU") {
  const auto weights_with = [](const std::string& flags) {
    Session session(kSmall + flags, trio());
    session.train(1);
    return session.weights_hash();
  };
  const std::string exact = weights_with("precision=fp32");
  CHECK(weights_with("precision=bf16 format_version=1") == exact);
  CHECK(weights_with("precision=bf16") != exact);
}

}  // namespace
}  // namespace harl::testing
