#include "harl/kernels/bfloat16.hpp"

#include <array>
#include <cstdint>

// This file alone gains from the targets that have products of bfloat16.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS ~(HARL_SIMD_TARGETS | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_NEON_BF16)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harl/kernels/bfloat16.cpp"
#include <hwy/foreach_target.h>

#include "harl/kernels/product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace harl::HWY_NAMESPACE {
namespace {

using HalvesTag = hn::Repartition<hwy::bfloat16_t, Tag>;
using HalfBitsTag = hn::Repartition<uint16_t, Tag>;

/// The lanes of `first` and then those of `second`, rounded.
HWY_INLINE hn::Vec<HalfBitsTag> round_both(Vector first, Vector second) {
  return hn::BitCast(HalfBitsTag(), hn::OrderedDemote2To(HalvesTag(), first, second));
}

void pair_all_columns(ConstMatrix in, Matrix pairs) {
  const int whole = in.cols / (2 * kLanes) * (2 * kLanes);
  for (int row = 0; row < in.rows; ++row) {
    const float* from = in[row];
    float* to = pairs[row];
    for (int col = 0; col < whole; col += 2 * kLanes) {
      store(hn::BitCast(Tag(), round_both(load(from + col), load(from + col + kLanes))),
            to + col / 2);
    }
    if (const int left = in.cols - whole; left > 0) {
      const Vector second =
          left > kLanes ? hn::LoadN(Tag(), from + whole + kLanes, left - kLanes) : all(0);
      store(hn::BitCast(Tag(), round_both(hn::LoadN(Tag(), from + whole, left), second)),
            to + whole / 2);
    }
  }
}

void pair_all_rows(ConstMatrix in, Matrix pairs) {
  std::array<uint16_t, size_t{2} * kLanes> sources{};
  for (int lane = 0; lane < 2 * kLanes; ++lane) sources[lane] = lane / 2 + lane % 2 * kLanes;
  const auto interleaving = hn::SetTableIndices(HalfBitsTag(), sources.data());
  for (int row = 0; row < in.rows; row += 2) {
    const float* from = in[row];
    float* to = pairs[row / 2];
    const bool has_second = row + 1 < in.rows;
    for (int col = 0; col < in.cols; col += kLanes) {
      const auto both =
          round_both(load(from + col), has_second ? load(from + in.stride + col) : all(0));
      store(hn::BitCast(Tag(), hn::TableLookupLanes(both, interleaving)), to + col);
    }
  }
}

struct PairStep {
  HWY_INLINE static Vector add(Vector left, Vector right, Vector sum) {
    const auto a = hn::BitCast(HalvesTag(), left);
    const auto b = hn::BitCast(HalvesTag(), right);
#if HWY_NATIVE_DOT_BF16
    Vector untouched = all(0);  // Only targets without the instruction keep a second sum.
    return hn::ReorderWidenMulAccumulate(Tag(), a, b, sum, untouched);
#else
    // The later one first, as AVX512-BF16 adds them.
    sum = hn::MulAdd(hn::PromoteOddTo(Tag(), a), hn::PromoteOddTo(Tag(), b), sum);
    return hn::MulAdd(hn::PromoteEvenTo(Tag(), a), hn::PromoteEvenTo(Tag(), b), sum);
#endif
  }
};

#if HWY_TARGET == HWY_AVX3
/// Cooper Lake has the instruction, but lacks others that Highway's targets with it require.
struct CooperLakeStep {
  HWY_INLINE static Vector add(Vector left, Vector right, Vector sum) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
    return sum;
  }
};

bool is_native() { return __builtin_cpu_supports("avx512bf16") != 0; }

void multiply_all(const Product& product) {
  is_native() ? multiply_by<CooperLakeStep>(product) : multiply_by<PairStep>(product);
}
#else
bool is_native() { return HWY_NATIVE_DOT_BF16 != 0; }

void multiply_all(const Product& product) { multiply_by<PairStep>(product); }
#endif

}  // namespace
}  // namespace harl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harl {

HWY_EXPORT(pair_all_columns);
HWY_EXPORT(pair_all_rows);
HWY_EXPORT(multiply_all);
HWY_EXPORT(is_native);

void pair_columns(ConstMatrix in, Matrix pairs) {
  HWY_DYNAMIC_DISPATCH(pair_all_columns)(in, pairs);
}

void pair_rows(ConstMatrix in, Matrix pairs) { HWY_DYNAMIC_DISPATCH(pair_all_rows)(in, pairs); }

void multiply_pairs(const Product& product) { HWY_DYNAMIC_DISPATCH(multiply_all)(product); }

bool has_bfloat16_products() { return HWY_DYNAMIC_DISPATCH(is_native)(); }

}  // namespace harl
#endif
