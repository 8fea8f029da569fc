#include "envs/python/worker_process.hpp"

#include <array>
#include <csignal>
#include <cstdlib>
#include <map>
#include <thread>

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::python {
namespace {

using namespace std::chrono_literals;

constexpr auto kPollTime = 50ms;
constexpr auto kClosingTime = 5s;

/// The text of each Python file in this folder, by its name.
const std::map<std::string, std::string>& sources() {
  static const std::map<std::string, std::string> all = {
#include "python_sources.inc"
  };
  return all;
}

}  // namespace

WorkerProcess::WorkerProcess(const std::string& interpreter, const Json& orders,
                             const SharedMemory& memory, double send_timeout) {
  constexpr std::string_view kAttempt = "connect to a Python worker";
  const Descriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC), kAttempt);
  const Descriptor their_socket = connect_socket(socket_, kAttempt);
  std::array ends = {-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_system_call(kAttempt);
  const Descriptor their_lifeline(ends[0], kAttempt);
  lifeline_ = Descriptor(ends[1], kAttempt);
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) fail_system_call(kAttempt);
  stack_ = Descriptor(ends[0], kAttempt);
  const Descriptor their_stack(ends[1], kAttempt);
  const timeval patience{.tv_sec = static_cast<time_t>(send_timeout) + 1};
  setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);

  Process::Launch launch{.words = {interpreter, "-u", "-c", sources().at("bootstrap.py")},
                         .files = {{no_input.get(), STDIN_FILENO}, {STDERR_FILENO, STDOUT_FILENO}},
                         .searches_path = true,
                         .leads_group = true};
  for (const int file :
       {their_socket.get(), memory.descriptor(), their_lifeline.get(), their_stack.get()}) {
    launch.files.emplace_back(file, launch.files.size() + 1);  // Under the numbers 3 to 6.
  }
  // Defaults that keep each worker on one core and the order of its sets repeatable.
  for (const char* setting : {"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1",
                              "PYTHONHASHSEED=0", "PYGAME_HIDE_SUPPORT_PROMPT=1"}) {
    if (!std::getenv(split(setting, '=')[0].c_str())) launch.variables.emplace_back(setting);
  }
  try {
    process_.emplace(std::move(launch), "run " + in_quotes(interpreter));
  } catch (const RunError& error) {
    throw ConfigError(text(
        "{}; --python must name a Python interpreter that has NumPy and the environment's packages",
        error.what()));
  }
  // A pipe can signal a process group when it becomes readable, which this one does only by
  // closing. Unlike a watchdog in Python, that works on a worker that is stuck in native code.
  fcntl(their_lifeline.get(), F_SETOWN, -process_->id());
  fcntl(their_lifeline.get(), F_SETSIG, SIGKILL);
  fcntl(their_lifeline.get(), F_SETFL, O_ASYNC);
  send(json_text({{"sources", sources()}, {"orders", orders}}));
}

WorkerProcess::~WorkerProcess() {
  hang_up();
  await_ending(hung_up_.value_or(Clock::now()) + kClosingTime);
}

void WorkerProcess::send(std::string_view message) const {
  const auto length = static_cast<uint32_t>(message.size());
  send_all(socket_, std::string(reinterpret_cast<const char*>(&length), sizeof length) += message);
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

void WorkerProcess::hang_up() {
  if (hung_up_) return;
  hung_up_ = Clock::now();
  shutdown(socket_.get(), SHUT_RDWR);
}

void WorkerProcess::stop() const {
  process_->signal(SIGUSR1);
  await_ending(Clock::now() + 2s);
  process_->kill();
}

std::string WorkerProcess::last_stack() const {
  std::string stack(size_t{1} << 16U, '\0');  // What a pipe holds.
  stack.resize(std::max<ssize_t>(read(stack_.get(), stack.data(), stack.size()), 0));
  return stack;
}

void WorkerProcess::await_ending(Clock::time_point deadline) const {
  while (!process_->poll() && Clock::now() < deadline) std::this_thread::sleep_for(2ms);
}

}  // namespace harl::python
