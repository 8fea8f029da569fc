#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harl/core/util/function_ref.hpp"
#include "harl/core/util/random.hpp"
#include "harl/device/compute.hpp"
#include "harl/kernels/scratch.hpp"
#include "harl/models/architecture.hpp"
#include "harl/models/input_encoder.hpp"
#include "harl/models/loss.hpp"
#include "harl/models/network_kind.hpp"

namespace harl {

struct ModuleInput;
struct ModuleOutput;

/// A network from inputs to outputs, with its parameters in one flat tensor. It knows nothing of
/// what the outputs mean. A batch is cut into blocks by its size alone and the blocks' results are
/// added in order, so results do not depend on the number of threads.
class Network : public Parameters {
 public:
  /// Gets a tile's outputs. It is called from several threads at once.
  using Sink = FunctionRef<void(std::span<const Step>, ConstMatrix)>;

  /// Builds what the config names, chooses the backend, and draws the initial weights.
  static std::unique_ptr<Network> make(const NetworkSetup& setup,
                                       const std::vector<OutputBlock>& outputs, Compute& compute,
                                       RandomStream random);

  virtual Backend backend() const = 0;
  const Architecture& architecture() const { return architecture_; }
  InputEncoder& encoder() { return encoder_; }
  const InputEncoder& encoder() const { return encoder_; }
  Compute& compute() const { return compute_; }
  Queue queue() const override;

  /// The outputs for step t of some environments, computed on the calling thread. It writes the
  /// recurrent state of step t + 1.
  ConstMatrix step(const Track& track, int t, Range envs, Scratch& scratch) const;

  /// Gets a member's index and its outputs, with a row for each environment. It must write the
  /// member's actions, on which the next one's outputs may depend.
  using Choose = FunctionRef<void(int, ConstMatrix)>;
  /// The same for a team's network, whose tracks are the team.
  void step_in_turn(std::span<const Track> team, int t, Range envs, Choose choose) const;
  /// Replays a batch without gradients. With `store_states`, it writes each step's next state.
  void forward(const Batch& batch, bool store_states, Sink sink) const;
  /// The two functions above read the host's arrays. This one replays a batch wherever it lives.
  virtual void read_out(const Batch& batch, bool store_states, const Readout& readout) const;

  /// Sets `gradient()` to that of the loss, and returns the loss's sums. Both are summed over
  /// the ranks.
  std::vector<double> backward(const Batch& batch, const Loss& loss);

  /// The same without waiting: the sums are left on the device, as doubles.
  virtual at::Tensor differentiate(const Batch& batch, const Loss& loss);
  /// The same, but it returns what `inspect_gradient` (optimizer.hpp) makes of those sums.
  virtual at::Tensor differentiate_and_inspect(const Batch& batch, const Loss& loss);

  /// The Hessian of the divergence, with respect to the weights, times `direction`, summed over
  /// the ranks.
  at::Tensor curvature_product(const Batch& batch, const Divergence& divergence,
                               const at::Tensor& direction);

  /// The LibTorch path's alone.
  virtual ModuleOutput run_module(const ModuleInput& input) const;
  /// Calls `visit(tile, begins)` on this thread, for as many sequences at a time as fit a tile, and
  /// for each window of their steps in turn. `begins` is true for the first window.
  void for_each_window(const Batch& batch, FunctionRef<void(const Tile&, bool)> visit) const;

  /// The weights under their names, and the observation statistics.
  virtual void serialize(const Archive& archive);

  // Released names.
  bool reads_mirrors(std::span<const Track> tracks) const;
  virtual at::Tensor backward_unseen(const Batch& batch, const Loss& loss);

 protected:
  struct Tiling {
    int rows_per_block;
    int most_blocks;
    int rows_per_tile;
  };

  Network(Architecture architecture, Compute& compute, Tiling tiling);

  /// These three do this rank's part of the above, on a batch that is not empty.
  virtual std::vector<double> backward_by_tile(const Batch& batch, const Loss& loss) = 0;
  virtual std::vector<double> backward_at_once(const Batch& batch, const Loss& loss) = 0;
  virtual at::Tensor own_curvature_product(const Batch& batch, const Divergence& divergence,
                                           const at::Tensor& direction) = 0;

  /// `first_states` has a row for each sequence. `states` gets a row for each step of the tile.
  virtual ConstMatrix infer(const Tile& tile, ConstMatrix first_states, Matrix states,
                            Scratch& scratch) const = 0;

  /// `step_in_turn`, on a tile whose rows are [environment][member].
  virtual void infer_in_turn(const Tile& tile, Choose choose) const;

  /// The sequences that a block takes.
  Range sequences_of_block(const Batch& batch, int blocks, int block) const;
  int block_count(const Batch& batch) const;
  /// On the pool, but a single block on the calling thread.
  void run_blocks(int blocks, FunctionRef<void(int)> run) const;
  /// Calls `visit(block, tile)` on the pool, for tiles of whole sequences, in order within a block.
  void for_each_tile(const Batch& batch, FunctionRef<void(int, const Tile&)> visit) const;
  /// The same tiles, made beforehand.
  struct TiledBatch {
    TiledBatch() = default;
    TiledBatch(TiledBatch&&) = default;

    /// Those of every tile, one tile after another.
    std::vector<Step> steps;
    std::vector<Tile> tiles;
    /// The tiles of each block.
    std::vector<Range> blocks;

    int first_row(int tile) const {
      return static_cast<int>(tiles[tile].steps.data() - steps.data());
    }
  };
  TiledBatch cut_into_tiles(const Batch& batch) const;
  /// Adds up the metrics that `for_each_tile` gathered in one row for each block.
  static std::vector<double> add_blocks(const std::vector<std::vector<double>>& sums);

  Architecture architecture_;
  InputEncoder encoder_;
  Compute& compute_;
  ThreadPool& pool_;

 private:
  /// How many sequences must stay together; see `for_whole_team`.
  int team_size(const Batch& batch) const;
  /// Calls `visit` on the sequences of one of `blocks`, with about `most` at a time.
  void visit_groups(const Batch& batch, int blocks, int block, int most,
                    FunctionRef<void(std::span<const Sequence>)> visit) const;
  int sequences_per_tile(const Batch& batch) const;
  /// Calls `visit(block, sequences)` on the pool, with at most `most` sequences at a time.
  void for_each_group(const Batch& batch, int most,
                      FunctionRef<void(int, std::span<const Sequence>)> visit) const;

  Tiling tiling_;
};

}  // namespace harl
