#include "harl/core/system/thread_pool.hpp"

#include <chrono>
#include <stdexcept>

#include "tests/support/checks.hpp"

namespace harl {
namespace {

TEST_CASE("a thread pool runs every task once, round after round") {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int round = 0; round < 500; ++round) {
      std::vector<int> calls(round % 9);
      pool.run(round % 9, [&](int task) { ++calls[task]; });
      REQUIRE(calls == std::vector<int>(round % 9, 1));
    }
  }
}

TEST_CASE("a thread pool wakes workers that fell asleep") {
  ThreadPool pool(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::atomic<int> arrived = 0;
  pool.run(2, [&](int) {
    ++arrived;
    while (arrived < 2) std::this_thread::yield();
  });
  CHECK(arrived == 2);
}

TEST_CASE("a thread pool rethrows the lowest task's exception, and goes on working") {
  ThreadPool pool(3);
  const auto fail_from_four = [](int task) {
    if (task >= 4) throw std::runtime_error("task " + std::to_string(task));
  };
  CHECK_FAILS(std::runtime_error, pool.run(9, fail_from_four), "task 4");
  CHECK_NOTHROW(pool.run(4, fail_from_four));
}

}  // namespace
}  // namespace harl
