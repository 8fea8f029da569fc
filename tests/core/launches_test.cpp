// Launches on the host's threads, and runs that share theirs on a device.
#include "harl/core/system/launches.hpp"

#include <numeric>
#include <thread>

#include <doctest/doctest.h>

#include "harl/core/system/thread_pool.hpp"

namespace harl {
namespace {

/// Each block adds its part of a list, and the last to finish adds the parts.
struct AddingKernel {
  static constexpr int kThreads = 32;

  void operator()(const Block& block) const {
    block.each(1, [&](int) { block[parts][block.index] = block[terms][block.index] * factor; });
    if (!block.finishes_last()) return;
    block.each(1, [&](int) { *total += std::reduce(block[parts].begin(), block[parts].end()); });
  }

  Attached<int> terms;
  Attached<int> parts;
  int factor;
  int* total;
};

/// Adds factor * (1 + ... + count).
void add_up(const Queue& queue, int count, int factor, int& total) {
  std::vector<int> terms(count);
  std::iota(terms.begin(), terms.end(), 1);
  Attachments attachments;
  const AddingKernel kernel{attachments.add(terms), attachments.add_room<int>(count), factor,
                            &total};
  launch_blocks(queue, {count}, kernel, std::move(attachments));
}

struct DoublingKernel {
  void operator()(int64_t index) const { values[index] *= 2; }

  int* values;
};

constexpr Queue kDevice{.simulate = [](int64_t count, FunctionRef<void(int64_t)> kernel) {
  for (int64_t index = 0; index < count; ++index) kernel(index);
}};

/// Returns the launches that `work(run, round)` has taken, in a group whose run r has `rounds[r]`.
template <class Work>
int64_t launches_of(const std::vector<int>& rounds, const Work& work) {
  const int64_t before = gpu_launches().count;
  LaunchGroup group(static_cast<int>(rounds.size()));
  {
    std::vector<std::jthread> threads;
    threads.reserve(rounds.size());
    for (int run = 0; run < std::ssize(rounds); ++run) {
      threads.emplace_back([&, run] {
        try {
          for (int round = 0; round < rounds[run]; ++round)
            group.together([&] { work(run, round); });
        } catch (const RunError&) {  // NOLINT(bugprone-empty-catch): it ends that run alone.
        }
        group.leave();
      });
    }
  }
  return gpu_launches().count - before;
}

TEST_CASE("a pool's threads share the blocks of a launch") {
  ThreadPool pool(3);
  int total = 0;
  add_up({.pool = &pool}, 100, 1, total);
  CHECK(total == 5050);

  std::vector<int> values(5000, 1);
  launch({.pool = &pool}, 4999, DoublingKernel{values.data()});
  CHECK(std::reduce(values.begin(), values.end()) == 2 * 4999 + 1);
}

TEST_CASE("runs share a launch, each with its own grid and arguments") {
  std::vector<int> totals(4);
  CHECK(launches_of({3, 3, 3, 3}, [&](int run, int /*round*/) {
          add_up(kDevice, run + 1, 10 - run, totals[run]);
          launch(kDevice, 1, DoublingKernel{&totals[run]});
        }) == 6);
  CHECK(totals == std::vector{14 * 10, 14 * 27, 14 * 48, 14 * 70});
}

TEST_CASE("a run that fails, ends early or launches more keeps no other waiting") {
  std::vector<int> totals(4);
  launches_of({4, 1, 4, 4}, [&](int run, int round) {
    if (run == 3) launch(kDevice, 1, DoublingKernel{&totals[run]});
    add_up(kDevice, 1, 1, totals[run]);
    if (run == 2 && round == 1) throw RunError("a NaN");
    add_up(kDevice, 1, 1, totals[run]);
  });
  CHECK(totals == std::vector{8, 2, 3, 30});
}

TEST_CASE("runs that take turns at a lock stand aside while they wait for it") {
  std::mutex turn;
  int total = 0;
  CHECK(launches_of({2, 2, 2}, [&](int /*run*/, int /*round*/) {
          LaunchGroup::stand_aside([&] { turn.lock(); });
          add_up(kDevice, 2, 1, total);
          turn.unlock();
        }) == 6);
  CHECK(total == 18);
}

}  // namespace
}  // namespace harl
