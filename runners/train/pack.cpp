#include "runners/train/pack.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "harl/core/system/launches.hpp"
#include "harl/core/util/errors.hpp"
#include "runners/train/interrupts.hpp"

namespace harl {
namespace {

/// Lets some threads in at a time, in the order in which they came, so that all get on evenly.
class TurnQueue {
 public:
  explicit TurnQueue(int at_once) : admitted_(at_once) {}

  /// Waits for a turn, and holds it while it lasts.
  class Turn {
   public:
    explicit Turn(TurnQueue& queue) : queue_(queue) {
      std::unique_lock lock(queue.mutex_);
      const int64_t ticket = queue.tickets_++;
      queue.moved_.wait(lock, [&] { return ticket < queue.admitted_; });
    }
    ~Turn() {
      const std::scoped_lock lock(queue_.mutex_);
      ++queue_.admitted_;
      queue_.moved_.notify_all();
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

   private:
    TurnQueue& queue_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable moved_;
  int64_t tickets_ = 0;
  int64_t admitted_;
};

/// How a pack's runs share the devices: on the CPU they take turns, and on a GPU they are in their
/// iterations together and share their launches.
class SharedDevices {
 public:
  SharedDevices(std::span<const PackedRun> runs, int at_once)
      : cores_(at_once), gpu_(static_cast<int>(std::ranges::count_if(runs, is_on_gpu))) {}

  /// Call it once for each run, also for one that has failed already.
  void train(PackedRun& packed) {
    const ThreadConsole console(packed.listener);
    try {
      if (!packed.failure) {
        packed.run->take_turns(turns_of(packed));
        packed.summary = packed.run->run(*packed.folder);
      }
    } catch (const std::exception&) {
      packed.failure = std::current_exception();
    }
    if (is_on_gpu(packed)) gpu_.leave();
  }

 private:
  static bool is_on_gpu(const PackedRun& packed) {
    return packed.run && packed.run->state().compute.on_gpu();
  }

  TrainingRun::TurnTaker turns_of(const PackedRun& packed) {
    if (is_on_gpu(packed)) return [this](FunctionRef<void()> work) { gpu_.together(work); };
    return [this](FunctionRef<void()> work) {
      const TurnQueue::Turn turn(cores_);
      if (pending_interrupt() == 0) work();  // Or stopping would take an iteration of every run.
    };
  }

  TurnQueue cores_;
  LaunchGroup gpu_;
};

}  // namespace

void require_packable(const Experiment& experiment) {
  constexpr std::string_view kAdvice =
      "so several seeds cannot train in one process; a sweep gives each a process of its own";
  // Python's code may call harl only from the thread that has called harl.
  const Json parts = experiment.resolved().value("python_parts", Json::array());
  if (!parts.empty()) {
    throw ConfigError(text("the {} {} is written in Python, {}",
                           parts[0].at("kind").get<std::string>(),
                           in_quotes(parts[0].at("name").get<std::string>()), kAdvice));
  }
  // It stays on the thread that made it, and may draw from the process's own generators.
  if (experiment.task().steps_as_one_batch) {
    throw ConfigError(text("the environment {} steps as one batch in this process, {}",
                           in_quotes(experiment.task().name), kAdvice));
  }
}

void train_pack(std::span<PackedRun> runs, int at_once, FunctionRef<void(size_t)> on_end) {
  SharedDevices devices(runs, at_once);
  const auto see_through = [&](size_t index) {
    PackedRun& packed = runs[index];
    devices.train(packed);
    packed.run.reset();
    packed.folder.reset();
    on_end(index);
  };
  std::vector<std::jthread> threads;
  threads.reserve(runs.size());
  for (size_t index = 1; index < runs.size(); ++index) {
    try {
      threads.emplace_back(see_through, index);
    } catch (const std::system_error& error) {
      runs[index].failure =
          std::make_exception_ptr(RunError(text("cannot start its thread: {}", error.what())));
      see_through(index);
    }
  }
  if (!runs.empty()) see_through(0);
}

std::string message_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    return split(error.what(), '\n')[0];
  }
}

}  // namespace harl
