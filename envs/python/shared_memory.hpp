#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "harl/core/system/process.hpp"

namespace harl::python {

/// A file in memory that grows.
class SharedMemory {
 public:
  struct Block {
    size_t offset;
    std::span<std::byte> bytes;
  };

  SharedMemory() = default;
  ~SharedMemory();
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;

  int descriptor() const { return file_.get(); }
  /// Zeros, at the start of a page. They stay where they are for as long as this object lives.
  Block append(size_t size);

 private:
  Descriptor file_ = file_in_memory("create shared memory");
  size_t size_ = 0;
  std::vector<std::span<std::byte>> mappings_;
};

}  // namespace harl::python
