#include "runners/render/ffmpeg.hpp"

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <sys/socket.h>
#include <unistd.h>

#include "harl/core/system/files.hpp"
#include "harl/core/system/installation.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::render {
namespace {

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
  throw ConfigError(
      text("clips need the program ffmpeg; put it on PATH, or its path in HARL_FFMPEG{}",
           host_program().command.empty() ? "" : ", or `pip install imageio-ffmpeg`"));
}

Ffmpeg::Ffmpeg(const std::vector<std::string>& arguments,
               const std::vector<const Descriptor*>& files) {
  const Descriptor their_input = connect_socket(input_, "start ffmpeg");
  Process::Launch launch{
      .words = {find_ffmpeg(), "-nostdin", "-v", "error", "-y"},
      .files = {{their_input.get(), 0}, {messages_.get(), 1}, {messages_.get(), 2}}};
  launch.words.insert(launch.words.end(), arguments.begin(), arguments.end());
  for (const Descriptor* file : files) launch.files.emplace_back(file->get(), launch.files.size());
  process_.emplace(launch, "run " + in_quotes(launch.words[0]));
}

void Ffmpeg::write(std::string_view bytes) {
  if (send_all(input_, bytes)) return;
  finish();
  throw RunError("ffmpeg ended before it had read all frames");
}

void Ffmpeg::finish() {
  shutdown(input_.get(), SHUT_WR);
  const Process::Ending ending = process_->wait();
  if (ending.status == 0 && ending.signal == 0) return;
  const std::string said(trimmed(content_of(messages_.get()).substr(0, 400)));
  throw RunError(text("ffmpeg {}{}",
                      ending.signal == 0 ? text("failed with status {}", ending.status)
                                         : text("was killed by signal {}", ending.signal),
                      said.empty() ? "" : ": " + join(split(said, '\n'), "; ")));
}

std::string content_of(int descriptor) { return read_file(text("/dev/fd/{}", descriptor)); }

}  // namespace harl::render
