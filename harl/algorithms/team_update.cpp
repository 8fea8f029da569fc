#include "harl/algorithms/team_update.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include <ATen/TensorOperators.h>
#include <c10/util/ScopeExit.h>

#include "harl/buffers/rollout_arrays.hpp"
#include "harl/core/util/users_code.hpp"
#include "harl/critics/advantage_estimator.hpp"
#include "harl/critics/value_fitting.hpp"
#include "harl/device/host_transfer.hpp"
#include "harl/device/totals.hpp"
#include "harl/losses/ratio.hpp"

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
  for (const int agent : agents_) {
    const StepArray<float>& stored = rollout.agents[agent].action_log_probs;
    replayed_[agent] = array_beside<float>(stored, stored.steps(), stored.width());
  }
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

ThreadPool& TeamActors::pool() const { return groups_[0].actor->policy().network().compute().pool; }

at::Tensor TeamActors::advantages(int agent) const {
  return tensor_of(buffer(agent).advantages).squeeze(2);
}

at::Tensor TeamActors::factor(int agent) const {
  return tensor_of(buffer(agent).factor).squeeze(2);
}

void TeamActors::standardize_advantages(const std::vector<int>& agents) const {
  harl::standardize_advantages(buffers(agents), ranks_, &pool());
}

double TeamActors::mean(int agent, const at::Tensor& values) const {
  const at::Tensor active = active_steps(buffer(agent));
  require_like(values, active, "mean values");
  const ActorBuffer& own = buffer(agent);
  const at::Tensor dense = values.detach().to(at::kFloat).contiguous();
  const std::array series = {Series{dense.data_ptr<float>(), view_of(own.active_masks).data}};
  const std::vector<double> totals =
      read_numbers(totals_over_ranks(own.factor, ranks_, [&](Totals* sums) {
        launch_totals(queue_of(own.factor, &pool()), series, dense.numel(), sums);
      }));
  return Totals{totals[0], totals[1], totals[2]}.mean();
}

void TeamActors::train(const std::vector<int>& agents, RandomStream& random) {
  const std::vector<ActorBuffer*> rollouts = buffers(agents);
  OnPolicyBase& shared = actor(agents.front());
  for (const int agent : agents) {
    if (&actor(agent) == &shared) continue;
    throw ConfigError(text("a team's update gives {} and {} one turn, but they share no actor",
                           name(agents.front()), name(agent)));
  }
  std::optional<ValueFitting> fitting;
  if (shared_values_ != nullptr) {
    if (agents != agents_)
      throw ConfigError(
          "a team's update must give a team's network all its agents, in order, in each turn");
    shared.fit_values_with(&fitting.emplace(*shared_values_->critic(), shared_values_->buffers()));
  }
  changed_.insert(&shared);
  MeanOfMetrics& metrics = *turns_.emplace_back(agents, std::make_shared<MeanOfMetrics>()).metrics;

  // An actor that looks at its arrays may look at its metrics too.
  const bool looks = shared.needs_host_arrays();
  HostLoan loan(looks ? actor_arrays(rollouts) : AnyArrays());
  shared.send_late_metrics_to(looks ? nullptr : &metrics);
  const auto afterwards = c10::make_scope_exit([&] {
    shared.send_late_metrics_to(nullptr);
    shared.fit_values_with(nullptr);
  });
  metrics.add(call_users_code("update of", name(agents.front()),
                              [&] { return shared.train(rollouts, random); }));
  loan.hand_back();
  if (fitting) fitting->finish();
}

const StepArray<float>& TeamActors::present_log_probs(int agent) const {
  ActorBuffer& own = buffer(agent);
  // Until its weights change, an actor's log-probabilities are the stored ones.
  if (!changed_.contains(&actor(agent))) return own.action_log_probs;
  StepArray<float>& replayed = replayed_.at(agent);
  actor(agent).replay_log_probs(own, replayed);
  return replayed;
}

at::Tensor TeamActors::log_probs(int agent) const {
  const StepArray<float>& present = present_log_probs(agent);
  const at::Tensor shared = tensor_of(present);
  at::Tensor copy = shared.new_empty(shared.sizes());
  launch_assignment(queue_of(present, &pool()), copy.numel(), std::array{copy.data_ptr<float>()},
                    std::array{shared.const_data_ptr<float>()});
  return copy;
}

void TeamActors::write_ratios(int agent, const at::Tensor& earlier_log_probs, const float* factor,
                              float* out) const {  // NOLINT(readability-non-const-parameter)
  const StepArray<float>& present = present_log_probs(agent);
  require_like(earlier_log_probs, tensor_of(present), "ratio log-probabilities");
  const at::Tensor earlier = earlier_log_probs.to(at::kFloat).contiguous();
  launch_ratios(queue_of(present, &pool()), int64_t{present.steps()} * present.envs(),
                {view_of(present).data, earlier.const_data_ptr<float>(),
                 view_of(buffer(agent).active_masks).data, present.width(),
                 actor(agent).rules().averages_dimensions(), out, factor});
}

at::Tensor TeamActors::ratio(int agent, const at::Tensor& earlier_log_probs) const {
  const at::Tensor model = factor(agent);
  at::Tensor ratios = model.new_empty(model.sizes());
  write_ratios(agent, earlier_log_probs, nullptr, ratios.data_ptr<float>());
  return ratios;
}

void TeamActors::pass_on_factor(int agent, const at::Tensor& earlier_log_probs, int next) const {
  // Nobody else moves in a turn, so the joint ratio there has no other agent's part.
  if (buffer(agent).is_by_turn) return;
  write_ratios(agent, earlier_log_probs, view_of(buffer(agent).factor).data,
               view_of(buffer(next).factor).data);
}

void TeamActors::begin(Progress progress) {
  turns_.clear();
  changed_.clear();
  std::vector<float*> factors;
  factors.reserve(agents_.size());
  for (const int agent : agents_) factors.push_back(view_of(buffer(agent).factor).data);
  const StepArray<float>& first = buffer(agents_[0]).factor;
  launch_assignment(queue_of(first, &pool()), std::ssize(first), factors, {}, 1);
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
