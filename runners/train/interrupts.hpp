#pragma once

namespace harl {

/// From now on SIGINT, SIGTERM and SIGHUP only ask the run to stop. Another, more than a second
/// later, ends the process at once. A closed pipe or a file-size limit becomes a failed write.
void catch_interrupts();

/// The signal that asked the run to stop, or 0.
int pending_interrupt();

/// For a program with handlers of its own, such as Python. While it lasts, those three signals only
/// ask to stop, and another that comes more than a second later goes to the program's handler. One
/// that the program ignores stays ignored. Within another scope it does nothing.
class InterruptScope {
 public:
  InterruptScope();
  /// Puts the program's handlers back, and raises the signal that has asked to stop.
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
};

/// Throws a RunError if a signal has come in the outermost scope. It is for loops that have nothing
/// to save, and that a signal would otherwise end with the process.
void give_up_if_interrupted();

}  // namespace harl
