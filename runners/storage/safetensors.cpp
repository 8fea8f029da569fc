#include "runners/storage/safetensors.hpp"

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/core/util/text.hpp"
#include "runners/storage/bytes.hpp"
#include "runners/storage/sha256.hpp"

namespace harl {
namespace {

constexpr std::string_view kHeaderStart = R"({"__metadata__":{"sha256":")";
constexpr size_t kDigestAt = sizeof(uint64_t) + kHeaderStart.size();
constexpr size_t kDigestSize = 64;

/// 0 for a type that we never store.
uint64_t element_size(std::string_view type) {
  if (type == "U8") return 1;
  if (type == "F32" || type == "I32") return 4;
  return type == "F64" || type == "I64" || type == "U64" ? 8 : 0;
}

void verify(std::string_view file, std::string_view header, Checksum checksum) {
  if (!header.starts_with(kHeaderStart) || header.size() < kHeaderStart.size() + kDigestSize) {
    if (checksum == Checksum::kRequired) throw ConfigError("it has no checksum");
    return;
  }
  const std::string zeros(kDigestSize, '0');
  const std::array<std::string_view, 3> zeroed = {file.substr(0, kDigestAt), zeros,
                                                  file.substr(kDigestAt + kDigestSize)};
  if (sha256_of_parts(zeroed) != file.substr(kDigestAt, kDigestSize)) {
    throw ConfigError("its checksum does not match");
  }
}

StoredArray read_array(const std::string& name, const nlohmann::json& entry,
                       std::string_view data) {
  StoredArray array{entry.at("dtype").get<std::string>()};
  uint64_t size = element_size(array.type);
  if (size == 0) {
    throw ConfigError(
        text("{} has the type {}; weights must be F32", in_quotes(name), in_quotes(array.type)));
  }
  const auto whole_number = [&](const nlohmann::json& value) {
    if (!value.is_number_unsigned() || value.get<uint64_t>() > data.size()) {
      throw ConfigError(text("{} lies outside the file", in_quotes(name)));
    }
    return value.get<uint64_t>();
  };
  bool overflowed = false;
  for (const nlohmann::json& extent : entry.at("shape")) {
    array.shape.push_back(static_cast<int64_t>(whole_number(extent)));
    overflowed |= __builtin_mul_overflow(size, array.shape.back(), &size);
  }
  const uint64_t begin = whole_number(entry.at("data_offsets").at(0));
  const uint64_t end = whole_number(entry.at("data_offsets").at(1));
  if (overflowed || end < begin || end - begin != size) {
    throw ConfigError(text("the size of {} does not fit its shape", in_quotes(name)));
  }
  const auto bytes = std::as_bytes(std::span(data.substr(begin, size)));
  array.bytes.assign(bytes.begin(), bytes.end());
  return array;
}

StoredArrays read_arrays(const nlohmann::json& header, std::string_view data) {
  if (!header.is_object()) throw ConfigError("its header is not a JSON object");
  if (header.contains("__metadata__")) {
    const std::string own = std::to_string(kFormatVersion);
    const std::string version = header.at("__metadata__").value("format_version", own);
    if (version != own) {
      throw NewerFormatError(text("it has format version {}, and this release reads up to {}",
                                  in_quotes(version), own));
    }
  }
  StoredArrays arrays;
  size_t total = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    total += (arrays[name] = read_array(name, entry, data)).bytes.size();
    if (total > data.size()) throw ConfigError("its arrays overlap");
  }
  return arrays;
}

/// A file's bytes: `start`, which gets the header, and then each array's own memory.
std::vector<std::string_view> lay_out(const StoredArrays& arrays, std::string& start) {
  // Wider elements come first, so that every array is aligned for readers that map the file.
  std::vector<const StoredArrays::value_type*> order;
  for (const auto& entry : arrays) order.push_back(&entry);
  std::ranges::stable_sort(order, std::greater{},
                           [](const auto* entry) { return element_size(entry->second.type); });

  std::string header = text(R"({}{}","format_version":"{}"}})", kHeaderStart,
                            std::string(kDigestSize, '0'), kFormatVersion);
  std::vector<std::string_view> parts(1);
  size_t offset = 0;
  for (const auto* entry : order) {
    const auto& [name, array] = *entry;
    const nlohmann::json description = {{"dtype", array.type},
                                        {"shape", array.shape},
                                        {"data_offsets", {offset, offset + array.bytes.size()}}};
    header += "," + nlohmann::json(name).dump() + ":" + description.dump();
    parts.emplace_back(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size());
    offset += array.bytes.size();
  }
  header += "}";
  header.resize((header.size() + 7) / 8 * 8, ' ');

  append_number<uint64_t>(start, header.size());
  start += header;
  parts.front() = start;
  std::ranges::copy(sha256_of_parts(parts), start.begin() + kDigestAt);
  return parts;
}

}  // namespace

std::string to_safetensors(const StoredArrays& arrays) {
  std::string start;
  std::string file;
  for (const std::string_view part : lay_out(arrays, start)) file += part;
  return file;
}

void write_safetensors(const std::filesystem::path& path, const StoredArrays& arrays) {
  std::string start;
  write_parts_atomically(path, lay_out(arrays, start));
}

StoredArrays from_safetensors(std::string_view file, Checksum checksum) {
  ByteReader reader(file);
  const std::string_view header = reader.take(reader.number<uint64_t>());
  verify(file, header, checksum);
  try {
    return read_arrays(nlohmann::json::parse(header), reader.rest());
  } catch (const nlohmann::json::exception&) {
    throw ConfigError("its header is not that of a safetensors file");
  }
}

}  // namespace harl
