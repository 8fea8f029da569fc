#include "harl/kernels/peak.hpp"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harl/kernels/peak.cpp"
#include <hwy/foreach_target.h>

#include "harl/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace harl::HWY_NAMESPACE {
namespace {

/// More chains than a multiply-add's latency times the units of any current core.
constexpr int kChains = HWY_ARCH_ARM_A64 || kLanes == 16 ? 24 : 12;

int64_t target() { return HWY_TARGET; }

double multiply_adds(int64_t rounds) {
  // Volatile, so that the compiler can neither precompute the loop nor drop it.
  volatile float opaque = 0.5F;
  const Vector factor = all(opaque);
  const Vector term = all(opaque);
  std::array<Vector, kChains> chains;
  HWY_UNROLL(24) for (int i = 0; i < kChains; ++i) chains[i] = all(opaque);
  for (int64_t round = 0; round < rounds; ++round) {
    HWY_UNROLL(24)
    for (int i = 0; i < kChains; ++i) chains[i] = hn::MulAdd(chains[i], factor, term);
  }
  HWY_UNROLL(24) for (int i = 0; i < kChains; ++i) opaque = total(chains[i]);
  return 2.0 * kLanes * kChains * rounds;
}

}  // namespace
}  // namespace harl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harl {

HWY_EXPORT(target);
HWY_EXPORT(multiply_adds);

std::string instruction_set() { return hwy::TargetName(HWY_DYNAMIC_DISPATCH(target)()); }

double run_multiply_adds(int64_t rounds) { return HWY_DYNAMIC_DISPATCH(multiply_adds)(rounds); }

}  // namespace harl
#endif
