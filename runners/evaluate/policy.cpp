#include "runners/evaluate/policy.hpp"

#include <algorithm>

#include "harl/core/util/finite.hpp"
#include "runners/evaluate/saved_policy.hpp"
#include "runners/setup/program_options.hpp"

namespace harl {
namespace {

template <class T>
void write_row(const std::vector<T>& given, std::span<T> row, std::string_view what,
               const std::string& agent) {
  if (given.size() != row.size()) {
    throw ConfigError(text("{} has {} {}; it must have {}", agent, given.size(), what, row.size()));
  }
  std::ranges::copy(given, row.begin());
}

void write_mask(const AgentObservation& seen, const AgentSpec& spec, std::span<uint8_t> mask) {
  if (seen.available_actions.empty()) return;
  write_row(seen.available_actions, mask, "available_actions", spec.name);
  spec.action.for_each_choice([&](int first, int count) {
    if (std::ranges::max(mask.subspan(first, count)) != 0) return;
    throw ConfigError(text("{} has no available action", spec.name));
  });
}

/// Makes step 0 that of an agent that has these.
void write_step(const AgentObservation& seen, const Policy::Memory& memory, const AgentSpec& spec,
                ActorBuffer& agent) {
  write_row(seen.values, agent.obs.values.step(0), "values", spec.name);
  write_row(seen.pixels, agent.obs.pixels.step(0), "pixels", spec.name);
  if (const auto bad = first_non_finite(seen.values)) {
    throw ConfigError(
        text("the observation of {} is {} in element {}", spec.name, seen.values[*bad], *bad));
  }
  write_mask(seen, spec, agent.available_actions.step(0));
  agent.active_masks(0, 0) = 1;

  const auto own = memory.agents.find(spec.name);
  if (own == memory.agents.end()) return;
  agent.masks(0, 0) = 1;
  write_row(own->second.state, agent.rnn_states.step(0), "numbers in its memory", spec.name);
  write_row(own->second.previous_action, agent.previous_actions.step(0),
            "numbers in its previous action", spec.name);
  if (own->second.noise.empty()) return;
  write_row(own->second.noise, agent.noise.step(0), "numbers of noise", spec.name);
}

std::vector<float> copy_of(std::span<const float> row) { return {row.begin(), row.end()}; }

}  // namespace

struct Policy::State {
  explicit State(const PolicyRequest& request)
      : saved(request.run_dir,
              request.best ? SavedPolicy::Weights::kBest : SavedPolicy::Weights::kLatest,
              program_settings({}, request.options)),
        random(saved.experiment().seed(), Purpose::kEvaluationActions) {}

  SavedPolicy saved;
  RandomStream random;
};

Policy::Policy(const PolicyRequest& request) : state_(std::make_unique<State>(request)) {}
Policy::Policy(Policy&& other) noexcept = default;
Policy& Policy::operator=(Policy&& other) noexcept = default;
Policy::~Policy() = default;

const SavedPolicy& Policy::saved() const { return state_->saved; }
const TaskSpec& Policy::task() const { return state_->saved.experiment().task(); }

std::unique_ptr<Environment> Policy::make_environment() const {
  return state_->saved.experiment().environment()();
}

std::map<std::string, std::vector<float>> Policy::act(
    const std::map<std::string, AgentObservation>& observations, Memory& memory, bool sampled) {
  const Roster& roster = state_->saved.roster();
  const std::vector<std::string> names = task().agent_names();
  Rollout rollout = roster.make_rollout(1, 1);
  for (ActorBuffer& agent : rollout.agents) agent.available_actions.fill(1);
  for (const auto& [name, seen] : observations) {
    const int agent = require_name(name, names, "agent");
    write_step(seen, memory, task().agents[agent], rollout.agents[agent]);
  }

  const TorchScope scope(roster.compute());
  roster.act(rollout, 0, {0, 1}, std::span(&state_->random, 1), !sampled);

  std::map<std::string, std::vector<float>> actions;
  for (const auto& [name, seen] : observations) {
    ActorBuffer& agent = rollout.agents[require_name(name, names, "agent")];
    memory.agents[agent.name] = {copy_of(agent.rnn_states.step(1)),
                                 copy_of(agent.previous_actions.step(1)),
                                 copy_of(agent.noise.step(1))};
    actions[name] = copy_of(agent.actions.step(0));
    task().agents[agent.agent_id].action.clip(actions[name]);
  }
  return actions;
}

}  // namespace harl
