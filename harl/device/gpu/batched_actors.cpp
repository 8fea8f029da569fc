#include "harl/device/gpu/batched_actors.hpp"

#include <algorithm>

#include <ATen/ops/empty.h>
#include <ATen/ops/stack.h>
#include <c10/core/GradMode.h>

#include "harl/device/gpu/networks.hpp"
#include "harl/device/gpu/sampling.hpp"
#include "harl/models/fused_gpu/fused_gpu_network.hpp"

namespace harl {
namespace {

using at::Tensor;

bool same_layers(const Architecture& a, const Architecture& b) {
  const auto stackable = [](const Architecture& layers) {
    return layers.custom_base.empty() && layers.convolutions.empty() && !layers.graph;
  };
  const auto same_slot = [](const ParameterSlot& x, const ParameterSlot& y) {
    return x.name == y.name && x.shape == y.shape;
  };
  return stackable(a) && stackable(b) && a.activation == b.activation &&
         a.input.observation.same_shape(b.input.observation) &&
         std::ranges::equal(a.parameters, b.parameters, same_slot);
}

/// For policies whose outputs have the same names and widths.
bool same_head(const ActionHead& a, const ActionHead& b) {
  const Distributions first = a.distributions();
  const Distributions second = b.distributions();
  if (first.index() != second.index()) return false;
  const auto* x = std::get_if<Normals>(&first);
  const auto* y = std::get_if<Normals>(&second);
  return x == nullptr || (x->x_coef == y->x_coef && x->y_coef == y->y_coef &&
                          std::ranges::equal(x->scales, y->scales));
}

}  // namespace

class BatchedActors::Group {
 public:
  explicit Group(const StochasticPolicy& first)
      : first_(first), distributions_(first.head().distributions()) {
    if (auto* categoricals = std::get_if<Categoricals>(&distributions_)) {
      parts_ = gpu::gpu_device().upload_bytes(std::as_bytes(categoricals->parts));
      categoricals->parts = {gpu::pointer<Range>(parts_), categoricals->parts.size()};
    }
    if (auto* normals = std::get_if<Normals>(&distributions_);
        normals && !normals->scales.empty()) {
      parts_ = gpu::gpu_device().upload_bytes(std::as_bytes(normals->scales));
      normals->scales = {gpu::pointer<ActionScale>(parts_), normals->scales.size()};
    }
  }

  bool fits(const StochasticPolicy& policy) const {
    return &policy == &first_ ||
           (same_layers(policy.network().architecture(), first_.network().architecture()) &&
            same_head(policy.head(), first_.head()));
  }

  /// Returns its index among the members.
  int add(const StochasticPolicy& policy, ActorBuffer& agent) {
    agents_.push_back(&agent);
    tracks_.push_back(agent.track());
    networks_.push_back(&policy.network());
    return static_cast<int>(agents_.size()) - 1;
  }

  void prepare() {
    if (std::ranges::count(networks_, networks_[0]) == std::ssize(networks_)) return;
    std::vector<Tensor> each;
    each.reserve(networks_.size());
    for (const Network* network : networks_) each.push_back(network->weights());
    const Tensor weights = at::stack(each);
    stacked_.clear();
    for (const ParameterSlot& slot : networks_[0]->slots()) {
      stacked_.push_back(
          weights.narrow(1, slot.offset, slot.size).contiguous().unflatten(1, slot.shape));
    }
  }

  /// [members * environments, outputs]. It writes the next recurrent states.
  Tensor run(int t) const {
    const gpu::Rows rows(static_cast<int>(agents_.size()), t, agents_[0]->envs());
    const Network& network = *networks_[0];
    const ModuleInput input = gpu::gather_input(networks_, tracks_, rows, rows.list().rows);
    const ModuleOutput result =
        stacked_.empty()
            ? network.run_module(input)
            : run_standard_module(network.architecture(), stacked_, nullptr, input,
                                  {.bfloat16 = network.compute().bfloat16, .stacked = true});
    if (result.rnn_states.defined()) {
      rows.scatter(
          result.rnn_states, [&](int track) -> auto& { return agents_[track]->rnn_states; }, 1);
    }
    for (int member = 0; member < std::ssize(agents_); ++member) {
      const ActorBuffer& agent = *agents_[member];
      if (agent.outputs.empty()) continue;
      tensor_of(agent.outputs)[t].copy_(
          result.outputs.narrow(0, member * agent.envs(), agent.envs()));
    }
    return result.outputs.contiguous();
  }

  void sample(Range members, int t, const Tensor& outputs, RandomStream* random) const {
    const int envs = agents_[0]->envs();
    const int width = static_cast<int>(outputs.size(1));
    std::vector<SampledAgent> sampled;
    int mask_width = 0;
    for (int member = members.begin; member < members.end; ++member) {
      const ActorBuffer& agent = *agents_[member];
      mask_width = std::max(mask_width, agent.available_actions.width());
      sampled.push_back({gpu::pointer<float>(outputs) + int64_t{member} * envs * width,
                         view_of(agent.available_actions).at(t, 0), view_of(agent.actions).at(t, 0),
                         view_of(agent.action_log_probs).at(t, 0),
                         view_of(agent.previous_actions).at(t + 1, 0)});
    }
    const ActionHead& head = first_.head();
    const Tensor scratch = at::empty({envs, head.distribution_width()}, outputs.options());
    launch_sampling(gpu::queue(), distributions_,
                    {envs, width, mask_width, agents_[0]->actions.width(), head.log_prob_width(),
                     head.distribution_width(), gpu::pointer<float>(scratch), random},
                    sampled);
  }

 private:
  const StochasticPolicy& first_;
  Distributions distributions_;
  Tensor parts_;
  std::vector<ActorBuffer*> agents_;
  std::vector<Track> tracks_;
  std::vector<const Network*> networks_;
  /// Each parameter of all the members; empty if they share one network.
  std::vector<Tensor> stacked_;
};

BatchedActors::BatchedActors(const Roster& roster, Rollout& rollout, const std::vector<int>& agents)
    : streams_(rollout.trajectories.envs) {
  std::vector<const StochasticPolicy*> policies;
  std::vector<ActorBuffer*> buffers;
  for (const int agent : agents) {
    policies.push_back(roster.policy(agent));
    buffers.push_back(&rollout.agents[agent]);
  }
  if (std::optional<GpuActors> actors = fuse_actors(policies, buffers)) {
    fused_ = std::make_unique<GpuActors>(std::move(*actors));
    return;
  }

  for (const int agent : agents) {
    const StochasticPolicy& policy = *roster.policy(agent);
    const size_t group =
        std::ranges::find_if(groups_, [&](const auto& one) { return one->fits(policy); }) -
        groups_.begin();
    if (group == groups_.size()) groups_.push_back(std::make_unique<Group>(policy));
    const int member = groups_[group]->add(policy, rollout.agents[agent]);
    if (runs_.empty() || runs_.back().group != group) runs_.push_back({group, {member, member}});
    ++runs_.back().members.end;
  }
}

BatchedActors::~BatchedActors() = default;

int BatchedActors::call_count() const { return fused_ ? 1 : static_cast<int>(groups_.size()); }

const GpuActors* BatchedActors::fused() const {
  if (fused_) fused_->acting.random = streams_.device();
  return fused_.get();
}

void BatchedActors::prepare(std::span<const RandomStream> streams) {
  std::ranges::copy(streams, streams_.host().begin());
  HostTransfer().add(streams_).upload();
  for (const auto& group : groups_) group->prepare();
}

void BatchedActors::act(int t, bool deterministic) const {
  RandomStream* random = deterministic ? nullptr : streams_.device();
  if (fused_) {
    fused_->acting.random = random;
    return fused_->launch(gpu::queue(), t);
  }
  const c10::NoGradGuard no_gradients;
  std::vector<Tensor> outputs;
  outputs.reserve(groups_.size());
  for (const auto& group : groups_) outputs.push_back(group->run(t));
  for (const Run& run : runs_) {
    groups_[run.group]->sample(run.members, t, outputs[run.group], random);
  }
}

}  // namespace harl
