#include "envs/conformance.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>

#include "envs/frame.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// A game with every kind of space, masks, an agent that dies at step 3 and a time limit. It is
/// sound unless it is given the name of a fault. It throws on an illegal action.
class Toy : public Environment {
 public:
  /// `shared` is common to the copies of one factory.
  Toy(std::string_view fault, std::shared_ptr<int> shared)
      : fault_(fault), shared_(std::move(shared)), copy_((*shared_)++) {
    const Space seen = Space::dict(
        {{"place", Space::box(2, 0, 1)},
         {"kinds",
          Space::dict({{"one", Space::discrete(2)}, {"two", Space::multi_discrete({2, 2})}})},
         {"picture", Space::image({1, 2, 1})},
         {"switch", Space::multi_binary(1)}});
    spec_ = {.name = has("slash in name") ? "toy/v1" : "toy",
             .agents = {{"chooser", seen, Space::multi_discrete({2, 3}), true},
                        {"mortal", seen, Space::discrete(2), true},
                        {"switcher", seen, Space::multi_binary(2), true},
                        {has("namesakes") ? "mortal" : "driver", seen,
                         Space::box({2, -kInfinity}, {3, 0}), has("mask on a Box")}},
             .state = Space::box(has("unlike copies") ? copy_ + 1 : 1, 0, 3),
             .state_per_agent = true,
             .rewards_are_shared = true,
             .statistics = {"score", has("repeated statistic") ? "score" : "luck"}};
  }

  const TaskSpec& spec() const override { return spec_; }

  void reset(RandomStream& random) override {
    step_ = clock_ = 0;
    if (!has("score outlives reset")) score_ = 0;
    if (has("static score")) *shared_ = 0;
    luck_ = has("draws nothing") ? 0.5 : random.uniform();
    if (has("ignores its draws")) luck_ = 0.5;
    if (has("avoids its last start")) {
      const double drawn = luck_;
      if (std::abs(drawn - last_start_) < 0.02 && drawn != last_start_) luck_ = 0;
      last_start_ = drawn;
    }
    if (has("own generator")) luck_ = RandomStream(copy_).uniform();
  }

  void step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) override {
    const bool legal = actions[0][0] == 1 && (actions[0][1] == 0 || actions[0][1] == 2) &&
                       actions[2][0] == 0 && actions[3][0] >= 2 && actions[3][0] <= 3 &&
                       actions[3][1] <= 0;
    if (!legal || has("throws")) throw std::runtime_error("the toy broke");
    ++step_;
    int& score = has("static score") ? *shared_ : score_;
    score += static_cast<int>(actions[0][1] + actions[2][1]);
    std::ranges::fill(outcome.rewards, has("NaN reward") ? kNan : static_cast<float>(score));
    if (has("unshared reward")) outcome.rewards[2] += 1;
    if (step_ == 3) outcome.terminated[1] = has("flag of 2") ? 2 : 1;
    if (++clock_ == 150) std::ranges::fill(outcome.truncated, 1);
  }

  void observe(int /*agent*/, const ObservationSlot& slot) const override {
    std::array<float, 10> values = {static_cast<float>(luck_), 0, 1, 0, 0, 1, 1, 0, 1};
    if (has("late overshoot") && step_ == 150) values[1] = 1.5;
    if (has("NaN observation")) values[1] = kNan;
    if (has("no hot")) values[2] = 0;
    if (has("misplaced hot")) std::swap(values[4], values[6]);
    if (has("half a switch")) values[8] = 0.5;
    // A slot is blank only in a VectorEnv's first step.
    if (has("reads its slot") && slot.values[0] == 0) values[1] = 1;
    const int count = 9 + (has("long observation") ? 1 : 0) - (has("short observation") ? 1 : 0);
    std::copy_n(values.begin(), count, slot.values.data());
    std::ranges::fill(slot.pixels.first(has("short picture") ? 1 : 2), 0);
  }

  void observe_state(int agent, const ObservationSlot& slot) const override {
    if (!has("no state")) slot.values[0] = has("last view overshoots") ? agent + 1 : agent;
  }

  void available_actions(int agent, std::span<uint8_t> mask) const override {
    std::vector<uint8_t> values = {0, 1};
    if (agent == 0) values = {0, 1, 1, 0, 1};
    if (agent == 1 && step_ >= (has("stuck alive") ? 2 : 3)) values = {0, 0};
    if (agent == 1 && has("mask of 2")) values[0] = 2;
    if (agent == 1 && has("short mask")) values.pop_back();
    if (agent == 1 && has("long mask")) values.push_back(0);
    std::ranges::copy(values, mask.data());
  }

  void episode_statistics(std::span<double> values) const override {
    values[0] = score_;
    values[1] = has("NaN statistic") ? kNan : luck_;
  }

  void serialize(const Archive& archive) override {
    if (has("cannot save")) throw std::runtime_error("no saving");
    archive.field("step", step_);
    archive.field("luck", luck_);
    if (!has("unsaved clock")) archive.field("clock", clock_);
    if (!has("unsaved score")) archive.field("score", has("static score") ? *shared_ : score_);
    if (has("inexact restore") && archive.restoring()) luck_ = static_cast<float>(luck_);
  }

  void prepare_to_draw() override { prepared_ = true; }

  void draw(Frame& frame) override {
    if (has("draws nothing") || !prepared_) return;
    frame.circle({luck_, has("NaN shape") && step_ == 2 ? kNan : 0}, 0.1, Frame::kInk);
    if (has("drawing plays")) ++score_;
    if (has("torn picture")) frame.picture = {2, 2, {0, 0, 0}};
  }

 private:
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  bool has(std::string_view fault) const { return fault_ == fault; }

  std::string_view fault_;
  std::shared_ptr<int> shared_;
  int copy_;
  TaskSpec spec_;
  int step_ = 0;
  int clock_ = 0;
  int score_ = 0;
  double luck_ = 0;
  double last_start_ = -1;
  bool prepared_ = false;
};

std::vector<ConformanceResult> check_toy(std::string_view fault) {
  const auto shared = std::make_shared<int>(0);
  return check_conformance([&] { return std::make_unique<Toy>(fault, shared); }, 1);
}

void check_all_pass(const std::vector<ConformanceResult>& results) {
  CHECK(results.size() == 13);
  for (const ConformanceResult& result : results) {
    CAPTURE(result.check);
    CHECK(result.problem == "");
  }
}

TEST_CASE("every task of every family conforms") {
  REQUIRE(!Registry<EnvironmentFamily>::entries().empty());
  for (const EnvironmentFamily& family : Registry<EnvironmentFamily>::entries()) {
    for (const std::string& task : family.tasks()) {
      CAPTURE(family.name);
      CAPTURE(task);
      check_all_pass(check_conformance(configure_environment(family.name, task), 1));
    }
  }
}

TEST_CASE("a sound environment conforms, whether or not it draws random numbers") {
  check_all_pass(check_toy(""));
  check_all_pass(check_toy("draws nothing"));
}

TEST_CASE("a check with nothing to try says that it was skipped") {
  for (const ConformanceResult& result : check_toy("")) CHECK(result.skipped == "");
  for (const ConformanceResult& result : check_toy("draws nothing")) {
    CHECK(result.skipped.empty() == (result.check != "drawing"));
  }
}

TEST_CASE("each fault fails its own check and no other") {
  struct Case {
    std::string fault;
    std::string check;
    std::string message;
  };
  const std::vector<Case> cases = {
      {"slash in name", "spec", "cannot name a folder"},
      {"namesakes", "spec", "two agents named 'mortal'"},
      {"mask on a Box", "spec", "driver has an action mask"},
      {"repeated statistic", "spec", "'score' needs a name of its own"},
      {"unlike copies", "spec", "different specs"},
      {"throws", "playing", "the toy broke"},
      {"late overshoot", "observations",
       "step 150 of episode 0, the observation of chooser holds 1.5"},
      {"no hot", "observations", "not one-hot in elements 2 to 3"},
      {"misplaced hot", "observations", "not one-hot in elements 4 to 5"},
      {"half a switch", "observations", "0.5 in element 8, which must be 0 or 1"},
      {"short observation", "observations", "element 8 unwritten"},
      {"long observation", "observations", "past its end"},
      {"short picture", "observations", "pixel byte 1 unwritten"},
      {"no state", "state", "element 0 unwritten"},
      {"last view overshoots", "state", "the state of driver holds 4 in element 0, outside [0, 3]"},
      {"NaN observation", "finite values", "nan in element 1"},
      {"NaN reward", "finite values", "the reward of chooser is nan"},
      {"NaN statistic", "finite values", "the statistic luck is nan"},
      {"mask of 2", "masks", "holds 2 in element 0"},
      {"short mask", "masks", "element 1 unwritten"},
      {"long mask", "masks", "past its end"},
      {"stuck alive", "masks", "step 2 of episode 0, the mask of mortal leaves a living agent no"},
      {"flag of 2", "outcomes", "mortal has an ending flag"},
      {"unshared reward", "outcomes", "rewards_are_shared"},
      {"own generator", "seeding", "in a new copy, the observations differ at step 0"},
      {"score outlives reset", "seeding", "depends on the ones before it: the rewards differ"},
      {"avoids its last start", "seeding", "differ at the start of episode"},
      {"ignores its draws", "seeding", "other streams gave the same episode"},
      {"static score", "independent copies", "the rewards differ"},
      {"reads its slot", "automatic reset", "step 0 of episode 0 differs"},
      {"unsaved score", "save and restore", "the rewards differ"},
      {"unsaved clock", "save and restore", "the endings differ at step 150"},
      {"inexact restore", "save and restore", "it saves other values"},
      {"cannot save", "save and restore", "no saving"},
      {"NaN shape", "drawing", "at step 2, shape 0 needs finite points"},
      {"torn picture", "drawing", "a picture of 2 x 2 pixels has 3 bytes"},
      {"drawing plays", "drawing", "when it is drawn, the rewards differ at step 1"},
  };
  for (const Case& expected : cases) {
    CAPTURE(expected.fault);
    std::vector<ConformanceResult> failures = check_toy(expected.fault);
    std::erase_if(failures, [](const ConformanceResult& result) { return result.problem.empty(); });
    REQUIRE(failures.size() == 1);
    CHECK(failures[0].check == expected.check);
    CHECK(failures[0].problem.c_str() == doctest::Contains(expected.message.c_str()));
  }
}

/// Small, since it is played for as long as an episode may last.
class Endless : public Environment {
 public:
  const TaskSpec& spec() const override { return spec_; }
  void reset(RandomStream& /*random*/) override {}
  void step(Actions /*actions*/, const Outcome& outcome, RandomStream& /*random*/) override {
    outcome.terminated[0] = 1;
  }
  void observe(int /*agent*/, const ObservationSlot& slot) const override { slot.values[0] = 0; }
  void serialize(const Archive& /*archive*/) override {}

 private:
  TaskSpec spec_{.name = "endless",
                 .agents = {{"mortal", Space::unbounded(1), Space::discrete(1)},
                            {"immortal", Space::unbounded(1), Space::discrete(1)}}};
};

TEST_CASE("an episode that one agent never leaves is reported") {
  const ConformanceResult last =
      check_conformance([] { return std::make_unique<Endless>(); }, 1).back();
  CHECK(last.check == "episodes end");
  CHECK(last.problem.c_str() == doctest::Contains("needs a time limit"));
}

}  // namespace
}  // namespace harl::testing
