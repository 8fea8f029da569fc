#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "harl/core/util/errors.hpp"

namespace harl {

static_assert(std::endian::native == std::endian::little, "stored numbers are little-endian");

template <class T>
void append_number(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// Reads from the front of untrusted bytes. Reading past their end is a ConfigError.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) throw ConfigError("it ends too early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class T>
  T number() {
    T value;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  /// Up to a newline, which is dropped.
  std::string_view line() {
    const std::string_view taken = take(rest_.find('\n'));
    take(1);
    return taken;
  }

 private:
  std::string_view rest_;
};

}  // namespace harl
