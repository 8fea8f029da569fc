// The safetensors format: the header's length in 8 bytes, a JSON header, then the arrays' bytes.
//
// Our files start their header with a `sha256`, that of the whole file with those 64 digits zeroed,
// and a `format_version`.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "harl/core/util/archive.hpp"
#include "harl/core/util/errors.hpp"

namespace harl {

/// The version of everything in a run folder.
constexpr int kFormatVersion = 1;

/// The file is whole, but a later release wrote it.
class NewerFormatError : public ConfigError {
 public:
  using ConfigError::ConfigError;
};

enum class Checksum { kRequired, kIfPresent };

std::string to_safetensors(const StoredArrays& arrays);

/// Writes those bytes atomically, with no copy of them in memory.
void write_safetensors(const std::filesystem::path& path, const StoredArrays& arrays);

/// A ConfigError says what is wrong with the bytes, in words that follow the file's name.
StoredArrays from_safetensors(std::string_view file, Checksum checksum);

}  // namespace harl
