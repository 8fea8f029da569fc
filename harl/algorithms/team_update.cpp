#include "harl/algorithms/team_update.hpp"

#include <algorithm>
#include <iterator>

#include <c10/util/ScopeExit.h>

#include "harl/buffers/rollout_arrays.hpp"
#include "harl/core/util/users_code.hpp"
#include "harl/device/host_transfer.hpp"
#include "harl/device/moments.hpp"

namespace harl {
namespace {

void require_like(const at::Tensor& given, const at::Tensor& model, std::string_view what) {
  if (given.defined() && given.sizes() == model.sizes() && given.device() == model.device()) return;
  const std::vector<int> shape(model.sizes().begin(), model.sizes().end());
  throw ConfigError(text("a team's update must give {} of the shape {}, on the run's device", what,
                         list_text(shape)));
}

}  // namespace

TeamActors::TeamActors(const std::vector<ActorGroup>& groups, Rollout& rollout,
                       bool has_value_per_agent, const Ranks& ranks)
    : groups_(groups), rollout_(rollout), has_value_per_agent_(has_value_per_agent), ranks_(ranks) {
  for (const ActorGroup& group : groups) {
    std::ranges::copy(group.agents, std::back_inserter(agents_));
  }
  std::ranges::sort(agents_);
}

OnPolicyBase& TeamActors::actor(int agent) const {
  for (const ActorGroup& group : groups_) {
    if (std::ranges::binary_search(group.agents, agent)) return *group.actor;
  }
  throw ConfigError(text("a team's update asks for agent {}, but those that learn in it are {}",
                         agent, list_text(agents_)));
}

ActorBuffer& TeamActors::buffer(int agent) const {
  actor(agent);
  return rollout_.agents[agent];
}

std::vector<ActorBuffer*> TeamActors::buffers(const std::vector<int>& agents) const {
  if (agents.empty()) throw ConfigError("a team's update gives an empty list of agents");
  std::vector<ActorBuffer*> all;
  all.reserve(agents.size());
  for (const int agent : agents) {
    if (std::ranges::count(agents, agent) > 1) {
      throw ConfigError(text("a team's update lists {} twice", name(agent)));
    }
    all.push_back(&buffer(agent));
  }
  return all;
}

at::Tensor TeamActors::advantages(int agent) const {
  return tensor_of(buffer(agent).advantages).squeeze(2);
}

at::Tensor TeamActors::factor(int agent) const {
  return tensor_of(buffer(agent).factor).squeeze(2);
}

void TeamActors::standardize_advantages(const std::vector<int>& agents) const {
  harl::standardize_advantages(buffers(agents), ranks_);
}

double TeamActors::mean(int agent, const at::Tensor& values) const {
  const at::Tensor active = active_steps(buffer(agent));
  require_like(values, active, "mean values");
  return read_numbers(Moments(values.detach(), active, ranks_).mean)[0];
}

void TeamActors::train(const std::vector<int>& agents, RandomStream& random) {
  const std::vector<ActorBuffer*> rollouts = buffers(agents);
  OnPolicyBase& shared = actor(agents.front());
  for (const int agent : agents) {
    if (&actor(agent) == &shared) continue;
    throw ConfigError(text("a team's update gives {} and {} one turn, but they share no actor",
                           name(agents.front()), name(agent)));
  }
  changed_.insert(&shared);
  MeanOfMetrics& metrics = *turns_.emplace_back(agents, std::make_shared<MeanOfMetrics>()).metrics;

  // An actor that looks at its arrays may look at its metrics too.
  const bool looks = shared.needs_host_arrays();
  HostLoan loan(looks ? actor_arrays(rollouts) : AnyArrays());
  shared.send_late_metrics_to(looks ? nullptr : &metrics);
  const auto afterwards = c10::make_scope_exit([&] { shared.send_late_metrics_to(nullptr); });
  metrics.add(call_users_code("update of", name(agents.front()),
                              [&] { return shared.train(rollouts, random); }));
  loan.hand_back();
}

at::Tensor TeamActors::log_probs(int agent) const {
  ActorBuffer& own = buffer(agent);
  // Until its weights change, an actor's log-probabilities are the stored ones.
  if (!changed_.contains(&actor(agent))) return tensor_of(own.action_log_probs).clone();
  auto replayed = array_beside<float>(own.actions, own.steps(), own.action_log_probs.width());
  actor(agent).replay_log_probs(own, replayed);
  return tensor_of(replayed).clone();
}

at::Tensor TeamActors::ratio(int agent, const at::Tensor& earlier_log_probs) const {
  const at::Tensor present = log_probs(agent);
  require_like(earlier_log_probs, present, "ratio log-probabilities");
  return actor(agent).rules().ratios(buffer(agent), present,
                                     earlier_log_probs.to(at::kFloat).contiguous());
}

void TeamActors::begin(Progress progress) {
  turns_.clear();
  changed_.clear();
  for (const int agent : agents_) factor(agent).fill_(1);
  for (const ActorGroup& group : groups_) {
    group.actor->lr_decay(progress);
    group.actor->prep_training();
  }
}

void TeamActors::end(Readings& readings) {
  for (const int agent : agents_) {
    const ActorBuffer& own = buffer(agent);
    actor(agent).policy().network().encoder().observe(own.obs, &own.active_masks, ranks_,
                                                      &readings);
  }
  for (const ActorGroup& group : groups_) group.actor->prep_rollout();
}

Metrics TeamActors::metrics() const {
  Metrics all;
  for (const int agent : agents_) {
    MeanOfMetrics own;
    for (const Turn& turn : turns_) {
      if (std::ranges::count(turn.agents, agent) > 0) {
        own.add(TensorLoss::as_logged(turn.metrics->mean()));
      }
    }
    append_metrics(all, text("actor/{}/", name(agent)), own.mean());
  }
  return all;
}

}  // namespace harl
