#pragma once

#include <string_view>

#include "harl/core/util/errors.hpp"

namespace harl {

/// Each fuzzer defines it.
void fuzz(std::string_view bytes);

/// A ConfigError is the right answer to bad input. Anything else that is thrown is a finding.
template <class Read>
bool may_refuse(const Read& read) {
  try {
    read();
    return true;
  } catch (const ConfigError&) {
    return false;
  }
}

}  // namespace harl
