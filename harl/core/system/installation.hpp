// Where this process has found its libraries. An installed program may run on another machine than
// the one that built it, so the files that it needs are looked for beside them.
#pragma once

#include <filesystem>
#include <string_view>

namespace harl {

/// The folder above that of the loaded library whose file name starts with `name`, as
/// "/opt/env" for "/opt/env/lib/libtorch_cpu.so". Empty if there is no such library.
std::filesystem::path prefix_of_library(std::string_view name);

/// A file or folder that the build found among its packages. If it is gone, the same one in the
/// environment that LibTorch is now loaded from, whatever its Python; failing that, `built` again.
std::filesystem::path relocated(const std::filesystem::path& built);

}  // namespace harl
