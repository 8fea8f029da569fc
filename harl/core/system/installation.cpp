#include "harl/core/system/installation.hpp"

#include <vector>

#include <link.h>

namespace harl {
namespace {

namespace fs = std::filesystem;

/// `folder / rest` if it exists, with any Python 3's folder for the one in `rest`; else empty.
fs::path find_below(const fs::path& folder, fs::path::iterator rest, fs::path::iterator end) {
  std::error_code unreadable;
  if (!fs::exists(folder, unreadable)) return {};
  if (rest == end) return folder;
  const auto is_python = [](const fs::path& name) { return name.string().starts_with("python3."); };
  if (!is_python(*rest)) return find_below(folder / *rest, std::next(rest), end);
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    if (!is_python(entry.path().filename())) continue;
    fs::path found = find_below(entry.path(), std::next(rest), end);
    if (!found.empty()) return found;
  }
  return {};
}

}  // namespace

HostProgram& host_program() {
  static HostProgram program;
  return program;
}

fs::path prefix_of_library(std::string_view name) {
  std::vector<fs::path> loaded;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* all) {
        static_cast<std::vector<fs::path>*>(all)->emplace_back(library->dlpi_name);
        return 0;
      },
      &loaded);
  for (const fs::path& file : loaded) {
    if (!file.filename().string().starts_with(name)) continue;
    std::error_code gone;
    return fs::canonical(file.parent_path(), gone).parent_path();
  }
  return {};
}

fs::path relocated(const fs::path& built) {
  std::error_code unreadable;
  if (built.empty()) return built;
  if (built.is_relative()) return prefix_of_library("libharl.so") / built;
  if (fs::exists(built, unreadable)) return built;
  const fs::path prefix = prefix_of_library("libtorch_cpu.so");
  // Where the build's own prefix ended is not known, so the longest ending that fits is taken.
  for (auto rest = std::next(built.begin()); rest != built.end(); ++rest) {
    fs::path found = find_below(prefix, rest, built.end());
    if (!found.empty()) return found;
  }
  return built;
}

}  // namespace harl
