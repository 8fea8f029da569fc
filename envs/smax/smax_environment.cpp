// The family `smax`: the allies of a battle are the agents, and a script commands the enemies, as
// in JaxMARL 0.2.0's HeuristicEnemySMAX.
#include "envs/smax/battle_environment.hpp"
#include "envs/smax/device_game.hpp"
#include "envs/smax/drawing.hpp"
#include "envs/smax/match.hpp"
#include "envs/smax/views.hpp"
#include "harl/core/util/text.hpp"

namespace harl::smax {
namespace {

OptionGroup options("env_args");
const Option<std::string> kMapName(options, "map_name", "2s3z", "The two armies.",
                                   one_of(map_names));
const Option<bool> kSeeEnemyActions(options, "see_enemy_actions", true,
                                    "Allies observe the last action of the enemies in sight.");
const Option<bool> kWallsCauseDeath(options, "walls_cause_death", true,
                                    "A unit that touches the edge of the map dies.");
const Option<std::string> kAttackMode(options, "attack_mode", "closest",
                                      "Which ally in range an enemy picks as its new target.",
                                      one_of({"closest", "random"}));
const Option<int> kMaxSteps(options, "max_steps", 100,
                            "The step limit. As in JaxMARL, a battle may last one step more.",
                            between(1, 1'000'000));

/// A unit's features begin with its health and its position.
Entities as_units(Entities entities) {
  for (EntityKind& kind : entities.kinds) {
    kind.present_if = {0};
    kind.position = {1, 2};
  }
  return entities;
}

/// Those of an observation, and of an ally's view of the state.
Entities entities_in_view(const Terms& terms) {
  const int others = terms.allies - 1;
  EntityKind enemies =
      EntityKind::in_a_row("enemies", others * kOtherFeatures, terms.enemies, kOtherFeatures);
  enemies.label_by_place();  // An attack names its target so.
  return as_units({.kinds = {EntityKind::in_a_row("allies", 0, others, kOtherFeatures), enemies},
                   .are_relative = true});
}

Entities entities_in_world_state(const Terms& terms) {
  const int units = terms.allies + terms.enemies;
  EntityKind all{"units", units};
  for (int unit = 0; unit < units; ++unit) {
    for (int i = 0; i < kOwnFeatures; ++i) all.columns.push_back(unit * kOwnFeatures + i);
    const int side = units * kOwnFeatures + unit;
    all.columns.insert(all.columns.end(), {side, side + units});
  }
  return as_units({{all}});
}

// NOLINTNEXTLINE(misc-multiple-inheritance): the second is an interface with a few defaults.
class SmaxEnvironment final : public BattleEnvironment, public DeviceEnvironment {
 public:
  SmaxEnvironment(const Map& map, const Terms& terms) : game_{terms}, match_(terms, OwnStorage()) {
    match_.set_map_kinds(map.kinds);
    const auto& battle = match_.battle();
    spec_.name = map.name;
    const Space observation =
        Space::unbounded(observation_size(battle)).with_entities(entities_in_view(terms));
    for (int ally = 0; ally < battle.allies(); ++ally) {
      spec_.agents.push_back({.name = text("ally_{}", ally),
                              .observation = observation,
                              .action = Space::discrete(battle.action_count(ally)),
                              .has_action_mask = true});
    }
    spec_.state_per_agent = terms.state_per_agent;
    spec_.state = Space::unbounded(match_.state_size())
                      .with_entities(terms.state_per_agent ? entities_in_view(terms)
                                                           : entities_in_world_state(terms));
    spec_.rewards_are_shared = true;
    spec_.statistics = {"win_rate", "dead_allies", "dead_enemies"};
  }

  const TaskSpec& spec() const override { return spec_; }

  void reset(RandomStream& random) override { match_.reset(random); }

  void step(Actions actions, const Outcome& outcome, RandomStream& random) override {
    order_allies(actions);
    report(match_.play(outcome.rewards, random), outcome);
  }

  void give_orders(Actions actions, RandomStream& random) override {
    order_allies(actions);
    match_.order_enemies(random);
  }

  void carry_out_orders(std::span<const float> jitter, const Outcome& outcome) override {
    report(match_.carry_out_orders(jitter, outcome.rewards), outcome);
  }

  void observe(int agent, const ObservationSlot& slot) const override {
    match_.observe(agent, slot.values.data());
  }

  void observe_state(int agent, const ObservationSlot& slot) const override {
    match_.observe_state(agent, slot.values.data());
  }

  void available_actions(int agent, std::span<uint8_t> mask) const override {
    match_.available_actions(agent, mask);
  }

  void episode_statistics(std::span<double> values) const override { match_.statistics(values); }

  void serialize(const Archive& archive) override { match_.serialize(archive); }

  void draw(Frame& frame) override { draw_battle(Battle(match_.battle()), frame); }

  int game_bytes() const override { return (match_.bytes() + 7) / 8 * 8; }

  void pack(std::span<std::byte> game) const override {
    game_.match(game.data()).copy_from(match_);
  }

  void unpack(std::span<const std::byte> game) override {
    match_.copy_from(game_.match(const_cast<std::byte*>(game.data())));  // It is only read.
  }

  /// An army that starts beyond a deadly wall is lost in the first step.
  int shortest_episode() const override { return 1; }
  int shortest_cut_episode() const override { return game_.terms.max_steps + 1; }
  bool rewards_are_equal() const override { return true; }

  void launch_reset(const Queue& queue, const DeviceCopies& copies,
                    int64_t episode) const override {
    game_.launch_reset(queue, copies, episode);
  }

  void launch_step(const Queue& queue, const DeviceCopies& copies, int t) const override {
    game_.launch_step(queue, copies, t);
  }

  bool launch_rollout(const Queue& queue, const DeviceCopies& copies, const GpuActors& actors,
                      int steps) const override {
    game_.launch_rollout(queue, copies, actors, steps);
    return true;
  }

 private:
  void order_allies(Actions actions) {
    for (int ally = 0; ally < game_.terms.allies; ++ally) match_.order_ally(ally, actions[ally][0]);
  }

  void report(Ending of_all, const Outcome& outcome) const {
    for (int ally = 0; ally < game_.terms.allies; ++ally) {
      outcome.terminated[ally] =
          of_all == Ending::kTerminated || match_.ending_of(ally) == Ending::kTerminated;
      outcome.truncated[ally] = of_all == Ending::kTruncated && !outcome.terminated[ally];
    }
  }

  DeviceGame game_;
  TaskSpec spec_;
  Match<OwnStorage> match_;
};

EnvironmentFactory configure(const Config& config) {
  const Map* map = &find_map(config[kMapName]);
  const Terms terms{
      .allies = map->allies,
      .enemies = map->enemies,
      .has_fixed_kinds = !map->kinds.empty(),
      .see_enemy_actions = config[kSeeEnemyActions],
      .deadly_walls = config[kWallsCauseDeath],
      .attack_mode = config[kAttackMode] == "random" ? AttackMode::kRandom : AttackMode::kClosest,
      .max_steps = config[kMaxSteps],
      .state_per_agent = state_type(config) == StateType::kFeaturePruned,
  };
  return [map, terms] { return std::make_unique<SmaxEnvironment>(*map, terms); };
}

std::vector<std::string> tasks() {
  std::vector<std::string> all;
  for (const std::string& name : map_names()) all.push_back(text(R"({{"map_name": "{}"}})", name));
  return all;
}

const Registration<EnvironmentFamily> registration({
    .name = "smax",
    .help = "StarCraft-like battles against a scripted enemy, as in JaxMARL.",
    .options = {&options},
    .configure = configure,
    .tasks = tasks,
});

}  // namespace
}  // namespace harl::smax
