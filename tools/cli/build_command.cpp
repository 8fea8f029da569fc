// `harl build`: CMake, with this program's package and the toolchain that came with its LibTorch.
#include <algorithm>
#include <cstdlib>
#include <system_error>

#include <unistd.h>

#include "harl/core/system/files.hpp"
#include "harl/core/system/installation.hpp"
#include "harl/core/system/process.hpp"
#include "harl/core/system/thread_pool.hpp"
#include "harl/core/util/errors.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

namespace fs = std::filesystem;

/// Runs CMake to its end, with its output on standard error.
void run_cmake(std::vector<std::string> words) {
  words.insert(words.begin(), "cmake");
  const Process cmake(
      {.words = std::move(words), .files = {{STDERR_FILENO, STDOUT_FILENO}}, .searches_path = true},
      "run cmake");
  const Process::Ending ending = cmake.wait();
  if (ending.status != 0 || ending.signal != 0 || ending.is_lost)
    throw RunError("the build failed");
}

/// If LibTorch is from a conda environment with a compiler, makes that the toolchain, and returns
/// the flags that tell CMake. Otherwise CMake chooses as it always does.
std::vector<std::string> use_toolchain() {
  const fs::path prefix = prefix_of_library("libtorch_cpu.so");
  std::vector<std::string> flags = {"-DCMAKE_PREFIX_PATH=" + prefix.string()};
  if (!fs::exists(prefix / "conda-meta") || !fs::exists(prefix / "bin/g++")) return flags;
  // Flags and search paths of the user's shell belong to other toolchains.
  for (const char* name : {"CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "CPLUS_INCLUDE_PATH",
                           "LIBRARY_PATH", "LD_LIBRARY_PATH", "CONDA_PREFIX"}) {
    unsetenv(name);
  }
  const char* path = std::getenv("PATH");
  setenv("PATH", text("{}/bin:{}", prefix.string(), path ? path : "/usr/bin:/bin").c_str(), 1);
  flags.push_back("-DCMAKE_CXX_COMPILER=" + (prefix / "bin/g++").string());
  if (fs::exists(prefix / "bin/ninja")) flags.emplace_back("-GNinja");
  return flags;
}

void configure(const fs::path& project, const fs::path& out) {
  const fs::path package = prefix_of_library("libharl.so") / "lib/cmake/harl";
  if (!fs::exists(package / "harlConfig.cmake")) {
    if (!host_program().command.empty()) {
      throw ConfigError(
          "pyharl's `harl` takes plugins in Python, as --plugin FILE.py; to build those in C++, "
          "install harl from its source with tools/install");
    }
    throw RunError(text("harl's CMake package is missing from {}; install harl again",
                        in_quotes(package.string())));
  }
  std::vector<std::string> words = use_toolchain();
  words.insert(words.end(),
               {"-S", project.string(), "-B", out.string(), "-Dharl_DIR=" + package.string(),
                "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"});
  // CMake keeps what it has found, which is wrong once the project, harl or the toolchain moves.
  const std::string chosen = join(words, "\n");
  const fs::path note = out / ".harl-configured";
  if (fs::exists(out / "CMakeCache.txt") && fs::exists(note) && read_file(note) == chosen) return;
  fs::remove(note);
  words.insert(words.end(), {"--fresh", "--log-level=WARNING"});
  run_cmake(words);
  write_file_atomically(note, chosen);
}

int build(const Arguments& arguments) {
  if (!arguments.settings.empty()) {
    throw ConfigError(text("build has no flag --{}; see --help", arguments.settings[0].key));
  }
  const fs::path given = expand_home(arguments.operand.value_or("."));
  std::error_code unreadable;
  if (!fs::exists(given / "CMakeLists.txt", unreadable)) {
    throw ConfigError(
        text("{} has no CMakeLists.txt; `harl new` starts a project", in_quotes(given.string())));
  }
  const fs::path project = fs::canonical(given);
  const fs::path out = fs::weakly_canonical(
      fs::absolute(expand_home(arguments.flag("out").value_or(project / "build"))));
  configure(project, out);
  const char* jobs = std::getenv("HARL_BUILD_JOBS");
  run_cmake(
      {"--build", out.string(), "--parallel", jobs ? jobs : std::to_string(available_cores())});

  std::vector<std::string> plugins;
  for (const auto& entry : fs::directory_iterator(out)) {
    if (entry.path().extension() == ".so") plugins.push_back(entry.path());
  }
  std::ranges::sort(plugins);
  if (!plugins.empty()) print(join(plugins, "\n"));
  return 0;
}

const Registration<Command> registration({
    .name = "build",
    .usage = "[PROJECT] [--out DIR]",
    .help = "Builds a CMake project against this harl, with its toolchain, and prints the plugins.",
    .flags = {{"out", "DIR", "The build folder; PROJECT/build by default."}},
    .run = build,
});

}  // namespace
}  // namespace harl::cli
