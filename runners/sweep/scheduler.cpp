#include "runners/sweep/scheduler.hpp"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <list>
#include <set>
#include <thread>
#include <utility>

#include "harl/core/system/thread_pool.hpp"
#include "harl/core/util/text.hpp"
#include "runners/logging/console.hpp"
#include "runners/sweep/job_process.hpp"
#include "runners/sweep/packing.hpp"
#include "runners/train/interrupts.hpp"

namespace harl::sweep {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using RunStatus = RunState::Status;

/// The jobs of a pack end at nearly the same time. Filling each slot at once would leave the next
/// jobs in many small packs.
constexpr auto kWaitForPackmates = 1s;

class Scheduler {
 public:
  Scheduler(const Sweep& sweep, const SweepFolder& folder, const std::vector<Job>& jobs, int slots)
      : sweep_(sweep), folder_(folder), slots_(slots), contests_(sweep.contests()) {
    states_ = read_run_states(folder, sweep.jobs());
    // Jobs whose times are compared must each have the same conditions.
    const auto kinds = compares_times() ? std::map<const Variant*, int>() : pack_kinds(sweep);
    for (const Job& job : jobs) {
      RunState& state = states_.at(job.name());
      if (state.status == RunStatus::kFailed) state.status = RunStatus::kInterrupted;
      const int64_t steps = std::max(state.steps, logged_steps(folder.run_of(job)));
      entries_.push_back({.job = job, .state = &state, .steps = steps});
      if (kinds.contains(job.variant)) entries_.back().pack_kind = kinds.at(job.variant);
    }
    for (Entry& entry : entries_) entries_of_[entry.job.variant].push_back(&entry);
    for (const Contest& contest : contests_) review(contest, false);
  }

  Outcome run() {
    log_info(text("{} jobs, {} of them left, {} at a time on {} cores, in {}", entries_.size(),
                  entries_.size() - count(Stage::kOver), slots_, cores_, folder_.path().string()));
    for (int round = 0; pending_interrupt() == 0; ++round) {
      collect();
      launch();
      if (running_.empty()) break;
      if (round % 12 == 0) show_progress();
      std::this_thread::sleep_for(20ms);
    }
    progress_.reset();
    if (!running_.empty()) log_info("interrupted; waiting for the jobs' checkpoints");
    for (const Running& running : running_) running.child.process().signal(SIGTERM);
    for (; !running_.empty(); std::this_thread::sleep_for(20ms)) collect();

    Outcome outcome{.failures = failures_};
    for (const Entry& entry : entries_) outcome.states[entry.job.name()] = *entry.state;
    return outcome;
  }

 private:
  enum class Stage { kReady, kRunning, kAtRung, kOver };

  struct Entry {
    Job job;
    RunState* state;
    int64_t steps;
    Stage stage = Stage::kReady;
    Horizon horizon;
    /// None if it needs a process of its own.
    std::optional<int> pack_kind;
  };

  struct Running {
    Running(const SweepFolder& folder, std::vector<Entry*> started, int share)
        : entries(std::move(started)), cores_each(share), child(folder, assignments(), share) {}

    std::vector<Assignment> assignments() const {
      std::vector<Assignment> all;
      all.reserve(entries.size());
      for (const Entry* entry : entries) all.push_back({entry->job, entry->horizon});
      return all;
    }

    int jobs_left() const { return std::ssize(entries) - std::ranges::count(entries, nullptr); }

    /// Null in the place of one that has ended.
    std::vector<Entry*> entries;
    int cores_each;
    JobProcess child;
    /// No job starts before this, unless the process ends.
    Clock::time_point holds_slots_until;
  };

  bool compares_times() const {
    return sweep_.objective.kind == Objective::Kind::kSecondsToStopReturn ||
           sweep_.halving.in_seconds;
  }

  int free_slots() const {
    int slots = slots_;
    for (const Running& running : running_) slots -= running.jobs_left();
    return slots;
  }

  int count(Stage stage) const {
    return static_cast<int>(std::ranges::count(entries_, stage, &Entry::stage));
  }

  /// Works out what each job of the contest is to do next.
  void review(const Contest& contest, bool announce) {
    for (const Standing& standing : judge(sweep_, contest, states_)) {
      const bool stopped = standing.status == Standing::Status::kStopped;
      if (stopped && stopped_.insert(standing.variant).second && announce) {
        log_info(text("{} is stopped at rung {}", standing.variant->name(), *standing.rung + 1));
      }
      for (Entry* entry : entries_of_[standing.variant]) {
        if (entry->stage == Stage::kRunning) continue;
        entry->horizon = standing.horizon;
        const RunStatus status = entry->state->status;
        if (standing.status != Standing::Status::kIncomplete || status == RunStatus::kFinished ||
            status == RunStatus::kFailed) {
          entry->stage = Stage::kOver;
        } else {
          entry->stage = entry->horizon.is_reached(*entry->state) ? Stage::kAtRung : Stage::kReady;
        }
      }
    }
  }

  /// The idle cores are shared among the jobs that can start now, unless times are to be compared.
  int next_share() const {
    if (compares_times()) return std::max(1, cores_ / slots_);
    int idle = cores_;
    for (const Running& running : running_) idle -= running.cores_each * running.jobs_left();
    return std::max(1, idle / std::min(free_slots(), count(Stage::kReady)));
  }

  /// The entry at `first`, and the later ones that can start with it, up to `most` in all.
  std::vector<Entry*> pack_from(size_t first, int most) {
    std::vector<Entry*> pack = {&entries_[first]};
    const std::optional<int> kind = entries_[first].pack_kind;
    if (!kind) return pack;
    for (Entry& entry : std::span(entries_).subspan(first + 1)) {
      if (std::ssize(pack) == most) break;
      if (entry.stage == Stage::kReady && entry.pack_kind == kind) pack.push_back(&entry);
    }
    return pack;
  }

  void launch() {
    for (const Running& running : running_) {
      if (Clock::now() < running.holds_slots_until) return;
    }
    for (size_t index = 0; index < entries_.size(); ++index) {
      if (entries_[index].stage != Stage::kReady) continue;
      if (free_slots() == 0 || pending_interrupt() != 0) return;
      const Running& started = running_.emplace_back(
          folder_, pack_from(index, std::min(free_slots(), kLargestPack)), next_share());
      for (Entry* entry : started.entries) entry->stage = Stage::kRunning;
    }
  }

  void collect() {
    running_.remove_if([&](Running& running) {
      const std::optional<Process::Ending> ending = running.child.process().poll();
      if (running.entries.size() > 1) {
        collect_pack(running, ending.has_value());
      } else if (ending) {
        Entry& entry = *running.entries.front();
        settle(entry, failure_of(*ending, folder_.log_of(entry.job)));
      }
      return ending.has_value();
    });
  }

  /// A job that falls short may have done so through another, which took the memory or crashed the
  /// process. So it fails only once it has failed alone.
  void collect_pack(Running& running, bool has_exited) {
    using Report = JobProcess::Report;
    for (size_t index = 0; index < running.entries.size(); ++index) {
      if (running.entries[index] == nullptr) continue;
      const Report report = running.child.report_of(index);
      if (report == Report::kNone && !has_exited) continue;
      Entry& entry = *std::exchange(running.entries[index], nullptr);
      if (Clock::now() > running.holds_slots_until) {
        running.holds_slots_until = Clock::now() + kWaitForPackmates;
      }
      if (report == Report::kReachedHorizon || pending_interrupt() != 0) {
        settle(entry, "");
        continue;
      }
      log_info(text("{} has ended early in a pack, and is tried alone", entry.job.name()));
      entry.pack_kind.reset();
      entry.stage = Stage::kReady;
    }
  }

  void settle(Entry& entry, std::string failure) {
    RunState& state = *entry.state;
    // A job that was killed has no summary, but keeps the rungs that it had reached.
    RunState found = read_run_state(folder_, entry.job);
    if (found.status != RunStatus::kNoSummary) state = std::move(found);
    entry.steps = state.steps;
    entry.stage = Stage::kReady;
    if (pending_interrupt() != 0) return;

    if (failure.empty() && !entry.horizon.is_reached(state)) failure = "it ended before its time";
    if (!failure.empty()) {
      state.status = RunStatus::kFailed;
      state.error = failure;
      ++failures_;
      log_error(text("{} failed: {}; its log is {}", entry.job.name(), failure,
                     in_quotes(folder_.log_of(entry.job).string())));
    } else {
      const std::string& figure = entry.job.variant->resolved.figure;
      log_info(
          text("{} {} at step {}{}", entry.job.name(),
               state.status == RunStatus::kFinished ? "finished" : "paused", state.steps,
               state.curve.empty() ? "" : text(", {} {:.2f}", figure, state.curve.back().value)));
    }
    const auto has_it = [&](const Contest& contest) {
      return std::ranges::find(contest, entry.job.variant) != contest.end();
    };
    review(*std::ranges::find_if(contests_, has_it), true);
  }

  void show_progress() {
    for (Entry& entry : entries_) {
      if (entry.stage != Stage::kRunning) continue;
      entry.steps = std::max(entry.steps, logged_steps(folder_.run_of(entry.job)));
    }
    int64_t made = 0;
    int64_t total = 0;
    for (const Entry& entry : entries_) {
      made += entry.steps;
      total += entry.stage == Stage::kOver ? entry.steps : entry.job.variant->resolved.total_steps;
    }
    // The total falls when a job ends early, and the speed is then measured afresh.
    if (!progress_ || total != total_ || made < first_) {
      progress_.emplace(first_ = made, total_ = total);
    }
    if (made == first_ || made >= total) return;
    progress_->update(
        made, text("  {}/{} jobs, {} running{}", count(Stage::kOver), entries_.size(),
                   count(Stage::kRunning), failures_ > 0 ? text(", {} failed", failures_) : ""));
  }

  const Sweep& sweep_;
  const SweepFolder& folder_;
  int slots_;
  int cores_ = available_cores();
  std::vector<Contest> contests_;
  RunStates states_;
  std::vector<Entry> entries_;
  std::map<const Variant*, std::vector<Entry*>> entries_of_;
  std::set<const Variant*> stopped_;
  std::list<Running> running_;
  int failures_ = 0;
  std::optional<ProgressLine> progress_;
  int64_t first_ = 0;
  int64_t total_ = 0;
};

}  // namespace

Outcome run_jobs(const Sweep& sweep, const SweepFolder& folder, const std::vector<Job>& jobs,
                 int slots) {
  catch_interrupts();
  std::signal(SIGCHLD,
              SIG_DFL);  // If it were ignored, as a parent may leave it, statuses are lost.
  return Scheduler(sweep, folder, jobs, slots).run();
}

}  // namespace harl::sweep
