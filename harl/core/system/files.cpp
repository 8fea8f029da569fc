#include "harl/core/system/files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include <fcntl.h>
#include <unistd.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

std::string failure(std::string_view verb, const std::filesystem::path& path, int code = errno) {
  return text("cannot {} {}: {}", verb, in_quotes(path.string()), std::strerror(code));
}

/// Makes a rename in the folder last. Not every file system can, which is no reason to stop.
void sync_folder(const std::filesystem::path& folder) {
  const int descriptor = open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

}  // namespace

std::string read_file(const std::filesystem::path& path, uintmax_t most_bytes) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw ConfigError(failure("read", path));
  std::error_code irregular;
  const uintmax_t size = std::filesystem::file_size(path, irregular);
  if (irregular) most_bytes = std::min(most_bytes, kLargestConfig);
  const auto too_large = [&] {
    return ConfigError(text("cannot read {}: it is over the limit of {} MB",
                            in_quotes(path.string()), most_bytes / 1'000'000));
  };
  if (!irregular && size > most_bytes) throw too_large();
  std::string content;
  std::array<char, 65536> block{};
  while (!std::feof(file.get())) {
    const size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get())) throw ConfigError(failure("read", path));
    content.append(block.data(), count);
    if (content.size() > most_bytes) throw too_large();
  }
  return content;
}

std::filesystem::path expand_home(const std::filesystem::path& path) {
  const char* home = std::getenv("HOME");
  if (home == nullptr || path.empty() || *path.begin() != "~") return path;
  return home + path.string().substr(1);
}

void make_folders(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw RunError(failure("create", path, error.value()));
}

void write_file_atomically(const std::filesystem::path& path, std::string_view content) {
  write_parts_atomically(path, {&content, 1});
}

void write_parts_atomically(const std::filesystem::path& path,
                            std::span<const std::string_view> parts) {
  const std::filesystem::path partial = path.string() + ".partial";
  try {
    OutputFile file(partial);
    for (const std::string_view part : parts) file.append(part);
    file.sync();
    if (std::rename(partial.c_str(), path.c_str()) != 0) throw RunError(failure("write", path));
  } catch (const RunError&) {
    unlink(partial.c_str());
    throw;
  }
  sync_folder(path.parent_path());
}

bool is_unused_folder(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::file_status status = entry->symlink_status(error);
    const bool is_partial = fs::is_regular_file(status) && entry->path().extension() == ".partial";
    if (!is_partial && !fs::is_directory(status)) return false;
  }
  return !error;
}

OutputFile::OutputFile(std::filesystem::path path, int64_t kept_bytes)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw RunError(failure("write", path_));
  const int64_t found = lseek(descriptor_, 0, SEEK_END);
  size_ = std::min(found, kept_bytes);
  if (found > size_ && ftruncate(descriptor_, size_) != 0) {
    const int code = errno;
    close(descriptor_);
    throw RunError(failure("write", path_, code));
  }
}

OutputFile::~OutputFile() { close(descriptor_); }

void OutputFile::append(std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(descriptor_, content.data(), content.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw RunError(failure("write", path_));
    content.remove_prefix(written);
    size_ += written;
  }
}

void OutputFile::sync() {
  if (fsync(descriptor_) != 0 && errno != EINVAL) throw RunError(failure("write", path_));
}

}  // namespace harl
