#include "envs/python/shared_memory.hpp"

#include <utility>

#include <sys/mman.h>
#include <unistd.h>

namespace harl::python {

SharedMemory::~SharedMemory() {
  for (const std::span<std::byte> mapping : mappings_) munmap(mapping.data(), mapping.size());
}

SharedMemory::Block SharedMemory::append(size_t size) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t whole_pages = (size + page - 1) / page * page;
  if (ftruncate(file_.get(), static_cast<off_t>(size_ + whole_pages)) != 0) {
    fail_system_call("enlarge the shared memory");
  }
  void* start = mmap(nullptr, whole_pages, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(),
                     static_cast<off_t>(size_));
  if (start == MAP_FAILED) fail_system_call("map the shared memory");
  mappings_.emplace_back(static_cast<std::byte*>(start), whole_pages);
  return {std::exchange(size_, size_ + whole_pages), mappings_.back().first(size)};
}

}  // namespace harl::python
