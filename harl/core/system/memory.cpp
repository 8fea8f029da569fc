#include "harl/core/system/memory.hpp"

#include <algorithm>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

namespace harl {

FreeMemory free_memory() {
  const auto page = static_cast<double>(sysconf(_SC_PAGESIZE));
  double physical = page * static_cast<double>(sysconf(_SC_PHYS_PAGES));
  for (const char* file :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    double limit = 0;
    if (std::ifstream(file) >> limit) physical = std::min(physical, limit);
  }
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);

  // In pages. Those of files, such as the libraries, give way when memory is short.
  double mapped = 0;
  double resident = 0;
  double of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return {
      .resident = std::max(physical - page * (resident - of_files), 0.0),
      .address_space = std::max(static_cast<double>(address_space.rlim_cur) - page * mapped, 0.0)};
}

}  // namespace harl
