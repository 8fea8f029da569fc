// Single steps against JaxMARL. `env_tests -tc='SMAX*' -s | grep 'largest error'` shows the errors.
#include <map>

#include "envs/smax/battle_environment.hpp"
#include "envs/smax/views.hpp"
#include "tests/envs/smax/recording.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

using smax::Battle;

constexpr double kTolerance = 1e-4;

/// The largest error of each quantity.
class Errors {
 public:
  template <class A, class B>
  void compare(const std::string& quantity, const A& ours, const B& recorded) {
    const double error = largest_difference(ours, recorded);
    CAPTURE(quantity);
    CHECK(error < kTolerance);
    largest_[quantity] = std::max(largest_[quantity], error);
  }

  void report() const {
    for (const auto& entry : largest_) {
      INFO("largest error in ", entry.first, ": ", entry.second);
      CHECK(entry.second < kTolerance);
    }
  }

 private:
  std::map<std::string, double> largest_;
};

void compare_views(Stepper& game, const SmaxRecording& recording, int step, Errors& errors) {
  std::vector<float> observations;
  for (const int ally : recording.integers("watched", step)) {
    const std::vector<float> observation = game.observation(ally);
    observations.insert(observations.end(), observation.begin(), observation.end());
  }
  errors.compare("observation", observations, recording.floats("observation", step));
  errors.compare("state", state_of(game), recording.floats("state", step));
  std::vector<int> masks;
  for (int ally = 0; ally < recording.map->allies; ++ally) {
    for (const uint8_t available : mask_of(game, ally)) masks.push_back(available);
  }
  CHECK(masks == recording.integers("available", step));
}

TEST_CASE("SMAX: with the recorded enemy actions and reload noise, a step matches JaxMARL's") {
  Errors errors;
  for (const SmaxRecording& recording : SmaxRecording::all()) {
    Stepper game("smax", recording.env_args);
    for (int step = 0; step < recording.steps(); ++step) {
      INFO(recording.name, ", recorded step ", step);
      Battle battle = recording.battle("before", step);
      const float reward = battle.advance(recording.floats("jitter", step));
      const Battle expected = recording.battle("after", step);
      errors.compare("reward", std::vector{reward}, recording.floats("reward", step));
      errors.compare("position", battle.x, expected.x);
      errors.compare("position", battle.y, expected.y);
      errors.compare("cooldown", battle.cooldown, expected.cooldown);
      CHECK(battle.health == expected.health);

      StoredArrays reached;
      battle.serialize(Archive::saving_to(reached));
      reached.merge(game.saved());
      game.environment().serialize(Archive::restoring_from(reached));
      compare_views(game, recording, step, errors);
    }
  }
  errors.report();
}

template <class T>
std::vector<T> saved_field(const StoredArrays& state, const char* name) {
  std::vector<T> values;
  Archive::restoring_from(state).resizable_field(name, values);
  return values;
}

/// Gives the step's orders from the recorded state. The enemies draw from our own stream.
void give_orders(Stepper& game, const SmaxRecording& recording, int step) {
  recording.restore(game, "before", step);
  const std::vector<std::vector<float>> actions = recording.ally_actions(step);
  const std::vector<std::span<const float>> views(actions.begin(), actions.end());
  RandomStream random(step);
  dynamic_cast<smax::BattleEnvironment&>(game.environment()).give_orders(views, random);
}

/// Each enemy takes an action that JaxMARL's took in some of its repeated draws, and remembers the
/// target that goes with it.
void check_orders(Stepper& game, const SmaxRecording& recording, int step) {
  const Battle recorded = recording.battle("before", step);
  const std::vector<int> counts = recording.integers("enemy_choices", step);
  const std::vector<int> actions = saved_field<int>(game.saved(), "enemy_action");
  std::vector<int> targets = recording.integers("after.enemy.target", step);
  for (int enemy = 0; enemy < recorded.enemies(); ++enemy) {
    const int unit = recorded.allies() + enemy;
    if (!recorded.alive(unit)) continue;
    CAPTURE(enemy);
    const int action = actions[enemy];
    CHECK(counts[enemy * recorded.action_count(unit) + action] > 0);
    if (action == recorded.action[unit] || action < smax::kFirstAttack) continue;
    targets[enemy] = recorded.opponent(unit, action - smax::kFirstAttack);
  }
  CHECK(saved_field<int>(game.saved(), "enemy.target") == targets);
}

/// Ends the step with JaxMARL's draws in place of ours.
void carry_out_recorded_orders(Stepper& game, const SmaxRecording& recording, int step) {
  const int allies = recording.map->allies;
  game.set("enemy_action", saved_field<int>(recording.state("before", step), "enemy_action"));
  game.rewards.assign(allies, 0);
  game.terminated.assign(allies, 0);
  game.truncated.assign(allies, 0);
  dynamic_cast<smax::BattleEnvironment&>(game.environment())
      .carry_out_orders(recording.floats("jitter", step),
                        {game.rewards, game.terminated, game.truncated});
}

void check_ending(Stepper& game, const SmaxRecording& recording, int step) {
  const Battle after = recording.battle("after", step);
  const bool over = recording.integers("over", step)[0];
  const std::vector<int> dead = recording.integers("done", step);
  for (int ally = 0; ally < after.allies(); ++ally) {
    CHECK(game.terminated[ally] == (dead[ally] || after.decided()));
    CHECK(game.truncated[ally] == (over && !dead[ally] && !after.decided()));
  }
  CHECK((over || !after.decided()));
  if (!over) return;
  std::vector<double> statistics(3);
  game.environment().episode_statistics(statistics);
  // JaxMARL's logs count a battle as won if its last reward is at least 1.
  CHECK(statistics[0] == (recording.floats("reward", step)[0] >= 1 ? 1 : 0));
  CHECK(statistics[1] == std::ranges::count(dead, 1));
  CHECK(statistics[1] + statistics[2] == std::ranges::count(after.health, 0));
}

void note_events(const SmaxRecording& recording, int step, std::map<std::string, int>& events) {
  const Battle before = recording.battle("before", step);
  const Battle after = recording.battle("after", step);
  bool death = false;
  bool wall = false;
  bool collision = false;
  for (int unit = 0; unit < before.units(); ++unit) {
    if (!before.alive(unit)) continue;
    const auto [low, high] = std::minmax(after.x[unit], after.y[unit]);
    const bool at_wall = low <= 0 || high >= smax::kMapSize;
    wall |= at_wall;
    death |= !at_wall && !after.alive(unit);
    collision |= before.action[unit] >= smax::kStop && after.x[unit] != before.x[unit];
  }
  const bool wiped_out = after.dead_allies() == after.allies();
  const bool draw = wiped_out && after.dead_enemies() == after.enemies();
  events["step"] += 1;
  events["death by fire"] += death;
  events[recording.deadly_walls ? "death at a wall" : "stop at a wall"] += wall;
  events["collision"] += collision;
  events["win"] += after.won();
  events["loss"] += wiped_out && !draw;
  events["draw"] += draw;
  events["time limit"] += recording.integers("over", step)[0] && !after.decided();
}

TEST_CASE("SMAX: the environment's rewards, endings and enemy memory match JaxMARL's") {
  Errors errors;
  std::map<std::string, int> events;
  for (const SmaxRecording& recording : SmaxRecording::all()) {
    Stepper game("smax", recording.env_args);
    for (int step = 0; step < recording.steps(); ++step) {
      INFO(recording.name, ", recorded step ", step);
      give_orders(game, recording, step);
      check_orders(game, recording, step);
      carry_out_recorded_orders(game, recording, step);
      note_events(recording, step, events);
      check_ending(game, recording, step);
      const std::vector<float> shared(game.rewards.size(), recording.floats("reward", step)[0]);
      errors.compare("shared reward", game.rewards, shared);
      const StoredArrays ours = game.saved();
      const StoredArrays recorded = recording.state("after", step);
      for (const char* field :
           {"x", "y", "cooldown", "enemy.destination_x", "enemy.destination_y"}) {
        errors.compare(field, saved_field<float>(ours, field), saved_field<float>(recorded, field));
      }
      for (const char* field : {"health", "step"}) {
        CAPTURE(std::string(field));
        CHECK(ours.at(field).bytes == recorded.at(field).bytes);
      }
    }
  }
  errors.report();
  CHECK(events.size() == 9);
  for (const auto& event : events) {
    INFO("steps with ", event.first, ": ", event.second, " of ", events.at("step"));
    CHECK(event.second > 0);
  }
}

TEST_CASE("SMAX: the first observation and state of a battle match JaxMARL's") {
  Errors errors;
  for (const SmaxRecording& recording : SmaxRecording::all()) {
    CAPTURE(recording.name);
    Stepper game("smax", recording.env_args);
    game.step(std::vector<std::vector<float>>(recording.map->allies, {smax::kEast}));
    game.reset();
    game.set("x", recording.floats("start.x", 0));
    game.set("y", recording.floats("start.y", 0));
    if (recording.map->kinds.empty()) {
      game.set("kind", recording.integers("start.kind", 0));
      std::vector<float> health;
      for (const int kind : recording.integers("start.kind", 0)) {
        health.push_back(smax::kUnitTypes.at(kind).full_health);
      }
      game.set("health", health);
    }
    errors.compare("observation", game.observation(0), recording.floats("start.observation", 0));
    errors.compare("state", state_of(game), recording.floats("start.state", 0));
  }
}

}  // namespace
}  // namespace harl::testing
