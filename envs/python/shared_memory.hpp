#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace harl::python {

/// Throws a RunError with `errno`'s reason.
[[noreturn]] void fail_system_call(std::string_view attempt);

/// An open file that no child process inherits unless it is handed over.
class Descriptor {
 public:
  Descriptor() = default;
  /// Takes over the result of a system call; if that is -1, `attempt` names what failed.
  Descriptor(int number, std::string_view attempt);
  ~Descriptor();
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;

  int get() const { return number_; }

 private:
  int number_ = -1;
};

/// A file in memory that grows. It has no name, so it ends with the last process that holds it.
class SharedMemory {
 public:
  struct Block {
    size_t offset;
    std::span<std::byte> bytes;
  };

  SharedMemory();
  ~SharedMemory();
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;

  int descriptor() const { return file_.get(); }
  /// Zeros, at the start of a page. They stay where they are for as long as this object lives.
  Block append(size_t size);

 private:
  Descriptor file_;
  size_t size_ = 0;
  std::vector<std::span<std::byte>> mappings_;
};

}  // namespace harl::python
