#include "runners/ranks/mpi_ranks.hpp"

#include <dlfcn.h>

#include "harl/core/system/installation.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {

std::unique_ptr<MpiRanks> start_mpi() {
  const std::filesystem::path file = prefix_of_library("libharl.so") / "lib" / "libharl_mpi.so";
  // Global, since MPI's own components look for its symbols. It is never unloaded.
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* start = library == nullptr ? nullptr : dlsym(library, "harl_start_mpi");
  if (start == nullptr) {
    throw ConfigError(text(
        "several processes were launched, but harl was built without MPI or cannot load it: {}",
        dlerror()));
  }
  return std::unique_ptr<MpiRanks>(reinterpret_cast<MpiRanks* (*)()>(start)());
}

}  // namespace harl
