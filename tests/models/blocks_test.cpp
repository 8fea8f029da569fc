// How the fused path shares its work out. A `SectionProfile` stands in for a machine of many cores.
#include <numeric>
#include <set>

#include "harl/core/system/section_profile.hpp"
#include "harl/core/util/text.hpp"
#include "harl/models/fused/block_sums.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

constexpr int kWidth = 2 * kPanelWidth;
using Row = std::array<float, kWidth>;

/// Neighbours are added, then neighbouring sums, and so on.
Row sum_in_tree(std::vector<Row> rows) {
  for (size_t span = 1; span < rows.size(); span *= 2) {
    for (size_t left = 0; left + span < rows.size(); left += 2 * span) {
      std::ranges::transform(rows[left], rows[left + span], rows[left].begin(), std::plus{});
    }
  }
  return rows[0];
}

TEST_CASE("blocks' sums are the same for any number of threads and any order of finishing") {
  RandomStream random(1);
  ThreadPool pool(3);
  for (const int blocks : {1, 2, 7, 16, 22, 150}) {
    std::vector<Row> rows(blocks);
    for (Row& row : rows) std::ranges::generate(row, [&] { return random.normal(); });
    std::vector<int> order(blocks);
    std::iota(order.begin(), order.end(), 0);
    for (const int threads : {1, 2, 3, 8, 64}) {
      random.shuffle(std::span(order));
      BlockSums sums(blocks, kWidth, threads);
      pool.run(blocks, [&](int task) {
        std::ranges::copy(rows[order[task]], sums.row(order[task]));
        sums.finish(order[task]);
      });
      Scratch scratch;
      CHECK(largest_difference(sums.total({0, 1, kWidth, kWidth}, scratch).row(0),
                               sum_in_tree(rows)) == 0);
    }
  }
}

TEST_CASE("one thread needs a row of sums for each level of the tree, not for each block") {
  BlockSums sums(256, kWidth, 1);
  std::set<const float*> rows;
  for (int block = 0; block < 256; ++block) {
    rows.insert(std::fill_n(sums.row(block), kWidth, 1.0F));
    sums.finish(block);
  }
  CHECK(rows.size() == 9);
  Scratch scratch;
  CHECK(sums.total({0, 1, kWidth, kWidth}, scratch)[0][0] == 256);
}

std::string weights_on(int cores, const std::string& flags) {
  const SectionProfile machine(cores);
  Session session(text("device=cpu ppo_epoch=1 critic_epoch=1 torch_threads={} {}", cores, flags),
                  trio());
  REQUIRE(session.run.compute.pool.threads() == cores);
  session.train(1);
  return session.weights_hash();
}

TEST_CASE("the weights are those of one core on 5 and on 64") {
  for (const std::string flags :
       {"", "use_recurrent_policy=true", "use_recurrent_policy=true precision=bf16"}) {
    CAPTURE(flags);
    const std::string all =
        text("hidden_sizes=90,70 n_rollout_threads=14 episode_length=100 {}", flags);
    const std::string alone = weights_on(1, all);
    CHECK(weights_on(5, all) == alone);
    CHECK(weights_on(64, all) == alone);
  }
}

TEST_CASE("a large batch has over 32 blocks, except in a config of version 1") {
  const std::string flags =
      "hidden_sizes=8 n_rollout_threads=50 episode_length=200 ";  // 40 blocks.
  const std::string today = weights_on(1, flags);
  const std::string capped = weights_on(1, flags + "most_blocks=32");
  CHECK(today != capped);
  CHECK(weights_on(1, flags + "most_blocks=40") == today);
  CHECK(weights_on(1, flags + "format_version=1") == capped);
}

TEST_CASE("a profile runs a section's tasks in turn, and models no more cores than it has tasks") {
  ThreadPool pool(2);
  const SectionProfile profile(16);
  std::vector<int> order;
  pool.run(3, [&](int task) { order.push_back(task); });
  CHECK(order == std::vector{0, 1, 2});
  CHECK(profile.modelled_seconds() <= profile.seconds());
  CHECK(profile.modelled_seconds() >= profile.seconds() / 3.001);
}

}  // namespace
}  // namespace harl::testing
