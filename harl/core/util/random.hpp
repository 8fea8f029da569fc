#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>

#include "harl/core/system/portable.hpp"

namespace harl {

/// What a stream is for. The numbers decide every run's results, so they never change.
enum class Purpose : uint64_t {
  kWeights = 1,
  kEpisodes = 2,
  kActions = 3,
  kUpdate = 4,
  kEvaluationEpisodes = 5,
  kEvaluationActions = 6,
  kOther = 7,
};

/// A xoshiro256++ generator whose state is a hash of its key, so that streams with neighbouring
/// keys are unrelated. The distributions are defined here because those of the standard library
/// differ between implementations.
class RandomStream {
 public:
  HARL_PORTABLE explicit RandomStream(uint64_t seed = 0, Purpose purpose = Purpose::kOther,
                                      uint64_t first = 0, uint64_t second = 0) {
    uint64_t key = 0;
    for (const uint64_t part : {seed, static_cast<uint64_t>(purpose), first, second}) {
      key = scramble(key ^ scramble(part));
    }
    for (uint64_t& word : state_) word = key = scramble(key);
  }

  HARL_PORTABLE uint64_t bits() {
    auto& [a, b, c, d] = state_;
    const uint64_t result = std::rotl(a + d, 23) + a;
    const uint64_t shifted = b << 17U;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  /// In [0, 1).
  HARL_PORTABLE double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  HARL_PORTABLE double uniform(double low, double high) { return low + (high - low) * uniform(); }

  /// In [0, count).
  HARL_PORTABLE int below(int count) { return static_cast<int>(uniform() * count); }

  /// Standard normal, by Box and Muller's transform.
  HARL_PORTABLE double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  template <class T>
  void shuffle(std::span<T> items) {
    for (int i = static_cast<int>(items.size()) - 1; i > 0; --i) {
      std::swap(items[i], items[below(i + 1)]);
    }
  }

  std::span<uint64_t, 4> state() { return state_; }

 private:
  /// One step of SplitMix64.
  HARL_PORTABLE static uint64_t scramble(uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111eb;
    return x ^ (x >> 31U);
  }

  std::array<uint64_t, 4> state_{};
};

}  // namespace harl
