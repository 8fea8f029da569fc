#include "tests/harness/rig.hpp"

#include <cmath>
#include <numbers>
#include <ranges>

#include "harl/core/util/stored_floats.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

EnvironmentFactory game_under_test;

const Registration<EnvironmentFamily> registration({
    .name = "under_test",
    .configure = [](const Config&) { return game_under_test; },
    .tasks = [] { return std::vector<std::string>(); },
});

double noise(const ToyState& state, int agent, double index) {
  return std::sin(1000 * state.luck * (index + 1) + 17 * state.step + 5 * agent);
}

}  // namespace

Settings settings_of(const std::string& flags, const EnvironmentFactory& game) {
  game_under_test = game;
  Settings settings;
  int layer = 0;
  for (const std::string& word : split((game ? "env=under_test " : "") + flags, ' ')) {
    const size_t equals = word.find('=');
    if (word == "|") ++layer;
    if (equals == std::string::npos) continue;
    settings.push_back(Setting::typed(word.substr(0, equals), word.substr(equals + 1)));
    settings.back().origin = text("flags {}", layer);
  }
  return settings;
}

Session::Session(const std::string& flags, const EnvironmentFactory& game)
    : trainer(Experiment(settings_of(flags, game)), Ranks::alone()) {}

Metrics Session::train(int64_t iterations) {
  Metrics metrics;
  while (iterations-- > 0) {
    trainer.collect();
    metrics = trainer.update();
  }
  return metrics;
}

double Session::final_return() {
  train(trainer.total_updates() - trainer.updates());
  return evaluate();
}

void Rig::collect() {
  if (iteration > 0) rollout().carry_over({0, rollout().trajectories.envs});
  run.stepper->collect(++iteration);
  run.teams.at(0).compute_values();
}

Metrics Rig::train_actors(Progress progress) {
  RandomStream random(experiment.seed(), Purpose::kUpdate, progress.iteration, 0);
  run.teams.at(0).update_actors(progress, random);
  run.compute.readings.finish();
  return metrics_of(run.teams);
}

void Rig::train_critics() {
  RandomStream random(experiment.seed(), Purpose::kUpdate, iteration, 1);
  run.teams.at(0).train_critics({}, random);
  run.compute.readings.finish();
}

StoredArrays Rig::actor_weights() {
  StoredArrays arrays;
  run.roster.serialize_weights(Archive::saving_to(arrays));
  return arrays;
}

EnvironmentFactory noisy_game(std::vector<AgentSpec> agents, double share_of_zeros) {
  ToyRules rules{.spec = {.agents = std::move(agents)}};
  rules.step = [specs = rules.spec.agents](const ToyState& state, Actions actions,
                                           const Outcome& outcome) {
    for (size_t agent = 0; agent < actions.size(); ++agent) {
      // The noise would magnify a real number's rounding a thousand times.
      const Space::Kind kind = specs[agent].action.kind();
      const double scale = kind == Space::Kind::kBox || kind == Space::Kind::kDict ? 0.002 : 1;
      outcome.rewards[agent] = noise(state, agent, scale * actions[agent][0]);
    }
    if (state.step + 1 == 2 + static_cast<int>(8 * state.luck)) {
      std::ranges::fill(state.cue == 0 ? outcome.terminated : outcome.truncated, 1);
    }
    if (actions.size() > 1 && state.step == 2 && state.luck > 0.6) outcome.terminated[0] = 1;
  };
  rules.observe = [=](const ToyState& state, int agent, const ObservationSlot& slot) {
    for (size_t i = 0; i < slot.values.size(); ++i) {
      const bool is_zero =
          std::acos(noise(state, agent, i + 0.5)) < std::numbers::pi * share_of_zeros;
      slot.values[i] = is_zero ? 0 : 1 + 2 * noise(state, agent, i);
    }
    for (size_t i = 0; i < slot.pixels.size(); ++i)
      slot.pixels[i] = 128 + 127 * noise(state, agent, i);
  };
  rules.mask = [](const ToyState& state, int agent, std::span<uint8_t> mask) {
    for (size_t i = 0; i < mask.size(); ++i) mask[i] = (i + state.step + agent) % 3 != 0;
  };
  return toy_factory(rules);
}

EnvironmentFactory trio(const Space& action) {
  const bool masked = action.kind() != Space::Kind::kBox;
  const Space seen = Space::unbounded(5);
  return noisy_game(
      {{"a", seen, action, masked}, {"b", seen, action, masked}, {"c", seen, action, masked}});
}

double largest_weight_difference(const StoredArrays& a, const StoredArrays& b) {
  if (!std::ranges::equal(std::views::keys(a), std::views::keys(b))) return INFINITY;
  double largest = 0;
  for (const auto& [name, array] : a) {
    largest = std::max(largest, largest_difference(floats_of(array), floats_of(b.at(name))));
  }
  return largest;
}

void check_exact_resume(const std::string& flags, const EnvironmentFactory& game) {
  const auto state_of = [](Session& session) {
    StoredArrays state;
    session.run.serialize(Archive::saving_to(state));
    state.erase("phase_seconds");
    return state;
  };
  StoredArrays halfway;
  StoredArrays expected;
  {
    Session whole(flags, game);
    whole.train(2);
    whole.run.serialize(Archive::saving_to(halfway));
    whole.train(2);
    expected = state_of(whole);
  }
  Session resumed(flags, game);
  resumed.run.serialize(Archive::restoring_from(halfway));
  resumed.train(2);
  CHECK(state_of(resumed) == expected);
}

std::vector<ActorBuffer*> all_agents(Rollout& rollout) {
  std::vector<ActorBuffer*> agents;
  agents.reserve(rollout.agents.size());
  for (ActorBuffer& agent : rollout.agents) agents.push_back(&agent);
  return agents;
}

}  // namespace harl::testing
