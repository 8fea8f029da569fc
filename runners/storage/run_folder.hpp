#pragma once

#include <filesystem>
#include <utility>

namespace harl {

/// A run's folder, which this process alone may write to for as long as the object lives. Nothing
/// in it holds its own path, so it can be moved.
class RunFolder {
 public:
  /// At `path`, which must be missing or empty. Every failure here is a ConfigError.
  static RunFolder create(const std::filesystem::path& path);
  /// At `path`, or if that is taken at "<path>-2", "<path>-3" and so on.
  static RunFolder create_near(const std::filesystem::path& path);
  /// One that holds a run.
  static RunFolder open(const std::filesystem::path& path);

  /// Throws what `create` would, as far as that can be told without writing.
  static void check_can_create(const std::filesystem::path& path);

  RunFolder(RunFolder&& other) noexcept
      : path_(std::move(other.path_)), lock_(std::exchange(other.lock_, -1)) {}
  RunFolder& operator=(RunFolder&&) = delete;
  ~RunFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  explicit RunFolder(std::filesystem::path path);

  std::filesystem::path path_;
  int lock_;
};

/// The config of the run in `folder`, ours or HARL's. A folder without one is a ConfigError.
std::filesystem::path config_of_run(const std::filesystem::path& folder);

}  // namespace harl
