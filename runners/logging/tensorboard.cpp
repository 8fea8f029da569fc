#include "runners/logging/tensorboard.hpp"

#include <bit>

#include <boost/crc.hpp>

#include "runners/storage/bytes.hpp"

namespace harl {
namespace {

/// A protocol buffer being written.
class Message {
 public:
  Message& integer(unsigned field, uint64_t value) { return key(field, 0).varint(value); }

  template <std::floating_point T>
  Message& real(unsigned field, T value) {
    append_number(key(field, sizeof value == 8 ? 1 : 5).bytes_, value);
    return *this;
  }

  Message& nested(unsigned field, std::string_view bytes) {
    key(field, 2).varint(bytes.size()).bytes_ += bytes;
    return *this;
  }

  const std::string& bytes() const { return bytes_; }

 private:
  Message& key(unsigned field, unsigned wire_type) { return varint(field << 3U | wire_type); }

  Message& varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>(value | 0x80U);
    bytes_ += static_cast<char>(value);
    return *this;
  }

  std::string bytes_;
};

// Event.wall_time, .step, .file_version and .summary; Summary.value; Value.tag and .simple_value.
constexpr unsigned kWallTime = 1;
constexpr unsigned kStep = 2;
constexpr unsigned kFileVersion = 3;
constexpr unsigned kSummary = 5;
constexpr unsigned kValue = 1;
constexpr unsigned kTag = 1;
constexpr unsigned kSimpleValue = 2;

uint32_t masked_crc32c(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return std::rotr(static_cast<uint32_t>(crc.checksum()), 15) + 0xA282EAD8;
}

std::string framed(const Message& event) {
  std::string record;
  append_number<uint64_t>(record, event.bytes().size());
  append_number(record, masked_crc32c(record));
  record += event.bytes();
  append_number(record, masked_crc32c(event.bytes()));
  return record;
}

}  // namespace

size_t whole_records(std::string_view content) {
  constexpr size_t kFrame = 16;  // The length, and two CRCs.
  size_t whole = 0;
  while (content.size() - whole >= kFrame) {
    const auto length = ByteReader(content.substr(whole)).number<uint64_t>();
    if (length > content.size() - whole - kFrame) break;
    whole += kFrame + length;
  }
  return whole;
}

std::string version_record(double wall_time) {
  return framed(Message().real(kWallTime, wall_time).nested(kFileVersion, "brain.Event:2"));
}

std::string scalars_record(double wall_time, int64_t step, const Figures& figures) {
  Message summary;
  for (const auto& [name, value] : figures) {
    summary.nested(
        kValue, Message().nested(kTag, name).real(kSimpleValue, static_cast<float>(value)).bytes());
  }
  return framed(
      Message().real(kWallTime, wall_time).integer(kStep, step).nested(kSummary, summary.bytes()));
}

}  // namespace harl
