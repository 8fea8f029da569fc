// The family `pettingzoo_mpe`: a scenario's world behind PettingZoo's action encoding.
//
// A discrete action is move + 5 * word, where the moves are none, left, right, down and up. A
// continuous one is five numbers in [0, 1] for the moves, then the message. An agent that cannot
// move, or does not speak, lacks that part. An episode ends for all agents at once.
#include <algorithm>
#include <array>

#include "envs/environment.hpp"
#include "envs/mpe/drawing.hpp"
#include "envs/mpe/scenario.hpp"
#include "harl/core/text.hpp"

namespace harl::mpe {
namespace {

const Option<std::string> kScenario(options, "scenario", "simple_spread_v2",
                                    "The task and its version.",
                                    one_of(Registry<ScenarioEntry>::names));
const Option<bool> kContinuous(options, "continuous_actions", true,
                               "Box actions instead of Discrete ones.");
const Option<int> kMaxCycles(options, "max_cycles", 25, "The steps in an episode.", at_least(1));

constexpr int kMoveCount = 5;
constexpr std::array<Point, kMoveCount> kMoves = {{{0, 0}, {-1, 0}, {1, 0}, {0, -1}, {0, 1}}};

struct Rules {
  std::string name;
  Edition edition;
  std::shared_ptr<const Scenario> scenario;
  bool continuous;
  int max_cycles;
};

class ParticleEnvironment : public Environment {
 public:
  explicit ParticleEnvironment(Rules rules)
      : rules_(std::move(rules)), world_(rules_.scenario->make_world()) {
    spec_.name = rules_.name + (rules_.continuous ? "-continuous" : "-discrete");
    for (Agent& agent : world_.agents) agent.message.resize(world_.message_size);
    const bool has_teams = std::ranges::any_of(world_.agents, &Agent::adversary);
    for (int index = 0; index < std::ssize(world_.agents); ++index) {
      ObservationWriter counter(nullptr, sightings_);
      rules_.scenario->observe(world_, index, counter);
      const Agent& agent = world_.agents[index];
      spec_.agents.push_back({agent.name, Space::unbounded(counter.size()), action_space(agent)});
      if (has_teams) spec_.agents.back().team = agent.adversary ? "adversaries" : "agents";
    }
  }

  const TaskSpec& spec() const override { return spec_; }

  void reset(RandomStream& random) override {
    const auto scatter = [&](Body& body, double extent) {
      body.position = {random.uniform(-extent, extent), random.uniform(-extent, extent)};
      body.velocity = {};
    };
    for (Agent& agent : world_.agents) {
      scatter(agent.body, 1);
      std::ranges::fill(agent.message, 0);
    }
    for (Body& landmark : world_.landmarks) scatter(landmark, world_.landmark_extent);
    rules_.scenario->pick_goals(world_, random);
    cycle_ = 0;
  }

  void step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) override {
    for (size_t index = 0; index < actions.size(); ++index) {
      if (rules_.continuous) {
        apply_continuous(actions[index], world_.agents[index]);
      } else {
        apply_discrete(static_cast<int>(actions[index][0]), world_.agents[index]);
      }
    }
    world_.advance(rules_.edition);
    rules_.scenario->reward(world_, outcome.rewards);
    ++cycle_;
    if (rules_.scenario->terminal(world_)) {
      std::ranges::fill(outcome.terminated, 1);
    } else if (cycle_ >= rules_.max_cycles) {
      std::ranges::fill(outcome.truncated, 1);
    }
  }

  void observe(int agent, const ObservationSlot& slot) const override {
    ObservationWriter writer(slot.values.data(), sightings_);
    rules_.scenario->observe(world_, agent, writer);
  }

  void serialize(const Archive& archive) override {
    archive.bounded_field("cycle", cycle_, 0, rules_.max_cycles);
    world_.serialize(archive);
  }

  void draw(Frame& frame) override { draw_world(world_, rules_.name, frame); }

 private:
  Space action_space(const Agent& agent) const {
    const int moves = agent.body.movable ? kMoveCount : 0;
    const int words = agent.speaks ? world_.message_size : 0;
    return rules_.continuous ? Space::box(moves + words, 0, 1)
                             : Space::discrete(std::max(moves, 1) * std::max(words, 1));
  }

  static void apply_discrete(int action, Agent& agent) {
    if (agent.body.movable) {
      agent.thrust = kMoves[action % kMoveCount] * agent.acceleration;
      action /= kMoveCount;
    }
    if (agent.speaks) {
      std::ranges::fill(agent.message, 0);
      agent.message[action] = 1;
    }
  }

  void apply_continuous(std::span<const float> action, Agent& agent) const {
    if (agent.body.movable) {
      // The 2022 versions push the other way than the discrete moves of the same index do.
      const double strength =
          rules_.edition == Edition::k2022 ? -agent.acceleration : agent.acceleration;
      agent.thrust = Point{action[2] - action[1], action[4] - action[3]} * strength;
      action = action.subspan(kMoveCount);
    }
    if (agent.speaks) std::ranges::copy(action, agent.message.begin());
  }

  Rules rules_;
  World world_;
  TaskSpec spec_;
  int cycle_ = 0;
  /// Working memory for observations. Measuring them in the constructor grows it to its full size.
  mutable std::vector<Sighting> sightings_;
};

EnvironmentFactory configure(const Config& config) {
  const ScenarioEntry& entry = Registry<ScenarioEntry>::find(config[kScenario]);
  const Rules rules{entry.name, entry.edition, entry.make(config), config[kContinuous],
                    config[kMaxCycles]};
  return [rules] { return std::make_unique<ParticleEnvironment>(rules); };
}

std::vector<std::string> tasks() {
  std::vector<std::string> all;
  for (const std::string& name : Registry<ScenarioEntry>::names()) {
    for (const bool continuous : {false, true}) {
      all.push_back(text(R"({{"scenario": "{}", "continuous_actions": {}}})", name, continuous));
    }
  }
  return all;
}

const Registration<EnvironmentFamily> registration({
    .name = "pettingzoo_mpe",
    .help = "The multi-agent particle environments, as in mpe2 and PettingZoo.",
    .options = {&options},
    .configure = configure,
    .tasks = tasks,
});

}  // namespace
}  // namespace harl::mpe
