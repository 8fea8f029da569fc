#include "runners/storage/run_folder.hpp"

#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLockName = ".lock";

ConfigError unusable(const fs::path& path, std::string_view reason) {
  return ConfigError(text("cannot use {} as a run folder: {}", in_quotes(path.string()), reason));
}

/// Returns whether the last part was new.
bool make_folder(const fs::path& path) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  const bool created = !error && fs::create_directory(path, error);
  if (error) throw unusable(path, error.message());
  return created;
}

}  // namespace

RunFolder::RunFolder(fs::path path)
    : path_(std::move(path)),
      lock_(::open((path_ / kLockName).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (lock_ < 0) throw unusable(path_, std::strerror(errno));
  // The kernel drops the lock however the process ends. A file system without locks is no reason
  // to refuse a run.
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    throw unusable(path_, "another process or Trainer is writing to it");
  }
}

RunFolder::~RunFolder() {
  if (lock_ >= 0) close(lock_);
}

void RunFolder::check_can_create(const fs::path& path) {
  if (path.empty()) throw unusable(path, "the path is empty");
  std::error_code error;
  fs::path existing = fs::absolute(path);
  while (!fs::exists(existing, error) && existing.has_relative_path()) {
    existing = existing.parent_path();
  }
  if (!fs::is_directory(existing, error)) {
    throw unusable(path, text("{} is not a folder", in_quotes(existing.string())));
  }
  if (access(existing.c_str(), W_OK | X_OK) != 0) throw unusable(path, std::strerror(errno));
  for (const fs::path& entry : fs::directory_iterator(path, error)) {
    // These two are all that a run leaves if it is killed before it has a config.
    if (entry.filename() == kLockName || entry.filename() == "config.json.partial") continue;
    throw unusable(path, "it is not empty; choose another, or continue it with `harl resume`");
  }
}

RunFolder RunFolder::create(const fs::path& path) {
  check_can_create(path);
  make_folder(path);
  RunFolder folder(path);
  check_can_create(path);  // Another process may have had it in between.
  return folder;
}

RunFolder RunFolder::create_near(const fs::path& path) {
  fs::path candidate = path;
  for (int number = 2; !make_folder(candidate); ++number) {
    candidate = text("{}-{}", path.string(), number);
  }
  return RunFolder(candidate);
}

RunFolder RunFolder::open(const fs::path& path) {
  config_of_run(path);
  return RunFolder(path);
}

fs::path config_of_run(const fs::path& folder) {
  std::error_code ignored;
  if (fs::is_regular_file(folder / "config.json", ignored)) return folder / "config.json";
  if (fs::exists(folder / "seeds.json", ignored)) {
    throw ConfigError(
        text("{} holds several seeds; name one of its seed-* folders", in_quotes(folder.string())));
  }
  throw ConfigError(text("{} is not a run folder: {}", in_quotes(folder.string()),
                         fs::exists(folder, ignored) ? "it has no config.json" : "it is missing"));
}

}  // namespace harl
