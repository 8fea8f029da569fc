#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace harl {

/// The largest config, and the most that is read from anything but a regular file.
constexpr uintmax_t kLargestConfig = 4'000'000;
/// The largest file of weights or checkpoint.
constexpr uintmax_t kLargestFile = 64'000'000'000;

/// The whole file. A ConfigError names a file that cannot be read or is too large, and why.
std::string read_file(const std::filesystem::path& path, uintmax_t most_bytes = kLargestFile);

/// With a leading "~" as the user's home folder, as no shell expands it in a config.
std::filesystem::path expand_home(const std::filesystem::path& path);

/// Makes the folder and those above it. A failure is a RunError.
void make_folders(const std::filesystem::path& path);

/// Replaces the file so that, after a crash or a power cut, it is either the old one or the new
/// one. A failure is a RunError and leaves the old file.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);
/// The same for a content that is too large to be joined first.
void write_parts_atomically(const std::filesystem::path& path,
                            std::span<const std::string_view> parts);

/// Whether it is a folder that holds no more than a killed write leaves: folders, and the
/// `.partial` files of the functions above.
bool is_unused_folder(const std::filesystem::path& path);

/// An open file whose every failure is a RunError that names it and the cause.
class OutputFile {
 public:
  /// Opens or creates the file, keeps at most its first `kept_bytes`, and appends from there.
  explicit OutputFile(std::filesystem::path path, int64_t kept_bytes = 0);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void append(std::string_view content);
  /// Returns once what was appended is on the disk.
  void sync();
  int64_t size() const { return size_; }

 private:
  std::filesystem::path path_;
  int descriptor_;
  int64_t size_ = 0;
};

}  // namespace harl
