#include "harl/core/system/process.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

/// Above the numbers that a child gets its files under, so that handing one over never replaces
/// another.
constexpr int kLowestNumber = 10;

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

/// Unlike `fork`, it costs the same however much memory a run holds.
pid_t spawn(const Process::Launch& launch, char* const* words, char* const* variables) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [from, to] : launch.files) posix_spawn_file_actions_adddup2(&actions, from, to);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (launch.leads_group) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t id = 0;
  const auto start = launch.searches_path ? posix_spawnp : posix_spawn;
  const int error = start(&id, words[0], &actions, &attributes, words, variables);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  return error == 0 ? id : -1;
}

/// Only the child can ask to die with its parent. It may allocate nothing before `exec`.
pid_t fork_dependent(const Process::Launch& launch, char* const* words, char* const* variables) {
  // Until the child has dropped our handlers, they would swallow a signal that is meant for it.
  sigset_t signals;
  sigset_t before;
  sigfillset(&signals);
  pthread_sigmask(SIG_SETMASK, &signals, &before);
  const pid_t parent = getpid();
  if (const pid_t id = fork(); id != 0) {
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return id;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(Process::kCannotStart);
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
  sigemptyset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  for (const auto& [from, to] : launch.files) fcntl(dup2(from, to), F_SETFD, 0);
  execve(words[0], words, variables);
  _exit(Process::kCannotStart);
}

std::optional<Process::Ending> ending_of(pid_t id, int flags) {
  siginfo_t found{};
  while (waitid(P_PID, id, &found, WEXITED | flags) != 0) {
    if (errno != EINTR) return Process::Ending{.is_lost = true};
  }
  if (found.si_pid == 0) return std::nullopt;
  if (found.si_code == CLD_EXITED) return Process::Ending{.status = found.si_status};
  return Process::Ending{.signal = found.si_status};
}

}  // namespace

void fail_system_call(std::string_view attempt) {
  throw RunError(text("cannot {}: {}", attempt, std::generic_category().message(errno)));
}

Descriptor::Descriptor(int number, std::string_view attempt) : number_(number) {
  if (number >= 0 && number < kLowestNumber) {
    number_ = fcntl(number, F_DUPFD_CLOEXEC, kLowestNumber);
    close(number);
  }
  if (number_ < 0) fail_system_call(attempt);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor file_in_memory(std::string_view attempt) {
  return {memfd_create("harl", MFD_CLOEXEC), attempt};
}

Descriptor connect_socket(Descriptor& ours, std::string_view attempt) {
  std::array ends = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  ours = Descriptor(ends[0], attempt);
  return {ends[1], attempt};
}

bool send_all(const Descriptor& socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

std::string Process::Ending::describe() const {
  if (is_lost) return "has ended";
  if (signal == 0) return text("exited with status {}", status);
  return text("was killed by signal {} ({})", signal, std::string_view(strsignal(signal)));
}

Process::Process(Launch launch, std::string_view attempt) : leads_group_(launch.leads_group) {
  std::vector<std::string> variables = launch.variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name = split(*entry, '=')[0] + "=";
    const auto replaces = [&](const std::string& given) { return given.starts_with(name); };
    if (std::ranges::none_of(launch.variables, replaces)) variables.emplace_back(*entry);
  }
  const auto start = launch.dies_with_parent ? fork_dependent : spawn;
  id_ = start(launch, pointers_to(launch.words).data(), pointers_to(variables).data());
  if (id_ < 0) fail_system_call(attempt);
}

Process::~Process() {
  kill();
  ending_of(id_, 0);
}

void Process::signal(int number) const {
  if (!poll()) ::kill(id_, number);
}

void Process::kill() const {
  if (leads_group_) ::kill(-id_, SIGKILL);
  signal(SIGKILL);
}

std::optional<Process::Ending> Process::poll() const { return ending_of(id_, WNOWAIT | WNOHANG); }

Process::Ending Process::wait() const { return *ending_of(id_, WNOWAIT); }

}  // namespace harl
