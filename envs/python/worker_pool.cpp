#include "envs/python/worker_pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <iostream>
#include <map>

#include <nlohmann/json.hpp>
#include <unistd.h>

#include "envs/environment.hpp"
#include "envs/python/worker_process.hpp"
#include "harl/core/system/installation.hpp"
#include "harl/core/util/text.hpp"

namespace harl::python {
namespace {

struct Request {
  Operation operation;
  uint32_t seed;
  /// Of the slot, in the shared memory.
  uint64_t offset;
};

enum class Status : uint32_t { kDone, kRefused, kRaised };

struct AnswerHeader {
  Status status;
  uint32_t length;
};

void show(const std::string& traceback) {
  if (traceback.empty() || host_program().shows_tracebacks) return;
  std::cerr << (isatty(STDERR_FILENO) ? "\n" : "") << traceback;  // A progress line may be open.
}

template <class Error>
[[noreturn]] void throw_with_traceback(const std::string& message, const std::string& traceback) {
  try {
    throw WorkerTraceback(traceback);
  } catch (const WorkerTraceback&) {
    std::throw_with_nested(Error(message));
  }
}

}  // namespace

class WorkerPool::Worker {
 public:
  Worker(WorkerPool& pool, int index)
      : pool_(pool),
        index_(index),
        pulse_(pool.memory_.append(sizeof(int64_t))),
        process_(pool.settings_.interpreter, orders(), pool.memory_,
                 std::max(pool.settings_.start_timeout, pool.settings_.step_timeout)) {}

  Ticket post(const Request& request) {
    const std::scoped_lock lock(sending_mutex_);
    queue_.append(reinterpret_cast<const char*>(&request), sizeof request);
    return sent_ + 1;
  }

  bool has_sent(Ticket ticket) const { return sent_ >= ticket; }

  void flush() {
    const std::scoped_lock lock(sending_mutex_);
    if (queue_.empty()) return;
    process_.send(queue_);
    queue_.clear();
    ++sent_;
  }

  /// One of the waiting threads reads the socket, and wakes the others after each answer.
  std::string wait(Ticket ticket) {
    std::unique_lock lock(answers_mutex_);
    while (answered_ < ticket) {
      pool_.throw_if_failed();
      if (reading_) {
        answer_came_.wait(lock);
        continue;
      }
      reading_ = true;
      lock.unlock();
      std::string answer;
      std::exception_ptr failure;
      try {
        answer = read_answer();
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      reading_ = false;
      answer_came_.notify_all();
      if (failure) std::rethrow_exception(failure);
      ++answered_;
      if (!answer.empty()) answers_[answered_] = std::move(answer);
    }
    const auto kept = answers_.extract(ticket);
    return kept ? std::move(kept.mapped()) : "";
  }

  void hang_up() { process_.hang_up(); }

 private:
  using Clock = std::chrono::steady_clock;

  Json orders() const {
    Json own = *pool_.orders_;
    own["pulse"] = pulse_.offset;
    return own;
  }

  std::string name() const {
    return text("Python worker {} (pid {})", index_, process_.child().id());
  }

  /// It changes with each call into an environment, and is positive unless one is being made.
  int64_t pulse() const {
    return std::atomic_ref(*reinterpret_cast<int64_t*>(pulse_.bytes.data())).load();
  }

  std::string read_answer() {
    AnswerHeader header{};
    receive_at_least(sizeof header);
    std::memcpy(&header, received_.data(), sizeof header);
    receive_at_least(sizeof header + header.length);
    std::string answer = received_.substr(sizeof header, header.length);
    received_.erase(0, sizeof header + header.length);
    if (header.status == Status::kDone) return answer;

    const Json error = Json::parse(answer);
    const std::string message = error.at("message");
    if (header.status == Status::kRaised) {
      pool_.fail(text("{} raised {}", name(), message), error.at("traceback"));
    }
    show(error.at("traceback"));
    throw_with_traceback<ConfigError>(message, error.at("traceback"));
  }

  void receive_at_least(size_t size) {
    int64_t last_pulse = pulse();
    Clock::time_point since = Clock::now();
    while (received_.size() < size) {
      if (process_.receive(received_)) continue;
      pool_.throw_if_failed();
      if (const std::optional<Process::Ending> ending = process_.child().poll()) {
        if (process_.receive(received_)) continue;  // Its last words.
        pool_.fail(text("{} {}", name(), ending->describe()), process_.last_stack());
      }
      if (const int64_t now = pulse(); now != last_pulse) {
        last_pulse = now;
        since = Clock::now();
      }
      const bool starting = last_pulse <= 0;
      const double limit = starting ? pool_.settings_.start_timeout : pool_.settings_.step_timeout;
      if (std::chrono::duration<double>(Clock::now() - since).count() <= limit) continue;
      process_.stop();
      pool_.fail(text("{} hung for {} s and was killed; {} sets the limit", name(), limit,
                      starting ? "start_timeout" : "step_timeout"),
                 process_.last_stack());
    }
  }

  WorkerPool& pool_;
  int index_;
  SharedMemory::Block pulse_;
  WorkerProcess process_;

  std::mutex sending_mutex_;
  std::string queue_;
  std::atomic<Ticket> sent_ = 0;

  std::mutex answers_mutex_;
  std::condition_variable answer_came_;
  bool reading_ = false;
  Ticket answered_ = 0;
  /// Those that are not empty, until they are asked for.
  std::map<Ticket, std::string> answers_;
  /// It belongs to the thread that is reading.
  std::string received_;
};

WorkerPool::WorkerPool(WorkerSettings settings, const Json& orders, size_t slot_size)
    : settings_(std::move(settings)),
      orders_(std::make_unique<const Json>(orders)),
      slot_size_(slot_size),
      workers_(settings_.workers) {}

WorkerPool::~WorkerPool() {
  for (int index = 0; index < started_; ++index) workers_[index]->hang_up();  // All close at once.
}

WorkerPool::Slot WorkerPool::acquire() {
  const std::scoped_lock lock(slots_mutex_);
  if (free_slots_.empty()) {
    const int index = static_cast<int>(blocks_.size());
    if (index == started_ && index < settings_.workers) {
      workers_[index] = std::make_unique<Worker>(*this, index);
      ++started_;
    }
    blocks_.push_back(memory_.append(slot_size_));
    free_slots_.insert(index);
  }
  const int index = free_slots_.extract(free_slots_.begin()).value();
  return {index, index % settings_.workers, blocks_[index]};
}

void WorkerPool::release(const Slot& slot) {
  post(slot, Operation::kClose);
  const std::scoped_lock lock(slots_mutex_);
  free_slots_.insert(slot.index);
}

int WorkerPool::worker_for(int index, int count) const {
  // The inverse of `even_part`.
  return static_cast<int>(((int64_t{index} + 1) * std::min(count, settings_.workers) - 1) / count);
}

WorkerPool::Worker& WorkerPool::worker_of(const Slot& slot) const { return *workers_[slot.worker]; }

WorkerPool::Ticket WorkerPool::post(const Slot& slot, Operation operation, uint32_t seed) {
  return worker_of(slot).post({operation, seed, slot.block.offset});
}

std::string WorkerPool::wait(const Slot& slot, Ticket ticket) {
  throw_if_failed();
  if (!worker_of(slot).has_sent(ticket)) {
    for (int index = 0; index < started_; ++index) workers_[index]->flush();
  }
  return worker_of(slot).wait(ticket);
}

void WorkerPool::fail(const std::string& message, const std::string& traceback) {
  const std::scoped_lock lock(failure_mutex_);
  if (!failed_) {
    failure_ = message;
    traceback_ = traceback;
    failed_ = true;
    show(traceback);
  }
  throw_with_traceback<EnvironmentFailure>(failure_, traceback_);
}

void WorkerPool::throw_if_failed() {
  if (failed_) throw_with_traceback<EnvironmentFailure>(failure_, traceback_);
}

}  // namespace harl::python
