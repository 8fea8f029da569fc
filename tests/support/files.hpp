#pragma once

#include <filesystem>
#include <string_view>

namespace harl::testing {

/// A path below the repository's root.
std::filesystem::path source_path(std::string_view relative);
/// A path below tests/data.
std::filesystem::path data_path(std::string_view relative);

/// An empty folder that lasts as long as the object. Its name has a space in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  /// Writes a file in the folder, and returns its path.
  std::filesystem::path write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace harl::testing
