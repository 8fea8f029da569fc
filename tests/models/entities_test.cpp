// The networks for entities see a set.
#include <numeric>
#include <set>

#include <ATen/TensorOperators.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

/// A position, a colour, and 1 if it is present.
using Thing = std::array<float, 4>;
using Things = std::vector<Thing>;

/// One agent that observes a number of its own and two kinds of things, at offsets from itself.
class Observer {
 public:
  Observer(const std::string& flags, int friends, int foes)
      : rig_(
            "algo=ppo episode_length=1 n_rollout_threads=1 device=cpu gain=1 n_embd=16 "
            "hidden_sizes=16 " +
                flags,
            noisy_game({{"a", space(friends, foes), Space::box(3, -1, 1)}})) {}

  std::vector<float> action(const Things& friends, const Things& foes) {
    ActorBuffer& agent = rig_.rollout().agents[0];
    auto value = agent.obs.values.all().begin();
    *value++ = 0.5F;
    for (const Things* kind : {&friends, &foes}) {
      for (const Thing& thing : *kind) value = std::ranges::copy(thing, value).out;
    }
    rig_.actor().act(agent, 0, {0, 1}, {}, /*deterministic=*/true);
    return {agent.actions.all().begin(), agent.actions.all().end()};
  }

 private:
  static Space space(int friends, int foes) {
    Entities entities{.kinds = {EntityKind::in_a_row("friends", 1, friends, 4),
                                EntityKind::in_a_row("foes", 1 + 4 * friends, foes, 4)},
                      .are_relative = true};
    for (EntityKind& kind : entities.kinds) {
      kind.position = {0, 1};
      kind.present_if = {3};
    }
    return Space::unbounded(1 + 4 * (friends + foes)).with_entities(entities);
  }

  Rig rig_;
};

Things draw_things(int count, float presence, RandomStream& random) {
  Things things(count);
  for (Thing& thing : things) {
    std::ranges::generate(thing, [&] { return random.normal(); });
    thing[3] = presence;
  }
  return things;
}

/// The same things, at random places among `more` that are absent and hold any numbers.
Things scattered(Things things, int more, RandomStream& random) {
  std::ranges::copy(draw_things(more, 0, random), std::back_inserter(things));
  random.shuffle(std::span(things));
  return things;
}

TEST_CASE(
    "order, absent entities and the number of places change nothing, and a present one does") {
  for (int seed = 0; seed < 36; ++seed) {
    RandomStream random(seed);
    const std::string flags =
        text("actor_network={} backend={} n_block={} n_head={} seed={}",
             std::array{"deep_sets", "attention", "graph graph_radius=2"}[seed % 3],
             seed % 2 == 0 ? "fused" : "torch", random.below(3), 1 << random.below(3), seed);
    CAPTURE(flags);
    Things friends = draw_things(1 + random.below(4), 1, random);
    const Things foes = draw_things(1 + random.below(4), 1, random);
    friends[0][0] = friends[0][1] = 0.1F;
    const int more = 1 + random.below(12);
    // A seed gives both the same weights, as their shapes are the same.
    Observer few(flags, std::ssize(friends), std::ssize(foes));
    Observer many(flags, std::ssize(friends) + more, std::ssize(foes) + more);
    const std::vector<float> expected = few.action(friends, foes);
    CHECK(largest_difference(few.action(scattered(friends, 0, random), scattered(foes, 0, random)),
                             expected) < 1e-5);
    CHECK(largest_difference(
              many.action(scattered(friends, more, random), scattered(foes, more, random)),
              expected) < 1e-5);
    friends[0][2] += 1;
    CHECK(largest_difference(few.action(friends, foes), expected) > 1e-3);
  }
}

TEST_CASE("with no entity present, an observer still acts, whatever the absent ones hold") {
  RandomStream random;
  for (const std::string network : {"deep_sets", "attention", "graph"}) {
    Observer observer("actor_network=" + network, 2, 2);
    const auto alone = [&] {
      return observer.action(draw_things(2, 0, random), draw_things(2, 0, random));
    };
    CHECK(largest_difference(alone(), alone()) == 0);
  }
}

TEST_CASE("a message in a graph travels one radius in each round") {
  // A chain: the observer, a friend at 1, a foe at 2 and another at 3.
  const Things friends = {{1, 0, 0.3F, 1}};
  for (const int blocks : {0, 1, 2}) {
    Observer observer(text("actor_network=graph graph_radius=1.1 n_block={}", blocks), 1, 2);
    const Things foes = {{2, 0, 0.3F, 1}, {3, 0, 0.3F, 1}};
    for (const int foe : {0, 1}) {
      Things changed = foes;
      changed[foe][2] = -2;
      CHECK((observer.action(friends, changed) != observer.action(friends, foes)) ==
            (blocks > foe));
    }
  }
}

TEST_CASE("a description of entities that does not fit is refused by name") {
  const Space space = Space::unbounded(6);
  const EntityKind good = EntityKind::in_a_row("things", 0, 2, 3);
  const auto with = [&](const auto& change) {
    EntityKind kind = good;
    change(kind);
    return space.with_entities({{kind}});
  };
  CHECK(with([](EntityKind&) {}).entities()->own_columns(8) == std::vector{6, 7});
  CHECK_FAILS(ConfigError, with([](EntityKind& kind) { kind.columns[5] = 6; }),
              "'things' use column 6");
  CHECK_FAILS(ConfigError, with([](EntityKind& kind) { kind.count = 4; }),
              "same number of columns");
  CHECK_FAILS(ConfigError, with([](EntityKind& kind) { kind.present_if = {3}; }),
              "present_if the feature 3");
  CHECK_FAILS(ConfigError, with([](EntityKind& kind) { kind.position = {-1}; }),
              "position the feature -1");
  CHECK_FAILS(ConfigError, space.with_entities({{good, good}}), "two kinds");
  CHECK_FAILS(ConfigError, space.with_entities({.kinds = {good}, .own_position = {0}}),
              "1 coordinates");
}

/// The features of each entity of a kind, in an agent's first observation.
std::vector<std::vector<float>> features_in(Rig& rig, int agent, int kind_index) {
  const EntityKind& kind =
      rig.run.roster.task().agents[agent].observation.entities()->kinds.at(kind_index);
  std::vector<std::vector<float>> all(kind.count);
  for (size_t at = 0; at < kind.columns.size(); ++at) {
    all[at / kind.observed_width()].push_back(
        rig.rollout().agents[agent].obs.values.row(0, 0)[kind.columns[at]]);
  }
  return all;
}

TEST_CASE("in spread, an entity is where another agent says that it is") {
  Rig rig("scenario=simple_spread_v4 N=4 device=cpu");
  const auto position = [&](int agent, int axis) {
    return rig.rollout().agents[agent].obs.values.row(0, 0)[2 + axis];
  };
  CHECK(rig.run.roster.task().agents[0].observation.entities()->own_columns(24) ==
        std::vector{0, 1, 2, 3});
  for (const int axis : {0, 1}) {
    for (const int other : {1, 2, 3}) {
      CHECK(position(0, axis) + features_in(rig, 0, 1)[other - 1][axis] ==
            doctest::Approx(position(other, axis)));
      CHECK(position(0, axis) + features_in(rig, 0, 0)[other][axis] ==
            doctest::Approx(position(1, axis) + features_in(rig, 1, 0)[other][axis]));
    }
  }
}

TEST_CASE("with min_N, every size of team is played, and the absent earn and show nothing") {
  const std::string flags =
      "algo=mappo scenario=simple_spread_v4 N=5 min_N=3 max_cycles=4 episode_length=6 "
      "n_rollout_threads=30 hidden_sizes=8 device=cpu";
  Rig rig(flags);
  rig.collect();
  std::set<int> sizes;
  for (int env = 0; env < 30; ++env) {
    int players = 0;
    for (const ActorBuffer& agent : rig.rollout().agents)
      players += static_cast<int>(agent.active_masks(0, env));
    sizes.insert(players);
    for (const AgentTrajectories& agent : rig.rollout().trajectories.agents) {
      const bool plays = agent.active_masks(2, env) != 0;
      const std::span<const float> seen = agent.obs.values.row(2, env);
      CHECK((agent.rewards(2, env) != 0) == plays);
      // Each offset to a landmark or to another agent is two numbers.
      CHECK(std::ssize(seen) - 4 - std::ranges::count(seen.subspan(4), 0) ==
            (plays ? 2 * (2 * players - 1) : 0));
    }
  }
  CHECK(sizes == std::set{3, 4, 5});
  check_exact_resume(flags);
}

TEST_CASE("the native families' entities train, in actors and in critics") {
  for (const std::string task :
       {"env=smax map_name=3m", "env=smax map_name=3m state_type=FP", "env=lbf", "env=rware",
        "env=overcooked", "scenario=simple_tag_v4 radius=1", "scenario=simple_speaker_listener_v4",
        "scenario=simple_world_comm_v3"}) {
    CAPTURE(task);
    Session session(task +
                    " actor_network=attention critic_network=graph n_embd=8 hidden_sizes=8 "
                    "episode_length=5 n_rollout_threads=2 device=cpu");
    const std::string before = session.weights_hash();
    session.train(1);
    CHECK(session.weights_hash() != before);
  }
}

}  // namespace
}  // namespace harl::testing
