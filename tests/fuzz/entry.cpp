#include <cstddef>
#include <cstdint>

#include "tests/fuzz/fuzzer.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  harl::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
