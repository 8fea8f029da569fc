// The random parts, against samples from JaxMARL.
#include <map>

#include "envs/smax/deployment.hpp"
#include "tests/envs/samples.hpp"
#include "tests/envs/smax/recording.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

using smax::Battle;

/// Adds one value for each feature, so that a sample's values are independent.
void measure_start(const Battle& battle, std::map<std::string, Sample>& features) {
  const auto add = [&](const char* feature, double value) {
    features[feature].push_back(std::round(value * 1000));  // Rounding errors must not split ties.
  };
  const auto distance = [&](int a, int b) {
    return std::sqrt(battle.offset(a, b).squared_length());
  };
  const int enemy = battle.allies();
  const int last = battle.units() - 1;
  add("ally x", battle.x[0]);
  add("ally y", battle.y[0]);
  add("enemy x", battle.x[last]);
  add("enemy y", battle.y[last]);
  add("ally to ally", distance(0, 1));
  add("enemy to enemy", distance(enemy, last));
  add("ally to enemy", distance(1, enemy));
  add("mirror error",
      std::hypot(battle.x[0] + battle.x[enemy] - smax::kMapSize, battle.y[0] - battle.y[enemy]));
  add("westmost", std::ranges::min(battle.x));
  add("northmost", std::ranges::max(battle.y));
  double nearest = smax::kMapSize;
  for (int unit = 1; unit <= last; ++unit) nearest = std::min<double>(nearest, distance(0, unit));
  add("nearest neighbour", nearest);
  add("ally kind", battle.kind[0]);
  add("enemy kind", battle.kind[last]);
  add("kinds of two allies", battle.kind[0] - battle.kind[1]);
  add("kinds of two opponents", battle.kind[1] - battle.kind[enemy + 1]);
}

TEST_CASE("SMAX: start positions, formations and unit types are distributed as JaxMARL's") {
  RandomStream random(1);
  for (const SmaxRecording& recording : SmaxRecording::all()) {
    std::map<std::string, Sample> recorded;
    std::map<std::string, Sample> ours;
    Battle battle(*recording.map, true);
    for (int reset = 0; reset < recording.rows("start.x"); ++reset) {
      battle.x = recording.floats("start.x", reset);
      battle.y = recording.floats("start.y", reset);
      battle.kind = recording.integers("start.kind", reset);
      measure_start(battle, recorded);
      for (int repeat = 0; repeat < 2; ++repeat) {
        smax::deploy(*recording.map, battle, random);
        measure_start(battle, ours);
      }
    }
    for (const auto& feature : recorded) {
      INFO(recording.name, ": ", feature.first);
      CHECK(scaled_distance(ours.at(feature.first), feature.second) < kLargestDistance);
    }
  }
}

TEST_CASE("SMAX: the noise in reload times is distributed as JaxMARL's") {
  Sample recorded;
  Sample ours;
  for (const SmaxRecording& recording : SmaxRecording::all()) {
    for (int step = 0; step < recording.steps(); ++step) {
      for (const float jitter : recording.floats("jitter", step)) {
        if (jitter != 0) recorded.push_back(jitter);
      }
    }
  }
  // Three marines in range of an enemy fire in the first tick, and wait for the other seven.
  Stepper game("smax", R"({"map_name": "3m"})");
  game.set("x", std::vector<float>{10, 10, 10, 13, 28, 28});
  game.set("y", std::vector<float>{15, 16, 17, 16, 10, 20});
  const StoredArrays start = game.saved();
  Battle battle(smax::find_map("3m"), true);
  for (int repeat = 0; repeat < 1000; ++repeat) {
    game.environment().serialize(Archive::restoring_from(start));
    game.step(std::vector<std::vector<float>>(3, {smax::kFirstAttack}));
    battle.serialize(Archive::restoring_from(game.saved()));
    for (int ally = 0; ally < 3; ++ally) {
      ours.push_back(battle.cooldown[ally] + 7 * smax::kTickSeconds -
                     battle.type(ally).reload_time);
    }
  }
  REQUIRE(recorded.size() > 500);
  CHECK(scaled_distance(ours, recorded) < kLargestDistance);
  CHECK(std::abs(std::ranges::min(ours) - std::ranges::min(recorded)) < 0.003);
  CHECK(std::abs(std::ranges::max(ours) - std::ranges::max(recorded)) < 0.003);
}

/// Pearson's statistic for pairs of histograms with equal totals, summed over the pairs.
struct Homogeneity {
  void add(std::span<const int> ours, std::span<const int> recorded) {
    if (std::ranges::count(recorded, 0) + 1 == std::ssize(recorded)) ++certain;
    --degrees_of_freedom;
    for (size_t action = 0; action < ours.size(); ++action) {
      const int total = ours[action] + recorded[action];
      if (total == 0) continue;
      // An action that only one side takes, and more often than chance explains, is a wrong rule.
      if (ours[action] == 0 || recorded[action] == 0) CHECK(total < 15);
      statistic += std::pow(ours[action] - recorded[action], 2) / total;
      ++degrees_of_freedom;
    }
  }

  double statistic = 0;
  int degrees_of_freedom = 0;
  int certain = 0;
};

TEST_CASE("SMAX: from each recorded state, the enemy chooses each action as often as JaxMARL's") {
  constexpr int kDraws = 250;
  RandomStream random(2);
  std::map<smax::AttackMode, Homogeneity> by_mode;
  for (const SmaxRecording& recording : SmaxRecording::all()) {
    for (int step = 0; step < recording.steps(); ++step) {
      Battle battle = recording.battle("before", step);
      const smax::HeuristicEnemy before = recording.enemy_before(step);
      const int width = battle.action_count(battle.allies());
      const std::vector<int> recorded = recording.integers("enemy_choices", step);
      std::vector<int> ours(recorded.size());
      smax::HeuristicEnemy enemy = before;
      for (int draw = 0; draw < kDraws; ++draw) {
        enemy = before;
        enemy.give_orders(battle, random);
        for (int k = 0; k < battle.enemies(); ++k) {
          ++ours[k * width + battle.action[battle.allies() + k]];
        }
      }
      for (int k = 0; k < battle.enemies(); ++k) {
        if (!battle.alive(battle.allies() + k)) continue;
        INFO(recording.name, ", recorded step ", step, ", enemy ", k);
        by_mode[recording.attack_mode].add(std::span(ours).subspan(k * width, width),
                                           std::span(recorded).subspan(k * width, width));
      }
    }
  }
  REQUIRE(by_mode.size() == 2);
  for (const auto& [mode, test] : by_mode) {
    CHECK(test.certain > 50);
    CHECK(test.degrees_of_freedom > 10);
    CHECK(test.statistic < test.degrees_of_freedom + 4 * std::sqrt(2 * test.degrees_of_freedom));
  }
}

}  // namespace
}  // namespace harl::testing
