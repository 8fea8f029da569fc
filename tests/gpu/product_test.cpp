// The block's matrix product against sums in double precision. The tensor cores' form runs on a
// warp of 32 lanes that does what PTX's manual says of the instruction.
#include <cmath>
#include <vector>

#include <doctest/doctest.h>

#include "harl/core/util/random.hpp"
#include "harl/models/fused_gpu/block_product.hpp"

namespace harl::gpu {
namespace {

struct ImitatedWarp {
  static constexpr int kLanes = kWarpSize;

  static int first_lane() { return 0; }

  /// mma.m16n8k8 with TF32 factors, of which it ignores the last 13 bits.
  template <class OperandsOf>
  static void multiply_add(const OperandsOf& operands_of) {
    const auto cut = [](float x) {
      return std::bit_cast<float>(std::bit_cast<uint32_t>(x) & ~0x1fffU);
    };
    std::array<std::array<float, 8>, 16> a{};
    std::array<std::array<float, 8>, 8> b{};
    for (int lane = 0; lane < kLanes; ++lane) {
      const LaneOperands own = operands_of(lane);
      for (int i = 0; i < 4; ++i)
        a[lane / 4 + (i % 2 == 0 ? 0 : 8)][lane % 4 + (i < 2 ? 0 : 4)] = cut(own.a[i]);
      for (int i = 0; i < 2; ++i) b[lane % 4 + 4 * i][lane / 4] = cut(own.b[i]);
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      const LaneOperands own = operands_of(lane);
      for (int i = 0; i < 4; ++i) {
        const int row = lane / 4 + (i < 2 ? 0 : 8);
        for (int at = 0; at < 8; ++at) own.c[i] += a[row][at] * b[at][lane % 4 * 2 + i % 2];
      }
    }
  }
};

/// The largest error of a product of random sizes and layouts, over the size of a typical element.
template <class Multiply>
double error_of(RandomStream& random, Rounding rounding, const Multiply& multiply) {
  const int m = 1 + random.below(50);
  const int n = 1 + random.below(50);
  const int k = random.below(20);
  const auto numbers = [&](int count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random.normal());
    return values;
  };
  const std::vector<float> a = numbers(m * k);
  const std::vector<float> b = numbers(n * k);
  const std::vector<float> start = numbers(m * (n + 1));
  std::vector<float> c = start;
  const auto layout = [&](const std::vector<float>& values, int rows) {
    return random.below(2) == 0 ? Factor{values.data(), k, 1} : Factor{values.data(), 1, rows};
  };
  const BlockProduct product{m,        n,     k,        layout(a, m), layout(b, n),
                             c.data(), n + 1, c.data(), n + 1,        rounding};
  multiply(product);

  const auto at = [&](Factor factor, int index, int depth) -> double {
    return rounded(factor.data[index * factor.stride + depth * factor.depth_stride], rounding);
  };
  double largest = 0;
  for (int index = 0; index < std::ssize(c); ++index) {
    const int row = index / (n + 1);
    const int col = index % (n + 1);
    double sum = start[index];  // The column beyond the product must stay as it was.
    for (int depth = 0; col < n && depth < k; ++depth)
      sum += at(product.a, row, depth) * at(product.b, col, depth);
    largest = std::isnan(c[index]) ? INFINITY : std::max(largest, std::abs(c[index] - sum));
  }
  return largest / std::sqrt(k + 1);
}

TEST_CASE("both forms of a block's product have float32's accuracy, on factors rounded as asked") {
  RandomStream random(1);
  for (int round = 0; round < 45; ++round) {
    const Rounding rounding =
        std::array{Rounding::kNone, Rounding::kTf32, Rounding::kBfloat16}[round % 3];
    const int warps = 1 + random.below(4);
    CAPTURE(round);
    const auto by_warps = [&](const BlockProduct& product) {
      for (int warp = 0; warp < warps; ++warp)
        multiply_on_tensor_cores<ImitatedWarp>(product, warp, warps);
    };
    CHECK(error_of(random, rounding, by_warps) < 3e-6);
    CHECK(error_of(random, rounding,
                   [](const BlockProduct& product) { multiply(Block{}, product); }) < 3e-6);
  }
}

TEST_CASE("rounding keeps 10 or 7 bits of a mantissa, and keeps a NaN") {
  CHECK(rounded(1 + 0x1p-10F + 0x1p-12F, Rounding::kTf32) == 1 + 0x1p-10F);
  CHECK(rounded(1 + 0x1.8p-8F, Rounding::kBfloat16) == 1 + 0x1p-7F);
  CHECK(rounded(1 + 0x1p-23F, Rounding::kNone) == 1 + 0x1p-23F);
  CHECK(std::isnan(rounded(std::bit_cast<float>(0x7fffffffU), Rounding::kTf32)));
}

}  // namespace
}  // namespace harl::gpu
