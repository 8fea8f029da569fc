#include "harl/models/fused_gpu/acting.hpp"

namespace harl {
namespace {

struct ActingKernel {
  static constexpr int kThreads = gpu::kTileThreads;

  HARL_PORTABLE void operator()(const Block& block) const { acting.act(block, t); }

  gpu::Acting acting;
  int t;
};

}  // namespace

void GpuActors::launch(const Queue& queue, int t) const {
  launch_blocks(queue, grid, ActingKernel{acting, t}, attachments);
}

}  // namespace harl
