#pragma once

#include <memory>

#include "harl/core/system/ranks.hpp"

namespace harl {

/// MPI_COMM_WORLD. MPI ends with the object, and cannot start again.
class MpiRanks : public Ranks {
 public:
  /// Ends every rank.
  virtual void abort(int status) const = 0;
};

/// Loads libharl_mpi.so, or throws a ConfigError. MPI is kept out of libharl.so because its
/// transports patch the allocator's system calls in any process that merely loads them.
std::unique_ptr<MpiRanks> start_mpi();

}  // namespace harl
