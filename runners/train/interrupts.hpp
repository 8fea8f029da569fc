#pragma once

namespace harl {

/// From now on SIGINT, SIGTERM and SIGHUP only ask the run to stop. Another, more than a second
/// later, ends the process at once. A closed pipe or a file-size limit becomes a failed write.
void catch_interrupts();

/// The signal that asked the run to stop, or 0.
int pending_interrupt();

}  // namespace harl
