#include "harl/models/fused_gpu/fused_gpu_network.hpp"

#include <algorithm>

#include <ATen/core/Tensor.h>

#include "harl/core/util/text.hpp"
#include "harl/models/fused_gpu/pass.hpp"
#include "harl/models/fused_gpu/shared_memory.hpp"
#include "harl/models/gradient_kernels.hpp"
#include "harl/models/optimizer.hpp"
#include "harl/models/torch/custom_base.hpp"
#include "harl/models/torch/torch_network.hpp"

namespace harl {
namespace {

using at::Tensor;

// How a batch is cut depends on its size and the network's alone. It may not follow the number of
// runs that share a launch, which would change their rounding.
constexpr int kBlocksWanted = 64;
constexpr int kMostBlocks = 512;
/// The floats that the blocks' gradients take together, unless the fewest blocks need more.
constexpr int kGradientRoom = 1 << 24;
constexpr int kFewestBlocks = 16;

gpu::TrackPlan plan_of(const Track& track, const InputEncoder& encoder) {
  return {encoder.encoded(track), track.obs->values.envs(),
          track.masks ? view_of(*track.masks).data : nullptr,
          track.rnn_states ? view_of(*track.rnn_states).data : nullptr,
          track.rnn_states ? track.rnn_states->steps() : 0};
}

class FusedGpuNetwork : public TorchNetwork {
 public:
  FusedGpuNetwork(const Architecture& architecture, const Tensor& initial, Compute& compute,
                  const gpu::NetworkPlan& plan)
      : TorchNetwork(architecture, nullptr, initial, compute), plan_(plan) {
    plan_.weights = weights().const_data_ptr<float>();
    if (compute.torch_state.tf32_products) plan_.output_rounding = gpu::Rounding::kTf32;
    plan_.rounding = compute.bfloat16 ? gpu::Rounding::kBfloat16 : plan_.output_rounding;
  }

  Backend backend() const override { return Backend::kFused; }
  const gpu::NetworkPlan& plan() const { return plan_; }

  void read_out(const Batch& batch, bool store_states, const Readout& readout) const override {
    if (!readout.kernel || !is_here(batch)) {
      return TorchNetwork::read_out(batch, store_states, readout);
    }
    GpuPass pass = prepare(batch, kMostBlocks);
    pass.plan.stores_states = store_states;
    (*readout.kernel)(pass);
  }

  Tensor differentiate_and_inspect(const Batch& batch, const Loss& loss) override {
    if (!loss.has_kernel() || !is_here(batch)) {
      return TorchNetwork::differentiate_and_inspect(batch, loss);
    }

    GpuPass pass = prepare(
        batch, std::clamp(kGradientRoom / plan_.parameter_count, kFewestBlocks, kMostBlocks));
    const int blocks = pass.grid.blocks;
    const int figures = loss.figure_count();
    const Tensor gradients = weights().new_empty({blocks, plan_.parameter_count});
    const Tensor sums = weights().new_empty({blocks, figures}, at::kDouble);
    const Tensor states =
        weights().new_empty({blocks, pass.plan.sequences.longest - 1, pass.plan.tile_rows,
                             architecture_.rnn_state_width()});
    pass.plan.gradients = gradients.data_ptr<float>();
    pass.plan.sums = sums.data_ptr<double>();
    pass.plan.kept_states = states.data_ptr<float>();
    loss.launch(pass);

    Tensor inspection = sums.new_empty({kInspectedFigures + figures});
    launch_inspection(queue(), {.gradient = gradient().data_ptr<float>(),
                                .size = plan_.parameter_count,
                                .parts = pass.plan.gradients,
                                .part_count = blocks,
                                .sums = pass.plan.sums,
                                .figures = figures,
                                .inspection = inspection.data_ptr<double>()});
    if (compute_.ranks.size() == 1) return inspection;
    const Tensor totals = inspection.narrow(0, kInspectedFigures, figures);
    sum_over_ranks(gradient(), compute_.ranks);
    sum_over_ranks(totals, compute_.ranks);
    return inspect_gradient(*this, totals);
  }

 private:
  /// Whether it has steps, and they are not lent to the host.
  bool is_here(const Batch& batch) const {
    return !batch.sequences.empty() &&
           &ComputeDevice::of(batch.tracks[0].obs->values) == &ComputeDevice::of(compute_);
  }

  GpuPass prepare(const Batch& batch, int most_blocks) const {
    GpuPass pass{.queue = queue(), .plan = {plan_}};
    std::vector<gpu::TrackPlan> tracks;
    tracks.reserve(batch.tracks.size());
    for (const Track& track : batch.tracks) tracks.push_back(plan_of(track, encoder_));
    pass.plan.tracks = pass.attachments.add(tracks);
    pass.plan.sequences = SequenceList::of(batch.sequences, pass.attachments);

    const int count = pass.plan.sequences.count;
    const int rows = std::min(16 * divide_up(count, 16 * kBlocksWanted), plan_.most_rows);
    pass.plan.tile_rows = rows;
    pass.grid = {std::min(divide_up(count, rows), most_blocks), plan_.shared_bytes(rows)};
    return pass;
  }

  gpu::NetworkPlan plan_;
};

}  // namespace

std::unique_ptr<Network> make_gpu_network(const Architecture& architecture, const Tensor& initial,
                                          Compute& compute) {
  const int room = gpu::shared_memory_of(ComputeDevice::of(compute).queue());
  if (const auto plan = gpu::NetworkPlan::of(architecture, room)) {
    return std::make_unique<FusedGpuNetwork>(architecture, initial, compute, *plan);
  }
  if (compute.backend == Backend::kFused) {
    throw ConfigError(
        text("backend fused has {} KB of shared memory on this GPU, and the network has layers "
             "that are too wide or too many for it; choose auto or torch",
             room / 1024));
  }
  return make_torch_network(architecture, nullptr, initial, compute);
}

std::optional<GpuActors> fuse_actors(std::span<const StochasticPolicy* const> policies,
                                     std::span<ActorBuffer* const> agents) {
  if (agents.empty()) return std::nullopt;
  std::vector<const FusedGpuNetwork*> networks;
  // Few environments to a block keep a step short, and a row's result does not depend on them.
  const int envs = agents[0]->envs();
  int envs_per_block = 8 * divide_up(envs, 8 * 2 * kBlocksWanted);
  for (const StochasticPolicy* policy : policies) {
    networks.push_back(dynamic_cast<const FusedGpuNetwork*>(&policy->network()));
    if (networks.back() == nullptr) return std::nullopt;
    envs_per_block = std::min(envs_per_block, networks.back()->plan().most_rows);
  }

  GpuActors actors{.grid = {divide_up(envs, envs_per_block)}};
  std::vector<gpu::ActingGroup> groups;
  std::vector<gpu::TrackPlan> tracks;
  std::vector<ActorViews> views;
  for (int agent = 0; agent < std::ssize(agents); ++agent) {
    const gpu::NetworkPlan& plan = networks[agent]->plan();
    const bool joins = agent > 0 && policies[agent] == policies[agent - 1] &&
                       (groups.back().agents.size() + 1) * envs_per_block <= plan.most_rows;
    if (!joins) {
      groups.push_back(
          {plan, HeadPlan::of(policies[agent]->head(), actors.attachments), {agent, agent}});
    }
    ++groups.back().agents.end;
    actors.grid.shared_bytes = std::max(
        actors.grid.shared_bytes, plan.shared_bytes(groups.back().agents.size() * envs_per_block));
    tracks.push_back(plan_of(agents[agent]->track(), networks[agent]->encoder()));
    views.push_back(ActorViews::of(*agents[agent]));
  }
  actors.acting = {actors.attachments.add(groups), actors.attachments.add(tracks),
                   actors.attachments.add(views), envs, envs_per_block};
  return actors;
}

}  // namespace harl
