// Ranks as threads of this process, which tests all of training on several but MPI itself.
#include <barrier>
#include <cstring>
#include <thread>

#include "runners/ranks/shards.hpp"
#include "runners/setup/run_options.hpp"
#include "tests/harness/rig.hpp"
#include "tests/harness/variants.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

struct Exchange {
  explicit Exchange(int size) : barrier(size), slots(size) {}

  std::barrier<> barrier;
  std::vector<std::string> slots;
};

class ThreadRanks : public Ranks {
 public:
  ThreadRanks(Exchange& exchange, int rank) : exchange_(exchange), rank_(rank) {}

  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(exchange_.slots.size()); }
  void sum_in_place(std::span<float> values) const override { add_up(values); }
  void sum_in_place(std::span<double> values) const override { add_up(values); }
  std::vector<std::string> gather(std::string_view own) const override {
    exchange_.slots[rank_] = own;
    exchange_.barrier.arrive_and_wait();
    std::vector<std::string> all = exchange_.slots;
    exchange_.barrier.arrive_and_wait();
    return all;
  }

 private:
  template <class T>
  void add_up(std::span<T> values) const {
    const std::vector<T> all = join<T>(values);
    std::ranges::fill(values, 0);
    for (size_t i = 0; i < all.size(); ++i) values[i % values.size()] += all[i];
  }

  Exchange& exchange_;
  int rank_;
};

struct Result {
  StoredArrays weights;
  StoredArrays checkpoint;
  Metrics metrics;
};

/// Makes `updates` updates from `start`, or from the beginning if that is empty.
Result train_on(int size, const Experiment& experiment, int updates,
                const StoredArrays& start = {}) {
  Exchange exchange(size);
  std::vector<Result> results(size);
  const auto train = [&](int rank) {
    const ThreadRanks ranks(exchange, rank);
    Trainer trainer(experiment, ranks);
    StoredArrays own = start;
    keep_shard(own, ranks.shard_of(experiment.config()[run::kEnvs]));
    if (!own.empty()) trainer.state().serialize(Archive::restoring_from(own));
    Result& result = results[rank];
    for (int update = 0; update < updates; ++update) {
      trainer.collect();
      result.metrics = trainer.update();
    }
    append_metrics(result.metrics, "train/", trainer.state().training_episodes.means());
    append_metrics(result.metrics, "eval/", trainer.evaluate());
    result.weights = trainer.weights();
    trainer.state().serialize(Archive::saving_to(result.checkpoint));
    join_shards(result.checkpoint, ranks);
    result.checkpoint["phase_seconds"].bytes.assign(PhaseTimes::kPhaseCount * sizeof(double), {});
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(size);
    for (int rank = 0; rank < size; ++rank) threads.emplace_back(train, rank);
  }
  for (const Result& result : results) CHECK(result.checkpoint == results[0].checkpoint);
  return results[0];
}

Experiment experiment_with(const std::string& flags) {
  const Space seen = Space::unbounded(5);
  return Experiment(settings_of(
      "hidden_sizes=10 activation_func=tanh episode_length=14 n_rollout_threads=7 torch_threads=1 "
      "| " +
          flags,
      noisy_game({{"a", seen, Space::discrete(4), true}, {"b", seen, Space::discrete(4), true}})));
}

const std::string kWithAllState =
    "use_recurrent_policy=true data_chunk_length=4 use_obs_normalization=true "
    "use_reward_scaling=true state_type=FP use_previous_action=true";

TEST_CASE("any number of ranks gives the one-process run, to rounding") {
  // With as many minibatches as steps, most ranks have no part in each.
  for (const std::string& flags :
       {std::string("algo=happo"), std::string("algo=mappo backend=torch device=cpu"),
        std::string("algo=ippo actor_num_mini_batch=40 critic_num_mini_batch=3 ppo_epoch=1 "
                    "target_kl=0.001"),
        std::string("algo=hatrpo cg_steps=3 n_eval_rollout_threads=2"),
        std::string("algo=every_seam critic_num_mini_batch=30"), kWithAllState}) {
    CAPTURE(flags);
    const Experiment experiment = experiment_with(flags);
    const Result alone = train_on(1, experiment, 3);
    for (const int size : {2, 3}) {
      const Result shared = train_on(size, experiment, 3);
      CHECK(largest_weight_difference(shared.weights, alone.weights) < 1e-4);
      REQUIRE(shared.metrics.size() == alone.metrics.size());
      for (const auto& [name, value] : alone.metrics) {
        CAPTURE(name);
        CHECK(find_metric(shared.metrics, name).value() == doctest::Approx(value).epsilon(1e-3));
      }
    }
  }
}

TEST_CASE("the other networks and heads train and resume on ranks as in one process") {
  for (const Variant& variant : variants()) {
    INFO(variant.flags);
    const Experiment experiment(
        settings_of("episode_length=14 n_rollout_threads=7 torch_threads=1 device=cpu ppo_epoch=2 "
                    "actor_num_mini_batch=3 " +
                        variant.flags,
                    variant.game()));
    const Result shared = train_on(2, experiment, 1, train_on(3, experiment, 1).checkpoint);
    CHECK(largest_weight_difference(shared.weights, train_on(1, experiment, 2).weights) < 1e-4);
  }
}

TEST_CASE("turns and pools train and resume on ranks as in one process") {
  for (const std::string game : {"env=leduc_poker", "scenario=simple_tag_v4 max_cycles=9"}) {
    CAPTURE(game);
    const Experiment experiment(
        settings_of(game +
                    " algo=mappo hidden_sizes=10 activation_func=tanh episode_length=7 "
                    "n_rollout_threads=7 torch_threads=1 device=cpu self_play=true "
                    "pool_interval=1 pool_size=1 actor_num_mini_batch=9 critic_num_mini_batch=9 "
                    "ppo_epoch=1 critic_epoch=1 use_recurrent_policy=true data_chunk_length=3"));
    const Result shared = train_on(2, experiment, 2, train_on(3, experiment, 2).checkpoint);
    CHECK(largest_weight_difference(shared.weights, train_on(1, experiment, 4).weights) < 1e-4);
  }
}

TEST_CASE("a checkpoint resumes exactly on as many ranks, and to rounding on any other number") {
  const Experiment experiment = experiment_with(kWithAllState);
  const Result whole = train_on(2, experiment, 4);
  const StoredArrays halfway = train_on(2, experiment, 2).checkpoint;
  CHECK(train_on(2, experiment, 2, halfway).checkpoint == whole.checkpoint);
  for (const int size : {1, 3}) {
    CHECK(largest_weight_difference(train_on(size, experiment, 2, halfway).weights, whole.weights) <
          1e-4);
  }
}

}  // namespace
}  // namespace harl::testing
