// Runs that share a process each have a thread, so the thread tells whose message it is.
#pragma once

#include <functional>
#include <string>

namespace harl {

enum class Severity { kInformation, kWarning, kError };

/// As it is shown, such as "warning: MESSAGE".
std::string labelled(Severity severity, const std::string& message);
/// What `log_info`, `log_warning` and `log_error` do.
void log_message(Severity severity, const std::string& message);

/// While it lasts, what its thread logs goes to a listener, and no further.
class ThreadConsole {
 public:
  /// What it logs itself is shown as usual.
  using Listener = std::function<void(Severity, const std::string&)>;

  /// With an empty listener, messages are shown as usual.
  explicit ThreadConsole(Listener listener);
  ~ThreadConsole();
  ThreadConsole(const ThreadConsole&) = delete;
  ThreadConsole& operator=(const ThreadConsole&) = delete;

  /// Returns false if this thread has no listener.
  static bool pass_on(Severity severity, const std::string& message);

 private:
  Listener listener_;
  const ThreadConsole* outer_;
};

}  // namespace harl
