#pragma once

#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/util/archive.hpp"
#include "harl/core/util/range.hpp"

namespace harl {

/// One process's part of a run's environments.
struct Shard {
  Range own;
  int total;
};

/// The processes that train one run together, each on its shard of the environments. This base
/// class is a process that trains alone.
///
/// Whatever gives a result from all the ranks waits for them, so they must make the same calls in
/// the same order, from their main threads.
class Ranks {
 public:
  static const Ranks& alone();
  virtual ~Ranks() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  /// Replaces each element by its sum over the ranks.
  virtual void sum_in_place(std::span<float> /*values*/) const {}
  virtual void sum_in_place(std::span<double> /*values*/) const {}
  /// Every rank's bytes, in the order of the ranks.
  virtual std::vector<std::string> gather(std::string_view own) const { return {std::string(own)}; }

  double sum(double value) const {
    sum_in_place(std::span(&value, 1));
    return value;
  }

  /// Every rank's values, one rank after another.
  template <Storable T>
  std::vector<T> join(std::span<const T> own) const {
    std::string bytes;
    for (const std::string& part :
         gather({reinterpret_cast<const char*>(own.data()), own.size_bytes()})) {
      bytes += part;
    }
    std::vector<T> all(bytes.size() / sizeof(T));
    if (!all.empty()) std::memcpy(all.data(), bytes.data(), bytes.size());
    return all;
  }

  Shard shard_of(int total) const { return {even_part(total, size(), rank()), total}; }
  /// The shard of a rank that has `own` environments. It waits for all the ranks.
  Shard shard_with(int own) const { return shard_of(static_cast<int>(sum(own))); }
};

/// Saves or restores [blocks][own environments][width] values as the one field that a process with
/// all the environments would have, so that a checkpoint serves any number of ranks.
void serialize_by_environment(const Archive& archive, std::string_view name, std::span<float> own,
                              int blocks, int envs, const Ranks& ranks);

}  // namespace harl
