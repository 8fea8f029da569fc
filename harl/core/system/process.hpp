// Child processes, and the open files that they are handed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sys/types.h>

namespace harl {

/// Throws a RunError with `errno`'s reason.
[[noreturn]] void fail_system_call(std::string_view attempt);

/// An open file that no child process inherits unless it is handed over.
class Descriptor {
 public:
  Descriptor() = default;
  /// Takes over the result of a system call; if that is -1, `attempt` names what failed.
  Descriptor(int number, std::string_view attempt);
  ~Descriptor();
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;

  int get() const { return number_; }

 private:
  int number_ = -1;
};

/// It has no name, so it ends with the last process that holds it.
Descriptor file_in_memory(std::string_view attempt);
/// Makes `ours` one end of a connection, and returns the other.
Descriptor connect_socket(Descriptor& ours, std::string_view attempt);
/// False if the reader has gone, where a pipe would raise a signal.
bool send_all(const Descriptor& socket, std::string_view bytes);

/// A child. The destructor kills it and alone reaps it, so until then its number is nobody else's.
class Process {
 public:
  struct Launch {
    /// The program, then its arguments.
    std::vector<std::string> words;
    /// Each is our number of a file and the child's. It also inherits our standard streams.
    std::vector<std::pair<int, int>> files;
    /// As "NAME=value", over our own.
    std::vector<std::string> variables;
    bool searches_path = false;
    bool leads_group = false;
    /// The kernel kills it when the thread that started it ends, and SIGINT and SIGTERM reach it
    /// even if we ignore or block them. It excludes the two above.
    bool dies_with_parent = false;
  };

  struct Ending {
    int status = 0;
    /// 0 if it has exited.
    int signal = 0;
    /// The kernel keeps neither while SIGCHLD is ignored.
    bool is_lost = false;

    /// As "was killed by signal 11 (Segmentation fault)".
    std::string describe() const;
  };

  /// The exit status if the program of a child that dies with its parent cannot be run.
  static constexpr int kCannotStart = 127;

  /// Any other failure to start is a RunError that names the attempt.
  Process(Launch launch, std::string_view attempt);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t id() const { return id_; }
  void signal(int number) const;
  /// With its group, if it leads one.
  void kill() const;
  /// Nothing while it runs.
  std::optional<Ending> poll() const;
  Ending wait() const;

 private:
  pid_t id_;
  bool leads_group_;
};

}  // namespace harl
