#include "envs/python/shared_memory.hpp"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::python {
namespace {

/// Above the numbers that a worker gets its files under, so that handing one over never replaces
/// another.
constexpr int kLowestNumber = 10;
/// MFD_CLOEXEC, which older C libraries lack.
constexpr unsigned kCloseOnExec = 1;

}  // namespace

void fail_system_call(std::string_view attempt) {
  throw RunError(text("cannot {}: {}", attempt, std::generic_category().message(errno)));
}

Descriptor::Descriptor(int number, std::string_view attempt) : number_(number) {
  if (number >= 0 && number < kLowestNumber) {
    number_ = fcntl(number, F_DUPFD_CLOEXEC, kLowestNumber);
    close(number);
  }
  if (number_ < 0) fail_system_call(attempt);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

SharedMemory::SharedMemory()
    : file_(static_cast<int>(syscall(SYS_memfd_create, "harl", kCloseOnExec)),
            "create shared memory") {}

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
