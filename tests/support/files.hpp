#pragma once

#include <filesystem>
#include <string_view>

#include "harl/core/system/temporary_folder.hpp"

namespace harl::testing {

/// A path below the repository's root.
std::filesystem::path source_path(std::string_view relative);
/// A path below tests/data.
std::filesystem::path data_path(std::string_view relative);

/// Its name has a space in it.
class TemporaryFolder : public harl::TemporaryFolder {
 public:
  TemporaryFolder() : harl::TemporaryFolder("harl test ") {}

  /// Writes a file in the folder, and returns its path.
  std::filesystem::path write(std::string_view name, std::string_view content) const;
};

}  // namespace harl::testing
