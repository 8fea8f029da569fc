#pragma once

#include <memory>

#include "harl/core/ranks.hpp"

namespace harl {

/// MPI_COMM_WORLD. MPI ends with the object, and cannot start again.
class MpiRanks : public Ranks {
 public:
  /// Ends every rank.
  virtual void abort(int status) const = 0;
};

/// Null in a build without MPI.
std::unique_ptr<MpiRanks> start_mpi();

}  // namespace harl
