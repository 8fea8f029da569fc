#include "runners/storage/stored_zip.hpp"

#include <limits>

#include <boost/crc.hpp>

#include "harl/core/util/text.hpp"
#include "runners/storage/bytes.hpp"

namespace harl {
namespace {

ByteReader record_at(std::string_view file, uint64_t offset, std::string_view signature) {
  ByteReader reader(file);
  reader.take(offset);
  if (reader.take(signature.size()) != signature) throw ConfigError("its ZIP directory is damaged");
  return reader;
}

std::string_view member_at(std::string_view file, uint32_t offset, uint32_t size) {
  ByteReader header = record_at(file, offset, "PK\3\4");
  header.take(22);  // What the directory already told.
  const auto name_size = header.number<uint16_t>();
  header.take(name_size + header.number<uint16_t>());
  return header.take(size);
}

uint32_t crc_of(std::string_view bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

/// Version 2.0 of the format.
constexpr uint16_t kVersion = 20;

/// The fields that a member's own header and its entry in the directory have in common.
std::string describe_member(std::string_view name, std::string_view content) {
  constexpr uint16_t kFirstOfJanuary1980 = 0x21;
  std::string fields;
  append_number(fields, kVersion);
  fields.append(6, '\0');  // Flags, compression and the time.
  append_number(fields, kFirstOfJanuary1980);
  append_number(fields, crc_of(content));
  append_number<uint32_t>(fields, content.size());  // Compressed, and not.
  append_number<uint32_t>(fields, content.size());
  append_number<uint16_t>(fields, name.size());
  return fields.append(2, '\0');  // The size of the extra fields.
}

}  // namespace

std::map<std::string, std::string_view> read_stored_zip(std::string_view file) {
  const size_t end_at = file.rfind("PK\5\6");
  if (end_at == std::string_view::npos) {
    throw ConfigError("it is cut short, or is not the ZIP file that PyTorch 1.6 and later write");
  }
  ByteReader end = record_at(file, end_at, "PK\5\6");
  end.take(6);  // Disk numbers.
  const auto count = end.number<uint16_t>();
  end.take(4);  // The directory's size.
  uint64_t entry_at = end.number<uint32_t>();

  std::map<std::string, std::string_view> members;
  uint64_t total = 0;
  for (unsigned index = 0; index < count; ++index) {
    ByteReader entry = record_at(file, entry_at, "PK\1\2");
    entry.take(6);  // Versions and flags.
    const auto compression = entry.number<uint16_t>();
    entry.take(4);  // The time.
    const auto expected_crc = entry.number<uint32_t>();
    entry.take(4);  // The compressed size.
    const auto size = entry.number<uint32_t>();
    const auto name_size = entry.number<uint16_t>();
    const auto extra_size = entry.number<uint16_t>();
    const auto comment_size = entry.number<uint16_t>();
    entry.take(8);  // Attributes.
    const auto offset = entry.number<uint32_t>();
    const std::string name(entry.take(name_size));
    entry.take(extra_size + comment_size);
    entry_at = file.size() - entry.rest().size();

    if (compression != 0) throw ConfigError("it was compressed after PyTorch wrote it");
    total += size;
    if (total > file.size()) throw ConfigError("its members overlap");
    const std::string_view member = members[name] = member_at(file, offset, size);
    // PyTorch can be told not to compute it, and then writes 0.
    if (expected_crc != 0 && crc_of(member) != expected_crc) {
      throw ConfigError(text("the checksum of {} does not match", in_quotes(name)));
    }
  }
  return members;
}

std::string write_stored_zip(const std::map<std::string, std::string_view>& members) {
  std::string file;
  std::string directory;
  for (const auto& [name, content] : members) {
    const std::string fields = describe_member(name, content);
    directory += "PK\1\2";
    append_number(directory, kVersion);
    directory.append(fields).append(10, '\0');  // The comment's size, the disk and attributes.
    append_number<uint32_t>(directory, file.size());
    directory += name;
    file.append("PK\3\4").append(fields).append(name).append(content);
  }
  const size_t directory_at = file.size();
  if (directory_at >= std::numeric_limits<uint32_t>::max() ||
      members.size() >= std::numeric_limits<uint16_t>::max()) {
    throw ConfigError("a network of over 4 GB or 65,000 arrays cannot be written as a .pt file");
  }
  file.append(directory).append("PK\5\6").append(4, '\0');  // Disk numbers.
  append_number<uint16_t>(file, members.size());            // On this disk, and in all.
  append_number<uint16_t>(file, members.size());
  append_number<uint32_t>(file, directory.size());
  append_number<uint32_t>(file, directory_at);
  return file.append(2, '\0');  // The comment's size.
}

}  // namespace harl
