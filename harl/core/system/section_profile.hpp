#pragma once

#include "harl/core/system/core_limit.hpp"
#include "harl/core/util/function_ref.hpp"

namespace harl {

/// The processor time that this thread has used. Unlike the clock, it stands still while other
/// processes have the core.
double thread_seconds();

/// Plays a machine with `cores` cores on one thread, to find out how far some work can scale.
///
/// While it lives, `available_cores` gives that number on the thread that made it, so work is cut
/// as it would be there. A pool's parallel sections run their tasks in turn on that thread, and
/// each task is timed.
class SectionProfile {
 public:
  explicit SectionProfile(int cores);
  ~SectionProfile();
  SectionProfile(const SectionProfile&) = delete;
  SectionProfile& operator=(const SectionProfile&) = delete;

  /// The calling thread's newest; null if it has none.
  static SectionProfile* active();

  /// One parallel section.
  void run(int count, FunctionRef<void(int)> task);

  /// The `thread_seconds` that the sections have taken.
  double seconds() const { return seconds_; }
  /// What they would take if each task went to the core that is free first, and neither handing it
  /// over nor moving its data cost anything.
  double modelled_seconds() const { return modelled_seconds_; }

 private:
  int cores_;
  CoreLimit limit_{cores_};
  SectionProfile* outer_;
  double seconds_ = 0;
  double modelled_seconds_ = 0;
};

}  // namespace harl
