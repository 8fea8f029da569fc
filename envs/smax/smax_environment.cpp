// The family `smax`: the allies of a battle are the agents, and a script commands the enemies, as
// in JaxMARL 0.2.0's HeuristicEnemySMAX.
//
// An ally that dies is terminated but goes on earning the team's reward. When an army is wiped out
// all are terminated; at the step limit the living are truncated.
#include <algorithm>

#include "envs/smax/battle.hpp"
#include "envs/smax/battle_environment.hpp"
#include "envs/smax/deployment.hpp"
#include "envs/smax/drawing.hpp"
#include "envs/smax/heuristic_enemy.hpp"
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

struct Rules {
  const Map* map;
  bool see_enemy_actions;
  bool deadly_walls;
  AttackMode attack_mode;
  int max_steps;
  StateType state_type;
};

class SmaxEnvironment final : public BattleEnvironment {
 public:
  explicit SmaxEnvironment(const Rules& rules)
      : rules_(rules),
        battle_(*rules.map, rules.deadly_walls),
        enemy_(*rules.map, rules.attack_mode),
        jitter_(battle_.units()) {
    spec_.name = rules.map->name;
    for (int ally = 0; ally < battle_.allies(); ++ally) {
      spec_.agents.push_back({.name = text("ally_{}", ally),
                              .observation = Space::unbounded(observation_size(battle_)),
                              .action = Space::discrete(battle_.action_count(ally)),
                              .has_action_mask = true});
    }
    spec_.state_per_agent = rules.state_type == StateType::kFeaturePruned;
    spec_.state = Space::unbounded(spec_.state_per_agent ? agent_state_size(battle_)
                                                         : world_state_size(battle_));
    spec_.rewards_are_shared = true;
    spec_.statistics = {"win_rate", "dead_allies", "dead_enemies"};
  }

  const TaskSpec& spec() const override { return spec_; }

  void reset(RandomStream& random) override {
    deploy(*rules_.map, battle_, random);
    enemy_.begin(battle_);
    step_ = 0;
  }

  void step(Actions actions, const Outcome& outcome, RandomStream& random) override {
    give_orders(actions, random);
    for (float& jitter : jitter_) jitter = random.uniform(-kTickSeconds, 2 * kTickSeconds);
    carry_out_orders(jitter_, outcome);
  }

  void give_orders(Actions actions, RandomStream& random) override {
    for (int ally = 0; ally < battle_.allies(); ++ally) {
      battle_.action[ally] = battle_.alive(ally) ? static_cast<int>(actions[ally][0]) : kStop;
    }
    enemy_.give_orders(battle_, random);
  }

  void carry_out_orders(std::span<const float> jitter, const Outcome& outcome) override {
    std::ranges::fill(outcome.rewards, battle_.advance(jitter));

    const bool decided = battle_.decided();
    const bool out_of_time = ++step_ > rules_.max_steps;
    for (int ally = 0; ally < battle_.allies(); ++ally) {
      outcome.terminated[ally] = decided || !battle_.alive(ally);
      outcome.truncated[ally] = out_of_time && !outcome.terminated[ally];
    }
  }

  void observe(int agent, const ObservationSlot& slot) const override {
    write_observation(battle_, agent, rules_.see_enemy_actions, slot.values);
  }

  void observe_state(int agent, const ObservationSlot& slot) const override {
    if (spec_.state_per_agent) {
      write_agent_state(battle_, agent, slot.values);
    } else {
      write_world_state(battle_, slot.values);
    }
  }

  void available_actions(int agent, std::span<uint8_t> mask) const override {
    const bool alive = battle_.alive(agent);
    std::ranges::fill(mask.first(kStop), alive);
    mask[kStop] = 1;
    for (int k = 0; k < battle_.enemies(); ++k) {
      mask[kFirstAttack + k] = alive && battle_.reaches(agent, battle_.opponent(agent, k));
    }
  }

  void episode_statistics(std::span<double> values) const override {
    values[0] = battle_.won() ? 1 : 0;
    values[1] = battle_.dead_allies();
    values[2] = battle_.dead_enemies();
  }

  void serialize(const Archive& archive) override {
    archive.bounded_field("step", step_, 0, rules_.max_steps + 1);
    battle_.serialize(archive);
    enemy_.serialize(archive.scope("enemy"));
  }

  void draw(Frame& frame) override { draw_battle(battle_, frame); }

 private:
  Rules rules_;
  TaskSpec spec_;
  Battle battle_;
  HeuristicEnemy enemy_;
  std::vector<float> jitter_;
  int step_ = 0;
};

EnvironmentFactory configure(const Config& config) {
  const Rules rules{
      .map = &find_map(config[kMapName]),
      .see_enemy_actions = config[kSeeEnemyActions],
      .deadly_walls = config[kWallsCauseDeath],
      .attack_mode = config[kAttackMode] == "random" ? AttackMode::kRandom : AttackMode::kClosest,
      .max_steps = config[kMaxSteps],
      .state_type = state_type(config),
  };
  return [rules] { return std::make_unique<SmaxEnvironment>(rules); };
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
