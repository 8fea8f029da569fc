// Where this process has found its libraries. An installed program may run on another machine than
// the one that built it, so the files that it needs are looked for beside them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace harl {

/// The program that the library runs in, where that is not the native `harl`.
struct HostProgram {
  /// What starts it again as the command line; empty for this process's own file.
  std::vector<std::string> command;
  /// The interpreter of Python environments and of loggers, unless a config names one.
  std::string python = "python3";
  /// Whether it shows the traceback that is nested in the error of a Python environment.
  bool shows_tracebacks = false;
};

HostProgram& host_program();

/// The folder above that of the loaded library whose file name starts with `name`, as
/// "/opt/env" for "/opt/env/lib/libtorch_cpu.so". Empty if there is no such library.
std::filesystem::path prefix_of_library(std::string_view name);

/// A file or folder that the build found among its packages. If it is gone, the same one in the
/// environment that LibTorch is now loaded from, whatever its Python; failing that, `built` again.
/// A relative path is of one that is installed with harl, in its prefix.
std::filesystem::path relocated(const std::filesystem::path& built);

}  // namespace harl
