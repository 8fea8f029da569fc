#include "runners/render/ffmpeg.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harl/core/system/files.hpp"
#include "harl/core/system/installation.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::render {
namespace {

constexpr std::string_view kAttempt = "start ffmpeg";

bool is_program(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::is_regular_file(path, unreadable) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::string find_ffmpeg() {
  if (const char* chosen = std::getenv("HARL_FFMPEG"); chosen != nullptr && *chosen != '\0') {
    if (is_program(chosen)) return chosen;
    throw ConfigError(
        text("HARL_FFMPEG is {}, which is not the path of a program", in_quotes(chosen)));
  }
  if (std::string own = relocated(HARL_FFMPEG); is_program(own)) return own;
  const char* path = std::getenv("PATH");
  for (const std::string& folder : split(path == nullptr ? "" : path, ':')) {
    if (!folder.empty() && is_program(folder + "/ffmpeg")) return folder + "/ffmpeg";
  }
  throw ConfigError("clips need the program ffmpeg; put it on PATH, or its path in HARL_FFMPEG");
}

Ffmpeg::Ffmpeg(const std::vector<std::string>& arguments,
               const std::vector<const Descriptor*>& files) {
  std::vector<std::string> words = {find_ffmpeg(), "-nostdin", "-v", "error", "-y"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers(words.size() + 1);
  for (size_t index = 0; index < words.size(); ++index) pointers[index] = words[index].data();

  // Unlike a pipe, a socket can be written to without a signal if its reader has gone.
  std::array ends = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  input_ = Descriptor(ends[0], kAttempt);
  const Descriptor their_input(ends[1], kAttempt);
  std::vector<int> handed = {their_input.get(), messages_.descriptor(), messages_.descriptor()};
  for (const Descriptor* file : files) handed.push_back(file->get());

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int index = 0; index < std::ssize(handed); ++index) {
    posix_spawn_file_actions_adddup2(&actions, handed[index], index);
  }
  const int error = posix_spawn(&id_, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw RunError(
        text("cannot run {}: {}", in_quotes(words[0]), std::generic_category().message(error)));
  }
}

Ffmpeg::~Ffmpeg() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  wait();
}

void Ffmpeg::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(input_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) {
      finish();
      throw RunError("ffmpeg ended before it had read all frames");
    }
    bytes.remove_prefix(sent);
  }
}

void Ffmpeg::finish() {
  shutdown(input_.get(), SHUT_WR);
  const int status = wait();
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return;
  const std::string said(trimmed(content_of(messages_.descriptor()).substr(0, 400)));
  throw RunError(text("ffmpeg {} {}{}",
                      WIFEXITED(status) ? "failed with status" : "was killed by signal",
                      WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
                      said.empty() ? "" : ": " + join(split(said, '\n'), "; ")));
}

int Ffmpeg::wait() {
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  return status;
}

std::string content_of(int descriptor) { return read_file(text("/dev/fd/{}", descriptor)); }

}  // namespace harl::render
