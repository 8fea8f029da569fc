// What the kernels share. Highway includes this once for each instruction set, so the include guard
// toggles with the target.
#if defined(HARL_KERNELS_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HARL_KERNELS_SIMD_INL
#undef HARL_KERNELS_SIMD_INL
#else
#define HARL_KERNELS_SIMD_INL
#endif

#include <array>
#include <numbers>

#include <hwy/highway.h>

#include "harl/kernels/matrix.hpp"

HWY_BEFORE_NAMESPACE();
namespace harl::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, kPanelWidth>;
using Vector = hn::Vec<Tag>;
constexpr int kLanes = hn::MaxLanes(Tag());

HWY_INLINE Vector all(float value) { return hn::Set(Tag(), value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Tag(), from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, Tag(), to); }
HWY_INLINE float total(Vector value) { return hn::ReduceSum(Tag(), value); }

/// Lane i is the total of `vectors[i]`, and further lanes are 0. That takes three operations a
/// vector, where `total` takes eight. Every total is added in the same order.
template <size_t kCount, int kLeft = kLanes>
HWY_INLINE Vector totals(const std::array<Vector, kCount>& vectors) {
  if constexpr (kLeft == 1) {
    return vectors[0];
  } else {
    std::array<Vector, (kCount + 1) / 2> halved;
    HWY_UNROLL(8) for (size_t i = 0; i < halved.size(); ++i) {
      const Vector upper = 2 * i + 1 < kCount ? vectors[2 * i + 1] : all(0);
      halved[i] = hn::ConcatEven(Tag(), upper, vectors[2 * i]) +
                  hn::ConcatOdd(Tag(), upper, vectors[2 * i]);
    }
    return totals<halved.size(), kLeft / 2>(halved);
  }
}

/// e^x to within 3 parts in 10^7, for an x that is first held within +-40. Nothing that is built on
/// it changes beyond those, and the bounds spare it all the special cases of a general exponential.
HWY_INLINE Vector bounded_exp(Vector x) {
  x = hn::Clamp(x, all(-40), all(40));
  // e^x = 2^n e^r, where n is the integer nearest x / ln 2. Adding this leaves n in the low bits.
  const Vector rounder = all(0x1.8p23F);
  const Vector shifted = hn::MulAdd(x, all(std::numbers::log2e_v<float>), rounder);
  const Vector n = shifted - rounder;
  // The head of ln 2 has so few bits that its product with n is exact.
  constexpr float kHead = 0x1.63p-1F;  // NOLINT(modernize-use-std-numbers)
  constexpr auto kTail = static_cast<float>(std::numbers::ln2 - kHead);
  const Vector r = hn::NegMulAdd(n, all(kTail), hn::NegMulAdd(n, all(kHead), x));
  Vector series = hn::MulAdd(r, all(1.0F / 720), all(1.0F / 120));
  series = hn::MulAdd(series, r, all(1.0F / 24));
  series = hn::MulAdd(series, r, all(1.0F / 6));
  series = hn::MulAdd(series, r, all(0.5F));
  series = hn::MulAdd(series, r, all(1));
  series = hn::MulAdd(series, r, all(1));
  const hn::RebindToUnsigned<Tag> bits;
  return hn::BitCast(Tag(),
                     hn::BitCast(bits, series) + hn::ShiftLeft<23>(hn::BitCast(bits, shifted)));
}
HWY_INLINE Vector sigmoid(Vector x) { return all(1) / (all(1) + bounded_exp(hn::Neg(x))); }
HWY_INLINE Vector hyperbolic_tangent(Vector x) {
  return hn::MulSub(all(2), sigmoid(x + x), all(1));
}

}  // namespace harl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
