// Any bytes as a checkpoint, and without the checksum that would stop nearly all of them at the
// door.
#include <cstdlib>

#include "runners/storage/safetensors.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace harl {

void fuzz(std::string_view bytes) {
  may_refuse([&] {
    const StoredArrays arrays = from_safetensors(bytes, Checksum::kIfPresent);
    for (const auto& [name, array] : arrays) {
      std::vector<int> values;
      may_refuse([&] { Archive::restoring_from(arrays).resizable_field(name, values); });
      may_refuse([&] { Archive::restoring_from(arrays).bounded_field(name, values, 0, 9); });
    }
    may_refuse([&] {
      if (from_safetensors(to_safetensors(arrays), Checksum::kRequired) != arrays) std::abort();
    });
  });
}

}  // namespace harl
