#pragma once

namespace harl {

/// The bytes that this process may still take.
struct FreeMemory {
  /// Of the machine's memory, or of less if a cgroup says so.
  double resident;
  /// Under `ulimit -v`, which also counts pages that are never written.
  double address_space;
};

FreeMemory free_memory();

}  // namespace harl
