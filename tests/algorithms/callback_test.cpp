#include <ATen/TensorOperators.h>
#include <ATen/ops/full_like.h>
#include <ATen/ops/rand_like.h>
#include <ATen/ops/zeros.h>

#include "harl/extend.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

std::function<void(CollectedBatch&)> with_batch;

/// Counts its batches, and stops the run at the first evaluation after the third.
class Counter : public Callback {
 public:
  using Callback::Callback;

  Metrics on_batch(CollectedBatch& batch, const RunProgress& progress) override {
    CHECK(progress.updates == batches_);
    with_batch(batch);
    return {{"batches", static_cast<double>(++batches_)}};
  }
  Metrics on_update(const Metrics& metrics, const RunProgress& progress) override {
    CHECK(progress.updates == batches_);
    return {{"twice_value_loss", 2 * find_metric(metrics, "critic/value_loss").value()}};
  }
  Verdict on_evaluation(const Metrics& metrics, const RunProgress& /*progress*/) override {
    CHECK(find_metric(metrics, "return"));
    return batches_ >= 3 ? Verdict::kStop : Verdict::kContinue;
  }
  void serialize(const Archive& archive) override { archive.field("batches", batches_); }

 private:
  int64_t batches_ = 0;
};

const Registration<CallbackKind> registration({.name = "counter",
                                               .make = [](const CallbackSetup& setup) {
                                                 return std::make_unique<Counter>(setup);
                                               }});

const std::string kSmall =
    "callbacks=counter hidden_sizes=8 episode_length=12 n_rollout_threads=5 ";

/// Two agents see the step's number and earn nothing. Episodes end after three steps: by time limit
/// if the cue is 1, which the observation shows too.
EnvironmentFactory counting_game(bool rewards_are_shared = false) {
  const Space seen = Space::unbounded(2);
  return toy_factory(
      {.spec = {.agents = {{"a", seen, Space::discrete(2)}, {"b", seen, Space::discrete(2)}},
                .rewards_are_shared = rewards_are_shared},
       .step =
           [](const ToyState& state, Actions, const Outcome& outcome) {
             if (state.step < 2) return;
             std::ranges::fill(state.cue == 1 ? outcome.truncated : outcome.terminated, 1);
           },
       .observe =
           [](const ToyState& state, int, const ObservationSlot& slot) {
             slot.values[0] = state.step;
             slot.values[1] = state.cue;
           }});
}

TEST_CASE("a callback's rewards are learnt from, and are not in the logged returns") {
  for (const bool shared : {false, true}) {
    with_batch = [&](CollectedBatch& batch) {
      batch.add_rewards(1, batch.actions(1).squeeze(2) * (shared ? 2 : 1));
    };
    Session session(kSmall + "lr=0.01", counting_game(shared));
    session.train(25);
    const std::span<const float> actions = session.run.rollout().agents[1].actions.all();
    CHECK(std::ranges::count(actions, 1) > 55);
    CHECK(largest_difference(session.run.teams[0].estimators()[0].buffers()[0].rewards.all(),
                             actions) == 0);
    CHECK(session.run.training_episodes.mean(0) == 0);
  }
}

TEST_CASE("clipping each agent's shared reward clips the team's") {
  with_batch = [](CollectedBatch& batch) {
    for (const int agent : {0, 1}) {
      batch.add_rewards(agent, batch.rewards(agent).clamp(-1, 1) - batch.rewards(agent));
    }
  };
  Session session(kSmall + "env=matrix_game payoff=[[10,10],[10,10]]");
  session.train(1);
  CHECK(largest_difference(session.run.teams[0].estimators()[0].buffers()[0].rewards.all(),
                           std::vector<float>(60, 1)) == 0);
}

const Registration<Script> beyond_the_actions({.name = "wayward", .make = [](const AgentSpec&) {
                                                 return
                                                     [](const ScriptInput&,
                                                        std::span<float> action) { action[0] = 2; };
                                               }});

TEST_CASE("a script's action outside the space is an error") {
  CHECK_FAILS(RunError, Session(R"(env=matrix_game scripted={"agent_0":"wayward"})").train(1),
              "the script of agent_0 chose 2, which is no action of Discrete(2)");
}

TEST_CASE("a batch's next observations stay in the episode, also at a time limit") {
  int cut = 0;
  int ended = 0;
  with_batch = [&](CollectedBatch& batch) {
    const at::Tensor step = batch.observations(0).select(2, 0);
    const at::Tensor really_ends = (step == 2) & (batch.observations(0).select(2, 1) == 0);
    CHECK(batch.has_next(0).equal(~really_ends));
    CHECK(((batch.next_observations(0).select(2, 0) == step + 1) | really_ends).all().item<bool>());
    ended += really_ends.sum().item<int>();
    cut += (step == 2).sum().item<int>() - really_ends.sum().item<int>();
  };
  Session(kSmall, counting_game()).train(2);
  CHECK(cut > 5);
  CHECK(ended > 5);
}

TEST_CASE(
    "a callback logs, draws random numbers, stops the run, and comes back from a checkpoint") {
  with_batch = [](CollectedBatch& batch) { batch.add_rewards(0, at::rand_like(batch.rewards(0))); };
  check_exact_resume(kSmall, counting_game());

  Session session(kSmall + "num_env_steps=600", counting_game());
  const Metrics metrics = session.train(2);
  CHECK(find_metric(metrics, "counter/batches") == 2);
  CHECK(find_metric(metrics, "counter/twice_value_loss") ==
        2 * *find_metric(metrics, "critic/value_loss"));
  session.trainer.evaluate();
  CHECK_FALSE(session.run.stopped_by());
  session.train(1);
  session.trainer.evaluate();
  StoredArrays state;
  session.run.serialize(Archive::saving_to(state));
  for (const int steps : {600, 1200}) {
    Session resumed(text("{}num_env_steps={}", kSmall, steps), counting_game());
    resumed.run.serialize(Archive::restoring_from(state));
    CHECK(resumed.run.stopped_by().value_or("none") == (steps == 600 ? "counter" : "none"));
  }
}

TEST_CASE("a callback's faults are named") {
  with_batch = [](CollectedBatch& batch) {
    batch.add_rewards(1, at::full_like(batch.rewards(1), NAN));
  };
  CHECK_FAILS(NonFiniteError, Session(kSmall, counting_game()).train(1),
              "the callback counter made the reward of b nan");
  with_batch = [](CollectedBatch& batch) { batch.add_rewards(0, at::zeros({60})); };
  CHECK_FAILS(ConfigError, Session(kSmall, counting_game()).train(1), "[60]; it must be [12, 5]");
  with_batch = [](CollectedBatch&) { throw std::out_of_range("boom"); };
  CHECK_FAILS(RunError, Session(kSmall, counting_game()).train(1), "in the callback counter: boom");
  StoredArrays state;
  int64_t number = 0;
  Archive::saving_to(state).field("count", number);
  CHECK_FAILS(ConfigError, Archive::saving_to(state).field("count", number), "two saved fields");
  CHECK_FAILS(ConfigError, Session("callbacks=countr"),
              "unknown callback 'countr'; choose from counter");
  CHECK_FAILS(ConfigError, Session("callbacks=counter,counter"), "names counter twice");
}

}  // namespace
}  // namespace harl::testing
