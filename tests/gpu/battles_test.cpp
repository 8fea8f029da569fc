// SMAX on the GPU against SMAX on the host, and with it all that a `Game` may add to the frame.
#include <cstring>

#include "envs/device_step.hpp"
#include "envs/smax/battle.hpp"
#include "harl/buffers/rollout_arrays.hpp"
#include "harl/device/gpu/gpu_device.hpp"
#include "harl/device/gpu/platform.hpp"
#include "runners/collect/device_vector_env.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

constexpr int kSteps = 25;
constexpr int kEnvs = 6;

EnvironmentFactory battles(const std::string& flags) {
  return Experiment(settings_of("env=smax " + flags)).environment();
}

/// What has happened in a test's episodes.
struct Seen {
  int cut = 0;
  int terminated = 0;
  int steps_out = 0;
  /// The sum of the first statistic.
  double wins = 0;
};

/// The same environments on the host and on the GPU.
struct BothSides {
  explicit BothSides(const EnvironmentFactory& make, int episode_limit = INT32_MAX)
      : host(make, kEnvs, 5, Purpose::kEpisodes, 3),
        widths(host.spec().agents.size()),
        expected(host.spec(), widths, kSteps, kEnvs),
        actual(host.spec(), widths, kSteps, kEnvs) {
    actual.place(gpu::gpu_device());
    device = DeviceVectorEnv::make(make, actual.trajectories, 3, 5, Purpose::kEpisodes, kSteps,
                                   episode_limit);
    REQUIRE(device != nullptr);
    host.limit_episodes(episode_limit);
    host.reset(expected.trajectories, {0, kEnvs}, 2);
    device->reset(2);
  }

  /// Available actions, which in a battle are mostly to wait and to attack, so that some are won.
  void choose_actions(int t, int agent, int env) {
    AgentTrajectories& own = expected.trajectories.agents[agent];
    const uint8_t* mask = own.available_actions.row(t, env).data();
    float* action = own.actions.row(t, env).data();
    for (const int count : host.spec().agents[agent].action.counts()) {
      int choice = smax::kFirstAttack;
      while (choice < count && mask[choice] == 0) ++choice;
      if (choice >= count) choice = smax::kStop;
      if (random.below(8) == 0) choice = random.below(count);
      while (choice >= count || mask[choice] == 0) choice = random.below(count);
      *action++ = static_cast<float>(choice);
      mask += count;
    }
  }

  void play_on_host() {
    for (int t = 0; t < kSteps; ++t) {
      for (int agent = 0; agent < host.spec().agent_count(); ++agent) {
        for (int env = 0; env < kEnvs; ++env) choose_actions(t, agent, env);
      }
      host.step(expected.trajectories, t, {0, kEnvs});
    }
  }

  /// With the host's actions.
  void play_on_device() {
    HostTransfer actions;
    for (const ActorBuffer& agent : actual.agents) {
      std::ranges::copy(expected.agents[agent.agent_id].actions.all(), agent.actions.all().begin());
      actions.add(agent.actions);
    }
    actions.upload();
    const gpu::Traffic before = gpu::traffic();
    for (int t = 0; t < kSteps; ++t) device->step(t);
    device->read_episodes();
    device->write_host_masks();
    CHECK(gpu::traffic() - before == gpu::Traffic{0, 1});
  }

  void check_masks() const {
    for (size_t agent = 0; agent < widths.size(); ++agent) {
      const AgentTrajectories& a = expected.trajectories.agents[agent];
      const AgentTrajectories& b = actual.trajectories.agents[agent];
      CHECK(std::ranges::equal(a.masks.all(), b.masks.all()));
      CHECK(std::ranges::equal(a.active_masks.all(), b.active_masks.all()));
      CHECK(std::ranges::equal(a.bad_masks.all(), b.bad_masks.all()));
    }
  }

  void check_arrays() const {
    const AnyArrays of_host = all_arrays(expected);
    const AnyArrays of_device = all_arrays(actual);
    HostTransfer().add_all(of_device).download();
    for (size_t index = 0; index < of_host.size(); ++index) {
      CAPTURE(index);
      const AnyArray& array = of_host[index];
      CHECK(std::memcmp(array.host, of_device[index].host, array.steps * array.step_bytes()) == 0);
    }
  }

  void check_episodes(Seen& seen) {
    for (int env = 0; env < kEnvs; ++env) {
      const std::vector<Episode> of_host = std::exchange(host.finished_episodes(env), {});
      const std::vector<Episode> of_device = std::exchange(device->finished_episodes(env), {});
      REQUIRE(of_device.size() == of_host.size());
      for (size_t index = 0; index < of_host.size(); ++index) {
        CHECK(of_device[index].length == of_host[index].length);
        CHECK(of_device[index].returns == of_host[index].returns);
        CHECK(of_device[index].statistics == of_host[index].statistics);
        seen.wins += of_host[index].statistics[0];
      }
      const AgentTrajectories& last = expected.trajectories.agents.back();
      for (int t = 1; t <= kSteps; ++t) {
        if (last.active_masks(t, env) == 0) ++seen.steps_out;
        if (last.masks(t, env) == 0) ++(last.bad_masks(t, env) == 0 ? seen.cut : seen.terminated);
      }
    }
  }

  StoredArrays check_saved_state() {
    StoredArrays of_host;
    StoredArrays of_device;
    host.serialize(Archive::saving_to(of_host));
    device->serialize(Archive::saving_to(of_device));
    CHECK((of_host == of_device));
    return of_host;
  }

  VectorEnv host;
  std::vector<ActorWidths> widths;
  Rollout expected;
  Rollout actual;
  std::unique_ptr<DeviceVectorEnv> device;
  RandomStream random;
};

/// Two rollouts, between which the GPU's copies are replaced by the host's.
Seen check_like_host(const EnvironmentFactory& make, int episode_limit = INT32_MAX) {
  BothSides sides(make, episode_limit);
  Seen seen;
  for (int rollout = 0; rollout < 2; ++rollout) {
    sides.play_on_host();
    sides.play_on_device();
    sides.check_masks();  // Those that the host has worked out, and then the GPU's own.
    sides.check_arrays();
    sides.check_episodes(seen);
    const StoredArrays saved = sides.check_saved_state();
    sides.device->reset(77);
    sides.device->serialize(Archive::restoring_from(saved));
    sides.expected.carry_over({0, kEnvs});
    sides.actual.carry_over({0, kEnvs});
  }
  return seen;
}

TEST_CASE("every kind of map plays the CPU's battles on the GPU") {
  const std::array<std::string, 4> variants = {
      "state_type=EP attack_mode=closest", "state_type=FP attack_mode=random",
      "state_type=EP attack_mode=random see_enemy_actions=false",
      "state_type=FP attack_mode=closest walls_cause_death=false"};
  Seen total;
  size_t turn = 0;
  const auto check = [&](const std::string& map) {
    const std::string flags =
        "max_steps=19 map_name=" + map + " " + variants[turn++ % variants.size()];
    INFO(flags);
    const Seen seen = check_like_host(battles(flags));
    CHECK(seen.cut + seen.terminated >= 2 * kEnvs);
    total = {total.cut + seen.cut, total.terminated + seen.terminated,
             total.steps_out + seen.steps_out, total.wins + seen.wins};
  };
  for (const std::string map : {"10m_vs_11m", "2s3z", "3s_vs_5z"}) check(map);
  for (const std::string map : {"3m", "smacv2_5_units"}) {
    for (size_t variant = 0; variant < variants.size(); ++variant) check(map);
  }
  CHECK(total.cut > 0);
  CHECK(total.terminated > 0);
  CHECK(total.steps_out > 0);
  CHECK(total.wins > 0);
}

TEST_CASE("the GPU has room for every battle that is cut, and for no more") {
  CHECK(check_like_host(battles("map_name=3m state_type=FP"), 1).cut == 2 * kSteps * kEnvs);
  CHECK(check_like_host(battles("map_name=3m max_steps=1")).cut == kSteps * kEnvs);
  CHECK(check_like_host(battles("map_name=smacv2_5_units"), 9).cut > 0);
  const BothSides sides(battles("map_name=3m max_steps=9 state_type=FP"));
  for (const AnyArray& array : final_arrays(sides.actual.trajectories)) {
    if (array.width == 0) continue;
    CHECK_NOTHROW(HostTransfer().add(array, {0, 3}));
    CHECK_FAILS(std::logic_error, HostTransfer().add(array, {0, 4}), "beyond an array");
  }
}

enum class Flaw { kNone, kState, kMask };

/// What SMAX lacks: agents that are truncated one by one, unequal rewards, masks of several parts
/// that are empty for those who are out, and faults. Agent 1 has the flaw in step 2.
struct Lottery {
  static constexpr int kAgents = 3;

  struct Memory {
    int step;
    std::array<Ending, kAgents> endings;
  };
  static Memory& of(std::byte* memory) { return *reinterpret_cast<Memory*>(memory); }

  static void reset(std::byte* memory, RandomStream& /*random*/) { of(memory) = {}; }
  static void apply(std::byte* /*memory*/, int /*agent*/, const float* /*action*/) {}
  Ending advance(std::byte* memory, std::span<float> rewards, RandomStream& random) const {
    ++of(memory).step;
    for (float& reward : rewards) reward = random.uniform();
    for (Ending& ending : of(memory).endings) {
      if (flaw != Flaw::kNone || ending != Ending::kNone || random.below(3) != 0) continue;
      ending = random.below(2) == 0 ? Ending::kTerminated : Ending::kTruncated;
    }
    return Ending::kNone;
  }
  static Ending ending_of(std::byte* memory, int agent) { return of(memory).endings[agent]; }
  static void observe(std::byte* memory, int agent, float* slot) {
    *slot = of(memory).step + agent;
  }
  void observe_state(std::byte* memory, int agent, float* slot) const {
    slot[0] = agent;
    slot[1] = flaw == Flaw::kState && of(memory).step == 2 && agent == flawed_view ? NAN : 1;
  }
  void available_actions(std::byte* memory, int agent, std::span<uint8_t> mask) const {
    std::ranges::fill(mask, ending_of(memory, agent) == Ending::kNone);
    if (flaw == Flaw::kMask && of(memory).step == 2 && agent == 1)
      std::ranges::fill(mask.last(3), 0);
  }
  static void episode_statistics(std::byte* memory, std::span<double> values) {
    values[0] += of(memory).step;
  }

  Flaw flaw;
  int flawed_view;
};

enum class States { kJoined, kOne, kOneEach };

// NOLINTNEXTLINE(misc-multiple-inheritance): the second is an interface with a few defaults.
class LotteryEnvironment final : public Environment, public DeviceEnvironment {
 public:
  LotteryEnvironment(States states, Flaw flaw) : game_{flaw, states == States::kOneEach ? 1 : 0} {
    for (int agent = 0; agent < Lottery::kAgents; ++agent) {
      spec_.agents.push_back({std::string(1, 'a' + agent), Space::unbounded(1),
                              Space::multi_discrete({2 + agent, 3}), true});
    }
    if (states != States::kJoined) spec_.state = Space::unbounded(2);
    spec_.state_per_agent = states == States::kOneEach;
    spec_.statistics = {"steps"};
  }

  const TaskSpec& spec() const override { return spec_; }
  void reset(RandomStream& random) override { Lottery::reset(memory(), random); }
  void step(Actions /*actions*/, const Outcome& outcome, RandomStream& random) override {
    game_.advance(memory(), outcome.rewards, random);
    for (int agent = 0; agent < Lottery::kAgents; ++agent) {
      outcome.terminated[agent] = memory_.endings[agent] == Ending::kTerminated;
      outcome.truncated[agent] = memory_.endings[agent] == Ending::kTruncated;
    }
  }
  void observe(int agent, const ObservationSlot& slot) const override {
    Lottery::observe(memory(), agent, slot.values.data());
  }
  void observe_state(int agent, const ObservationSlot& slot) const override {
    game_.observe_state(memory(), agent, slot.values.data());
  }
  void available_actions(int agent, std::span<uint8_t> mask) const override {
    game_.available_actions(memory(), agent, mask);
  }
  void episode_statistics(std::span<double> values) const override {
    Lottery::episode_statistics(memory(), values);
  }
  void serialize(const Archive& archive) override {
    archive.field("memory", std::span(reinterpret_cast<uint8_t*>(&memory_), sizeof(memory_)));
  }

  int game_bytes() const override { return sizeof(memory_); }
  void pack(std::span<std::byte> game) const override { Lottery::of(game.data()) = memory_; }
  void unpack(std::span<const std::byte> game) override { std::ranges::copy(game, memory()); }
  int shortest_episode() const override { return 1; }
  void launch_reset(const Queue& queue, const DeviceCopies& copies,
                    int64_t episode) const override {
    launch(queue, copies.count, ResetKernel<Lottery>{game_, copies, episode});
  }
  void launch_step(const Queue& queue, const DeviceCopies& copies, int t) const override {
    launch(queue, copies.count, StepKernel<Lottery>{game_, copies, t});
  }

 private:
  std::byte* memory() const { return reinterpret_cast<std::byte*>(&memory_); }

  Lottery game_;
  TaskSpec spec_;
  mutable Lottery::Memory memory_{};
};

EnvironmentFactory lottery(States states, Flaw flaw = Flaw::kNone) {
  return [=] { return std::make_unique<LotteryEnvironment>(states, flaw); };
}

// nvcc does not compile this file, so these two need the simulated GPU.
TEST_CASE("agents leave a game on the GPU one by one, as on the host" *
          doctest::skip(gpu::queue().simulate == nullptr)) {
  for (const States states : {States::kJoined, States::kOne, States::kOneEach}) {
    const Seen seen = check_like_host(lottery(states), states == States::kOne ? 3 : INT32_MAX);
    CHECK(seen.cut > 0);
    CHECK(seen.terminated > 0);
    CHECK(seen.steps_out > 0);
  }
}

TEST_CASE("a bad state or mask on the GPU is named as on the host" *
          doctest::skip(gpu::queue().simulate == nullptr)) {
  const auto check = []<class Error>(States states, Flaw flaw, const Error& start) {
    const std::string message =
        start.what() + std::string(" at step 2 of episode 2 in environment 3");
    BothSides sides(lottery(states, flaw));
    CHECK_FAILS(Error, sides.play_on_host(), message.c_str());
    CHECK_FAILS(Error, sides.play_on_device(), message.c_str());
  };
  check(States::kOne, Flaw::kState, NonFiniteError("the state is nan in element 1"));
  check(States::kOneEach, Flaw::kState, NonFiniteError("the state of b is nan in element 1"));
  check(States::kOne, Flaw::kMask, RunError("b is alive but has no available action"));
}

const std::string kSmallRun =
    "env=smax map_name=3m max_steps=14 hidden_sizes=8 activation_func=tanh episode_length=12 "
    "n_rollout_threads=4 ppo_epoch=1 critic_epoch=1 eval_episodes=3 n_eval_rollout_threads=3 "
    "torch_threads=1 ";

void check_same_run(Session& cpu, Session& gpu) {
  const auto train_and_evaluate = [](Session& session) {
    Metrics metrics = session.train(1);
    append_metrics(metrics, "train/", session.run.training_episodes.means());
    append_metrics(metrics, "eval/", session.trainer.evaluate());
    return metrics;
  };
  const Metrics expected = train_and_evaluate(cpu);
  const Metrics actual = train_and_evaluate(gpu);
  CHECK(largest_weight_difference(cpu.trainer.weights(), gpu.trainer.weights()) < 2e-5);
  CHECK(find_metric(actual, "eval/dead_allies").has_value());
  REQUIRE(actual.size() == expected.size());
  for (size_t index = 0; index < actual.size(); ++index) {
    INFO(expected[index].name);
    CHECK(actual[index].name == expected[index].name);
    CHECK(actual[index].value == doctest::Approx(expected[index].value).epsilon(2e-4));
  }
}

TEST_CASE("a run of battles on the GPU is the CPU's run, and moves between the two") {
  Session cpu(kSmallRun + "device=cpu");
  Session gpu(kSmallRun + "device=cuda");
  for (const auto& [from, to] : {std::pair(&cpu, &gpu), std::pair(&gpu, &cpu)}) {
    from->train(1);
    StoredArrays state;
    from->run.serialize(Archive::saving_to(state));
    to->run.serialize(Archive::restoring_from(state));
    check_same_run(cpu, gpu);
  }
}

TEST_CASE("a run of battles on the GPU resumes exactly") {
  check_exact_resume(kSmallRun + "state_type=FP attack_mode=random device=cuda");
}

TEST_CASE("a rollout of battles is one copy each way") {
  Rig rig(kSmallRun + "device=cuda");
  rig.run.stepper->collect(1);
  const gpu::Traffic before = gpu::traffic();
  rig.run.stepper->collect(2);
  CHECK(gpu::traffic() - before == gpu::Traffic{1, 1});
}

}  // namespace
}  // namespace harl::testing
