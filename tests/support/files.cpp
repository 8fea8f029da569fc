#include "tests/support/files.hpp"

#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string>

namespace harl::testing {

namespace fs = std::filesystem;

fs::path source_path(std::string_view relative) { return fs::path(HARL_SOURCE_DIR) / relative; }

fs::path data_path(std::string_view relative) { return source_path("tests/data") / relative; }

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::temp_directory_path() / "harl test XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TemporaryFolder::write(std::string_view name, std::string_view content) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

}  // namespace harl::testing
