#include "envs/python/worker_process.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::python {
namespace {

using namespace std::chrono_literals;

constexpr auto kPollTime = 50ms;
constexpr auto kClosingTime = 5s;

/// The text of each Python file in this folder, by its module's name.
const std::map<std::string, std::string>& sources() {
  static const std::map<std::string, std::string> all = {
#include "python_sources.inc"
  };
  return all;
}

/// Ours, with defaults that keep each worker on one core and the order of its sets repeatable.
std::vector<std::string> worker_variables() {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  for (const char* setting : {"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1",
                              "PYTHONHASHSEED=0", "PYGAME_HIDE_SUPPORT_PROMPT=1"}) {
    if (std::getenv(split(setting, '=')[0].c_str()) == nullptr) variables.emplace_back(setting);
  }
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// The child has `files` under the numbers 3 to 6.
pid_t spawn(const std::string& interpreter, const std::array<int, 4>& files) {
  std::vector<std::string> words = {interpreter, "-u", "-c", sources().at("bootstrap")};
  std::vector<std::string> variables = worker_variables();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  for (int index = 0; index < std::ssize(files); ++index) {
    posix_spawn_file_actions_adddup2(&actions, files[index], 3 + index);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t id = 0;
  const int error = posix_spawnp(&id, interpreter.c_str(), &actions, &attributes,
                                 pointers_to(words).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw ConfigError(
        text("cannot run {}: {}; --python must name a Python interpreter that has NumPy and the "
             "environment's packages",
             in_quotes(interpreter), std::generic_category().message(error)));
  }
  return id;
}

}  // namespace

WorkerProcess::WorkerProcess(const std::string& interpreter, const Json& orders,
                             const SharedMemory& memory, double send_timeout) {
  constexpr std::string_view kAttempt = "connect to a Python worker";
  std::array ends = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  socket_ = Descriptor(ends[0], kAttempt);
  const Descriptor their_socket(ends[1], kAttempt);
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_system_call(kAttempt);
  const Descriptor their_lifeline(ends[0], kAttempt);
  lifeline_ = Descriptor(ends[1], kAttempt);
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) fail_system_call(kAttempt);
  stack_ = Descriptor(ends[0], kAttempt);
  const Descriptor their_stack(ends[1], kAttempt);
  const timeval patience{.tv_sec = static_cast<time_t>(send_timeout) + 1};
  setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);

  id_ = spawn(interpreter,
              {their_socket.get(), memory.descriptor(), their_lifeline.get(), their_stack.get()});
  // A pipe can signal a process group when it becomes readable, which this one does only by
  // closing. Unlike a watchdog in Python, that works on a worker that is stuck in native code.
  fcntl(their_lifeline.get(), F_SETOWN, -id_);
  fcntl(their_lifeline.get(), F_SETSIG, SIGKILL);
  fcntl(their_lifeline.get(), F_SETFL, O_ASYNC);
  send(json_text({{"sources", sources()}, {"orders", orders}}));
}

WorkerProcess::~WorkerProcess() {
  hang_up();
  await_ending(hung_up_.value_or(Clock::now()) + kClosingTime);
  kill(-id_, SIGKILL);  // The leader has not been reaped, so the number is still this group's.
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

void WorkerProcess::send(std::string_view message) const {
  const auto length = static_cast<uint32_t>(message.size());
  for (std::string_view rest :
       {std::string_view(reinterpret_cast<const char*>(&length), sizeof length), message}) {
    while (!rest.empty()) {
      const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) return;
      rest.remove_prefix(std::max<ssize_t>(sent, 0));
    }
  }
}

bool WorkerProcess::receive(std::string& bytes) const {
  pollfd watched{.fd = socket_.get(), .events = POLLIN};
  if (poll(&watched, 1, kPollTime.count()) <= 0) return false;
  std::array<char, 4096> chunk{};
  const ssize_t count = recv(socket_.get(), chunk.data(), chunk.size(), 0);
  if (count > 0) {
    bytes.append(chunk.data(), count);
  } else {
    await_ending(Clock::now() + kPollTime);  // A closed socket is always ready.
  }
  return count > 0;
}

std::optional<std::string> WorkerProcess::ending() const {
  siginfo_t status{};
  if (waitid(P_PID, id_, &status, WEXITED | WNOHANG | WNOWAIT) != 0) return "has ended";
  if (status.si_pid == 0) return std::nullopt;
  if (status.si_code == CLD_EXITED) return text("exited with status {}", status.si_status);
  return text("was killed by signal {} ({})", status.si_status,
              std::string_view(strsignal(status.si_status)));
}

void WorkerProcess::hang_up() {
  if (hung_up_) return;
  hung_up_ = Clock::now();
  shutdown(socket_.get(), SHUT_RDWR);
}

void WorkerProcess::stop() const {
  kill(id_, SIGUSR1);
  await_ending(Clock::now() + 2s);
  kill(-id_, SIGKILL);
}

std::string WorkerProcess::last_stack() const {
  std::string stack(size_t{1} << 16U, '\0');  // What a pipe holds.
  stack.resize(std::max<ssize_t>(read(stack_.get(), stack.data(), stack.size()), 0));
  return stack;
}

void WorkerProcess::await_ending(Clock::time_point deadline) const {
  while (!ending() && Clock::now() < deadline) std::this_thread::sleep_for(2ms);
}

}  // namespace harl::python
