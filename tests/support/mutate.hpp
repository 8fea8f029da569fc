#pragma once

#include <string>

#include "harl/core/util/random.hpp"

namespace harl::testing {

/// The bytes after one to three random changes, cuts, insertions or repeats.
inline std::string mutate(std::string bytes, RandomStream& random) {
  for (int edits = 1 + random.below(3); edits > 0 && !bytes.empty(); --edits) {
    const int at = random.below(static_cast<int>(bytes.size()));
    const int kind = random.below(8);
    if (kind < 4) bytes[at] = static_cast<char>(random.below(256));
    if (kind == 4) bytes.resize(at);
    if (kind == 5) bytes.erase(at, 1 + random.below(8));
    if (kind == 6) bytes.insert(at, 1, static_cast<char>(random.below(256)));
    if (kind == 7) bytes.insert(at, bytes.substr(at, random.below(40)));
  }
  return bytes;
}

}  // namespace harl::testing
