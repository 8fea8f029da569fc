// What the kernels share. Highway includes this once for each instruction set, so the include guard
// toggles with the target.
#if defined(HARL_KERNELS_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HARL_KERNELS_SIMD_INL
#undef HARL_KERNELS_SIMD_INL
#else
#define HARL_KERNELS_SIMD_INL
#endif

#include <array>

#include <hwy/contrib/math/math-inl.h>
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

/// Beyond +-80 nothing that is built on it changes, and within them it stays a normal float.
HWY_INLINE Vector bounded_exp(Vector x) { return hn::Exp(Tag(), hn::Clamp(x, all(-80), all(80))); }
HWY_INLINE Vector sigmoid(Vector x) { return all(1) / (all(1) + bounded_exp(hn::Neg(x))); }
HWY_INLINE Vector hyperbolic_tangent(Vector x) {
  return hn::MulSub(all(2), sigmoid(x + x), all(1));
}

}  // namespace harl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
