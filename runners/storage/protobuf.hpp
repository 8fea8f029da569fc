#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "runners/storage/bytes.hpp"

namespace harl {

/// A protocol buffer being written, field by field. TensorBoard's events and ONNX's models need few
/// enough fields that this spares the build a schema compiler.
class ProtoMessage {
 public:
  ProtoMessage& integer(unsigned field, int64_t value) { return key(field, kVarint).varint(value); }

  template <std::floating_point T>
  ProtoMessage& real(unsigned field, T value) {
    append_number(key(field, sizeof value == 8 ? kEightBytes : kFourBytes).bytes_, value);
    return *this;
  }

  /// A `string` or `bytes` field.
  ProtoMessage& string(unsigned field, std::string_view value) {
    key(field, kWithLength).varint(value.size()).bytes_ += value;
    return *this;
  }

  /// An array as its bytes: a packed field of floats or doubles, or raw data.
  template <class T>
  ProtoMessage& packed(unsigned field, std::span<const T> values) {
    return string(field, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }

  ProtoMessage& nested(unsigned field, const ProtoMessage& value) {
    return string(field, value.bytes_);
  }

  const std::string& bytes() const { return bytes_; }
  /// Keeps the memory, for the next message.
  ProtoMessage& clear() {
    bytes_.clear();
    return *this;
  }

 private:
  enum WireType : unsigned { kVarint = 0, kEightBytes = 1, kWithLength = 2, kFourBytes = 5 };

  ProtoMessage& key(unsigned field, WireType type) { return varint(field << 3U | type); }

  ProtoMessage& varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>(value | 0x80U);
    bytes_ += static_cast<char>(value);
    return *this;
  }

  std::string bytes_;
};

}  // namespace harl
