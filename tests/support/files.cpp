#include "tests/support/files.hpp"

#include <fstream>

namespace harl::testing {

namespace fs = std::filesystem;

fs::path source_path(std::string_view relative) { return fs::path(HARL_SOURCE_DIR) / relative; }

fs::path data_path(std::string_view relative) { return source_path("tests/data") / relative; }

fs::path TemporaryFolder::write(std::string_view name, std::string_view content) const {
  fs::path file = path() / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

}  // namespace harl::testing
