#include "harl/core/system/process.hpp"

#include <array>
#include <csignal>
#include <thread>

#include <unistd.h>

#include "harl/core/util/errors.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

/// What arrives next; nothing once every process has closed the other end.
std::string receive(const Descriptor& socket) {
  std::array<char, 64> bytes{};
  return {bytes.data(), static_cast<size_t>(read(socket.get(), bytes.data(), bytes.size()))};
}

Process::Launch shell(const std::string& script) { return {.words = {"/bin/sh", "-c", script}}; }

TEST_CASE("a child gets its files and variables, and its ending can be read again") {
  for (const bool dies_with_parent : {false, true}) {
    Descriptor ours;
    const Descriptor theirs = connect_socket(ours, "connect");
    Process::Launch launch = shell("read word <&4; printf %s $word$HOME >&4; exit 3");
    launch.files = {{theirs.get(), 4}};
    launch.variables = {"HOME=/elsewhere"};
    launch.dies_with_parent = dies_with_parent;
    const Process child(launch, "start");
    CHECK(!child.poll());
    CHECK(send_all(ours, "in\n"));
    CHECK(receive(ours) == "in/elsewhere");
    CHECK(child.wait().describe() == "exited with status 3");
    CHECK(child.poll().value().status == 3);
  }
}

TEST_CASE("a program that cannot be run is reported") {
  CHECK_FAILS(RunError, Process({.words = {"sh"}}, "run sh"), "cannot run sh: No such file");
  CHECK(Process({.words = {"sh", "-c", ":"}, .searches_path = true}, "run").wait().status == 0);
  const Process child({.words = {"/absent"}, .dies_with_parent = true}, "run");
  CHECK(child.wait().status == Process::kCannotStart);
}

TEST_CASE("a signal ends a child") {
  const Process child(shell("exec sleep 60"), "start");
  child.signal(SIGTERM);
  CHECK(child.wait().describe() == "was killed by signal 15 (Terminated)");
}

TEST_CASE("a group is killed even after its leader has ended") {
  Descriptor ours;
  {
    const Descriptor theirs = connect_socket(ours, "connect");
    Process::Launch launch = shell("(sleep 60; echo alive) &");
    launch.files = {{theirs.get(), STDOUT_FILENO}};
    launch.leads_group = true;
    Process(launch, "start").wait();
  }
  CHECK(receive(ours).empty());
  CHECK(!send_all(ours, "anyone there?"));
}

TEST_CASE("a child can die with the thread that started it") {
  std::optional<Process> child;
  std::thread([&] {
    Descriptor ours;
    const Descriptor theirs = connect_socket(ours, "connect");
    Process::Launch launch = shell("echo running; exec sleep 60");
    launch.files = {{theirs.get(), STDOUT_FILENO}};
    launch.dies_with_parent = true;
    child.emplace(launch, "start");
    receive(ours);
  }).join();
  CHECK(child->wait().signal == SIGKILL);
}

}  // namespace
}  // namespace harl::testing
