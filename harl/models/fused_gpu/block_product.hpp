// A matrix product that a block of GPU threads computes together.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "harl/core/system/block.hpp"

// Arrays stay in registers only where every index is a constant.
#ifdef __CUDA_ARCH__
#define HARL_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define HARL_UNROLL
#else
#define HARL_UNROLL _Pragma("GCC unroll 8")
#endif

#ifdef __CUDACC__
#define HARL_NOT_INLINED __noinline__
#else
#define HARL_NOT_INLINED
#endif

namespace harl::gpu {

/// What is kept of each factor, as the number of a float's bits that are rounded off.
enum class Rounding : uint32_t { kNone = 0, kTf32 = 13, kBfloat16 = 16 };

/// Element (i, p) is data[i * stride + p * depth_stride], where the product sums over p.
struct Factor {
  const float* data;
  int stride;
  int depth_stride;
};

/// C = start + A B', where A is m x k and B is n x k. C may overlap neither factor. A row of it
/// does not depend on the other rows of A.
struct BlockProduct {
  HARL_PORTABLE void store(int row, int col, float sum) const {
    if (row >= m || col >= n) return;
    c[row * c_stride + col] = start == nullptr ? sum : sum + start[row * start_stride + col];
  }

  int m;
  int n;
  int k;
  Factor a;
  Factor b;
  float* c;
  int c_stride;
  /// Null for zero, C itself to accumulate, or a bias with a stride of 0.
  const float* start;
  int start_stride;
  Rounding rounding;
};

HARL_PORTABLE inline float rounded(float value, Rounding rounding) {
  const uint32_t unit = 1U << static_cast<uint32_t>(rounding);
  const uint32_t bits = (std::bit_cast<uint32_t>(value) + unit / 2) & ~(unit - 1);
  return std::isnan(value) ? value : std::bit_cast<float>(bits);  // A NaN could round to zero.
}

/// Without tensor cores: each thread takes a few neighbouring elements of C.
template <bool kRounds>
HARL_PORTABLE void multiply_in_strips(const Block& block, const BlockProduct& p) {
  constexpr int kStrip = 4;
  const int strips = (p.n + kStrip - 1) / kStrip;
  const auto kept = [&](float value) { return kRounds ? rounded(value, p.rounding) : value; };
  block.each(p.m * strips, [&](int strip) {
    const int row = strip / strips;
    const int left = strip % strips * kStrip;
    std::array<float, kStrip> sums{};
    std::array<const float*, kStrip> cols{};
    HARL_UNROLL for (int j = 0; j < kStrip; ++j) {
      cols[j] = p.b.data + (left + j < p.n ? left + j : left) * p.b.stride;
    }
    for (int at = 0; at < p.k; ++at) {
      const float a = kept(p.a.data[row * p.a.stride + at * p.a.depth_stride]);
      HARL_UNROLL for (int j = 0; j < kStrip; ++j) sums[j] +=
          a * kept(cols[j][at * p.b.depth_stride]);
    }
    HARL_UNROLL for (int j = 0; j < kStrip; ++j) p.store(row, left + j, sums[j]);
  });
}

/// One lane's share of kDown x kAcross pieces of C, of 16 x 8 elements each, laid out for PTX's
/// mma.m16n8k8. Lane 4 g + t has rows g and g + 8, columns 2 t and 2 t + 1 of C, column g of B',
/// and depths t and t + 4. Rows and columns past the end repeat the last.
template <int kDown, int kAcross>
struct LaneFragments {
  /// Tensor cores read 10 bits of a mantissa. `low` is what that leaves out.
  template <int kSize>
  struct Split {
    HARL_PORTABLE void set(int index, float value, Rounding rounding) {
      high[index] = rounded(value, rounding == Rounding::kNone ? Rounding::kTf32 : rounding);
      low[index] = value - high[index];
    }

    std::array<float, kSize> high;
    std::array<float, kSize> low;
  };

  HARL_PORTABLE void load(const BlockProduct& p, int lane, int top, int left, int depth) {
    const auto read = [&](Factor factor, int index, int count, int at) {
      const int offset = (index < count ? index : count - 1) * factor.stride;
      return at < p.k ? factor.data[offset + at * factor.depth_stride] : 0.0F;
    };
    HARL_UNROLL for (int half = 0; half < 2; ++half) {
      const int at = depth + lane % 4 + 4 * half;
      HARL_UNROLL for (int i = 0; i < 2 * kDown; ++i) {
        a[i / 2].set(i % 2 + 2 * half, read(p.a, top + 8 * i + lane / 4, p.m, at), p.rounding);
      }
      HARL_UNROLL for (int j = 0; j < kAcross; ++j) {
        b[j].set(half, read(p.b, left + 8 * j + lane / 4, p.n, at), p.rounding);
      }
    }
  }

  HARL_PORTABLE void store(const BlockProduct& p, int lane, int top, int left) const {
    HARL_UNROLL for (int piece = 0; piece < kDown * kAcross; ++piece) {
      HARL_UNROLL for (int part = 0; part < 4; ++part) {
        p.store(top + piece / kAcross * 16 + part / 2 * 8 + lane / 4,
                left + piece % kAcross * 8 + lane % 4 * 2 + part % 2, c[piece][part]);
      }
    }
  }

  std::array<Split<4>, kDown> a;
  std::array<Split<2>, kAcross> b;
  std::array<std::array<float, 4>, kDown * kAcross> c;
};

/// What one lane gives the instruction.
struct LaneOperands {
  const std::array<float, 4>& a;
  const std::array<float, 2>& b;
  std::array<float, 4>& c;
};

/// One warp's tiles of C. A `Warp` has the fragments of `kLanes` lanes from `first_lane()` on, and
/// `multiply_add(operands)`, which is the instruction, on what `operands(lane)` returns.
template <int kDown, int kAcross, class Warp>
HARL_PORTABLE void multiply_tiles(const BlockProduct& p, int warp, int warps) {
  const int across = (p.n + 8 * kAcross - 1) / (8 * kAcross);
  const int down = (p.m + 16 * kDown - 1) / (16 * kDown);
  for (int tile = warp; tile < across * down; tile += warps) {
    const int top = tile / across * 16 * kDown;
    const int left = tile % across * 8 * kAcross;
    std::array<LaneFragments<kDown, kAcross>, Warp::kLanes> lanes{};
    const auto add_products = [&](bool a_is_low, bool b_is_low) {
      HARL_UNROLL for (int piece = 0; piece < kDown * kAcross; ++piece) {
        Warp::multiply_add([&](int lane) {
          const auto& a = lanes[lane].a[piece / kAcross];
          const auto& b = lanes[lane].b[piece % kAcross];
          return LaneOperands{a_is_low ? a.low : a.high, b_is_low ? b.low : b.high,
                              lanes[lane].c[piece]};
        });
      }
    };
    for (int depth = 0; depth < p.k; depth += 8) {
      for (int i = 0; i < Warp::kLanes; ++i)
        lanes[i].load(p, Warp::first_lane() + i, top, left, depth);
      if (p.rounding == Rounding::kNone) {  // Two more products bring back float32's accuracy.
        add_products(true, false);
        add_products(false, true);
      }
      add_products(false, false);
    }
    for (int i = 0; i < Warp::kLanes; ++i) lanes[i].store(p, Warp::first_lane() + i, top, left);
  }
}

/// Tiles are as large as leaves every warp one.
template <class Warp>
HARL_PORTABLE void multiply_on_tensor_cores(const BlockProduct& p, int warp, int warps) {
  const bool is_large = p.m > 16 && ((p.m + 31) / 32) * ((p.n + 31) / 32) >= warps;
  if (is_large) return multiply_tiles<2, 4, Warp>(p, warp, warps);
  multiply_tiles<1, 2, Warp>(p, warp, warps);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
struct CudaWarp {
  static constexpr int kLanes = 1;

  __device__ static int first_lane() { return threadIdx.x % kWarpSize; }

  template <class OperandsOf>
  __device__ static void multiply_add(const OperandsOf& operands_of) {
    const LaneOperands own = operands_of(0);
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(own.c[0]), "+f"(own.c[1]), "+f"(own.c[2]), "+f"(own.c[3])
        : "r"(__float_as_uint(own.a[0])), "r"(__float_as_uint(own.a[1])),
          "r"(__float_as_uint(own.a[2])), "r"(__float_as_uint(own.a[3])),
          "r"(__float_as_uint(own.b[0])), "r"(__float_as_uint(own.b[1])));
  }
};
#endif

/// It ends with a barrier. A kernel has one copy of it, which keeps the kernel small.
HARL_PORTABLE HARL_NOT_INLINED inline void multiply(Block block, BlockProduct product) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  multiply_on_tensor_cores<CudaWarp>(product, threadIdx.x / kWarpSize, blockDim.x / kWarpSize);
  __syncthreads();
#else
  if (product.rounding == Rounding::kNone) return multiply_in_strips<false>(block, product);
  multiply_in_strips<true>(block, product);
#endif
}

}  // namespace harl::gpu
