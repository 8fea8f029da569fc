// Any bytes as a checkpoint, and without the checksum that would stop nearly all of them at the
// door.
#include <cstdlib>

#include "runners/storage/safetensors.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace harl {

void fuzz(std::string_view bytes) {
  may_refuse([&] {
    const StoredArrays arrays = from_safetensors(bytes, Checksum::kIfPresent);
    const Archive archive = Archive::restoring_from(arrays);
    for (const std::string& key : std::views::keys(arrays)) {
      std::vector<int> values;
      may_refuse([&] { archive.resizable_field(key, values); });
      may_refuse([&] { archive.bounded_field(key, values, 0, 9); });
    }
    may_refuse([&] {
      if (from_safetensors(to_safetensors(arrays), Checksum::kRequired) != arrays) std::abort();
    });
  });
}

}  // namespace harl
