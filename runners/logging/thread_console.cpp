#include "runners/logging/thread_console.hpp"

#include <utility>

namespace harl {
namespace {

thread_local const ThreadConsole* innermost = nullptr;

}  // namespace

std::string labelled(Severity severity, const std::string& message) {
  if (severity == Severity::kInformation) return message;
  return (severity == Severity::kWarning ? "warning: " : "error: ") + message;
}

ThreadConsole::ThreadConsole(Listener listener)
    : listener_(std::move(listener)), outer_(std::exchange(innermost, this)) {}

ThreadConsole::~ThreadConsole() { innermost = outer_; }

bool ThreadConsole::pass_on(Severity severity, const std::string& message) {
  const ThreadConsole* own = innermost;
  if (own == nullptr || !own->listener_) return false;
  const ThreadConsole usual(nullptr);
  own->listener_(severity, message);
  return true;
}

}  // namespace harl
