// Any bytes as a `.pt` file.
#include "runners/storage/state_dict.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace harl {

void fuzz(std::string_view bytes) {
  may_refuse([&] { from_state_dict(bytes); });
}

}  // namespace harl
