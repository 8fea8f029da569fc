// The family `pettingzoo_mpe`. game.hpp has its rules of play, and scenarios/ its tasks.
#include <algorithm>
#include <cstring>

#include "envs/environment.hpp"
#include "envs/mpe/drawing.hpp"
#include "envs/mpe/scenario.hpp"
#include "harl/core/util/text.hpp"

namespace harl::mpe {
namespace {

const Option<std::string> kScenario(options, "scenario", "simple_spread_v2",
                                    "The task and its version.",
                                    one_of(Registry<ScenarioEntry>::names));
const Option<bool> kContinuous(options, "continuous_actions", true,
                               "Box actions instead of Discrete ones.");
const Option<int> kMaxCycles(options, "max_cycles", 25, "The steps in an episode.", at_least(1));

struct Rules {
  std::string name;
  std::shared_ptr<const Scenario> scenario;
  Terms terms;
  /// Each agent's, and the places that writing any of them takes.
  std::vector<Space> observations{};
  size_t sightings = 0;
};

/// The observation of one agent. `sightings` grows to the working memory that it needs.
Space observation_space(const Scenario& scenario, const Scene& scene, int agent,
                        size_t& sightings) {
  thread_local std::vector<Sighting> room_for_any(kMostPlaces);
  ObservationWriter counter(nullptr, room_for_any.data());
  scenario.observe(scene, agent, counter);
  sightings = std::max<size_t>(sightings, counter.most_places());
  const auto bodies = [](const char* name, Range columns) {
    EntityKind kind = EntityKind::in_a_row(name, columns.begin, columns.size() / 2, 2);
    kind.present_if = kind.position = {0, 1};
    return kind;
  };
  EntityKind landmarks = bodies("landmarks", counter.landmark_columns());
  EntityKind others = bodies("agents", counter.other_columns());
  if (std::max(landmarks.count, others.count) > kMostEntities)
    return Space::unbounded(counter.size());
  scenario.describe(landmarks, others);
  return Space::unbounded(counter.size())
      .with_entities({.kinds = {landmarks, others}, .are_relative = true});
}

class ParticleEnvironment : public Environment {
 public:
  explicit ParticleEnvironment(Rules rules)
      : rules_(std::move(rules)), world_(rules_.scenario->make_world()), scene_(world_.scene()) {
    rules_.terms.landmark_extent = world_.landmark_extent;
    spec_.name = rules_.name + (rules_.terms.continuous ? "-continuous" : "-discrete");
    for (Agent& agent : world_.agents) agent.word_count = world_.message_size;
    const bool has_teams = std::ranges::any_of(world_.agents, &Agent::adversary);
    sightings_.resize(rules_.sightings);
    for (int index = 0; index < std::ssize(world_.agents); ++index) {
      const Agent& agent = world_.agents[index];
      spec_.agents.push_back(
          {agent.name(), std::move(rules_.observations[index]), action_space(agent)});
      if (has_teams) spec_.agents.back().team = agent.adversary ? "adversaries" : "agents";
    }
  }

  const TaskSpec& spec() const override { return spec_; }

  void reset(RandomStream& random) override {
    start_episode(*rules_.scenario, rules_.terms, scene_, cycle_, random);
  }

  void step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) override {
    for (size_t index = 0; index < scene_.agents.size(); ++index) {
      apply_action(rules_.terms, actions[index].data(), world_.agents[index]);
    }
    const Ending end = play_step(*rules_.scenario, rules_.terms, scene_, cycle_, outcome.rewards);
    if (end == Ending::kTerminated) std::ranges::fill(outcome.terminated, 1);
    if (end == Ending::kTruncated) std::ranges::fill(outcome.truncated, 1);
  }

  void observe(int agent, const ObservationSlot& slot) const override {
    ObservationWriter writer(slot.values.data(), sightings_.data());
    rules_.scenario->observe(scene_, agent, writer);
  }

  void serialize(const Archive& archive) override {
    archive.bounded_field("cycle", cycle_, 0, rules_.terms.max_cycles);
    world_.serialize(archive);
  }

  void draw(Frame& frame) override { draw_world(world_, rules_.name, frame); }

 protected:
  Space action_space(const Agent& agent) const {
    const int moves = agent.body.movable ? kMoveCount : 0;
    const int words = agent.speaks ? world_.message_size : 0;
    return rules_.terms.continuous ? Space::box(moves + words, 0, 1)
                                   : Space::discrete(std::max(moves, 1) * std::max(words, 1));
  }

  Rules rules_;
  World world_;
  Scene scene_;
  TaskSpec spec_;
  int cycle_ = 0;
  /// Working memory for observations.
  mutable std::vector<Sighting> sightings_;
};

/// With all its bodies in every episode, a game also steps on a GPU.
// NOLINTNEXTLINE(misc-multiple-inheritance): the second is an interface with a few defaults.
class FixedTeam : public ParticleEnvironment, public DeviceEnvironment {
 public:
  using ParticleEnvironment::ParticleEnvironment;

  int game_bytes() const override { return static_cast<int>(layout().bytes()); }

  void pack(std::span<std::byte> game) const override {
    std::ranges::copy(std::as_bytes(scene_.agents), game.begin());
    std::ranges::copy(std::as_bytes(scene_.landmarks), &game[layout().landmarks_at()]);
    std::memcpy(&game[layout().cycle_at()], &cycle_, sizeof(cycle_));
  }

  void unpack(std::span<const std::byte> game) override {
    const auto fill = [&](std::span<std::byte> bodies, size_t at) {
      std::ranges::copy(game.subspan(at, bodies.size()), bodies.begin());
    };
    fill(std::as_writable_bytes(scene_.agents), 0);
    fill(std::as_writable_bytes(scene_.landmarks), layout().landmarks_at());
    std::memcpy(&cycle_, &game[layout().cycle_at()], sizeof(cycle_));
  }

  int shortest_episode() const override {
    return rules_.scenario->can_be_terminal() ? 1 : rules_.terms.max_cycles;
  }

  void launch_reset(const Queue& queue, const DeviceCopies& copies,
                    int64_t episode) const override {
    rules_.scenario->launch_reset(queue, rules_.terms, layout(), copies, episode);
  }

  void launch_step(const Queue& queue, const DeviceCopies& copies, int t) const override {
    rules_.scenario->launch_step(queue, rules_.terms, layout(), copies, t);
  }

  bool launch_rollout(const Queue& queue, const DeviceCopies& copies, const GpuActors& actors,
                      int steps) const override {
    return rules_.scenario->launch_rollout(queue, rules_.terms, layout(), copies, actors, steps);
  }

 private:
  GameLayout layout() const {
    return {world_.agents.size(), world_.landmarks.size(), sightings_.size()};
  }
};

/// Each episode is played by the first few agents, among as many landmarks.
class VaryingTeam : public ParticleEnvironment {
 public:
  explicit VaryingTeam(Rules rules) : ParticleEnvironment(std::move(rules)) {
    spec_.has_absent_agents = true;
  }

  void reset(RandomStream& random) override {
    const int fewest = rules_.scenario->fewest_agents();
    admit(fewest + random.below(spec_.agent_count() - fewest + 1));
    ParticleEnvironment::reset(random);
  }

  bool is_absent(int agent) const override { return agent >= std::ssize(scene_.agents); }

  void observe(int agent, const ObservationSlot& slot) const override {
    if (!is_absent(agent)) return ParticleEnvironment::observe(agent, slot);
    std::ranges::fill(slot.values, 0);
  }

  void serialize(const Archive& archive) override {
    int players = static_cast<int>(scene_.agents.size());
    archive.bounded_field("players", players, 1, spec_.agent_count());
    admit(players);
    ParticleEnvironment::serialize(archive);
  }

  void draw(Frame& frame) override {
    World shown = world_;
    shown.agents.resize(scene_.agents.size());
    shown.landmarks.resize(scene_.landmarks.size());
    draw_world(shown, rules_.name, frame);
  }

 private:
  void admit(int players) {
    scene_ = {std::span(world_.agents).first(players), std::span(world_.landmarks).first(players)};
  }
};

EnvironmentFactory configure(const Config& config) {
  const ScenarioEntry& entry = Registry<ScenarioEntry>::find(config[kScenario]);
  Rules rules{
      entry.name, entry.make(config), {entry.edition, config[kContinuous], config[kMaxCycles]}};
  World world = rules.scenario->make_world();
  for (Agent& agent : world.agents) agent.word_count = world.message_size;
  for (int agent = 0; agent < std::ssize(world.agents); ++agent) {
    rules.observations.push_back(
        observation_space(*rules.scenario, world.scene(), agent, rules.sightings));
  }
  if (rules.scenario->fewest_agents() > 0)
    return [rules] { return std::make_unique<VaryingTeam>(rules); };
  return [rules] { return std::make_unique<FixedTeam>(rules); };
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
