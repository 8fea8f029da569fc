// An episode of the allies against the scripted enemy, for the CPU and the GPU alike.
//
// An ally that dies is terminated but goes on earning the team's reward. When an army is wiped out
// all are terminated; at the step limit the living are truncated.
#pragma once

#include <algorithm>
#include <span>

#include "envs/device_step.hpp"
#include "envs/smax/battle.hpp"
#include "envs/smax/deployment.hpp"
#include "envs/smax/heuristic_enemy.hpp"
#include "envs/smax/views.hpp"

namespace harl::smax {

/// What is the same in every episode.
struct Terms {
  int allies;
  int enemies;
  bool has_fixed_kinds;
  bool see_enemy_actions;
  bool deadly_walls;
  AttackMode attack_mode;
  int max_steps;
  bool state_per_agent;
};

template <class Storage>
class Match {
 public:
  HARL_PORTABLE Match(const Terms& terms, Storage storage)
      : terms_(terms),
        battle_(terms.allies, terms.allies + terms.enemies, terms.deadly_walls, storage),
        enemy_(terms.allies, terms.enemies, terms.attack_mode, storage),
        jitter_(storage.template take<float>(battle_.units())),
        step_(storage.template take<int>(1)),
        map_kinds_(storage.template take<int>(terms.has_fixed_kinds ? battle_.units() : 0)),
        bytes_(storage.bytes_taken) {}

  /// Comes before the first reset, with the `kinds` of the map.
  void set_map_kinds(std::span<const int> kinds) { std::ranges::copy(kinds, map_kinds_.begin()); }

  const BasicBattle<Storage>& battle() const { return battle_; }
  /// The size of all its arrays.
  int bytes() const { return bytes_; }

  HARL_PORTABLE void reset(RandomStream& random) {
    deploy_kinds({map_kinds_.data(), map_kinds_.size()}, battle_, random);
    enemy_.begin(battle_);
    step_[0] = 0;
  }

  HARL_PORTABLE void order_ally(int ally, float action) {
    battle_.action[ally] = battle_.alive(ally) ? static_cast<int>(action) : kStop;
  }

  HARL_PORTABLE void order_enemies(RandomStream& random) { enemy_.give_orders(battle_, random); }

  /// `jitter` has the noise in each unit's reload time.
  HARL_PORTABLE Ending carry_out_orders(std::span<const float> jitter, std::span<float> rewards) {
    set_all(rewards, battle_.advance(jitter));
    const bool out_of_time = ++step_[0] > terms_.max_steps;
    if (battle_.decided()) return Ending::kTerminated;
    return out_of_time ? Ending::kTruncated : Ending::kNone;
  }

  /// The rest of a step, once the allies have their orders.
  HARL_PORTABLE Ending play(std::span<float> rewards, RandomStream& random) {
    order_enemies(random);
    for (float& jitter : jitter_) jitter = random.uniform(-kTickSeconds, 2 * kTickSeconds);
    return carry_out_orders({jitter_.data(), jitter_.size()}, rewards);
  }

  HARL_PORTABLE Ending ending_of(int ally) const {
    return battle_.alive(ally) ? Ending::kNone : Ending::kTerminated;
  }

  // NOLINTNEXTLINE(readability-non-const-parameter): it is written through a span.
  HARL_PORTABLE void observe(int ally, float* slot) const {
    write_observation(battle_, ally, terms_.see_enemy_actions,
                      std::span<float>(slot, observation_size(battle_)));
  }

  HARL_PORTABLE int state_size() const {
    return terms_.state_per_agent ? agent_state_size(battle_) : world_state_size(battle_);
  }

  // NOLINTNEXTLINE(readability-non-const-parameter): it is written through a span.
  HARL_PORTABLE void observe_state(int ally, float* slot) const {
    const std::span<float> out(slot, state_size());
    if (terms_.state_per_agent) {
      write_agent_state(battle_, ally, out);
    } else {
      write_world_state(battle_, out);
    }
  }

  HARL_PORTABLE void available_actions(int ally, std::span<uint8_t> mask) const {
    const bool alive = battle_.alive(ally);
    for (int move = 0; move < kStop; ++move) mask[move] = alive;
    mask[kStop] = 1;
    for (int k = 0; k < battle_.enemies(); ++k) {
      mask[kFirstAttack + k] = alive && battle_.reaches(ally, battle_.opponent(ally, k));
    }
  }

  /// Whether it is won, the dead allies, and the dead enemies.
  HARL_PORTABLE void statistics(std::span<double> values) const {
    values[0] = battle_.won() ? 1 : 0;
    values[1] = battle_.dead_allies();
    values[2] = battle_.dead_enemies();
  }

  void serialize(const Archive& archive) {
    archive.bounded_field("step", step_[0], 0, terms_.max_steps + 1);
    battle_.serialize(archive);
    enemy_.serialize(archive.scope("enemy"));
  }

  /// Goes on from where a match on the same terms stands.
  template <class Other>
  void copy_from(const Match<Other>& other) {
    battle_.copy_from(other.battle_);
    enemy_.copy_from(other.enemy_);
    step_[0] = other.step_[0];
    set_map_kinds(other.map_kinds_);
  }

 private:
  template <class Other>
  friend class Match;

  Terms terms_;
  BasicBattle<Storage> battle_;
  BasicHeuristicEnemy<Storage> enemy_;
  Storage::template Array<float> jitter_;
  /// One element: the steps played so far.
  Storage::template Array<int> step_;
  Storage::template Array<int> map_kinds_;
  int bytes_;
};

}  // namespace harl::smax
