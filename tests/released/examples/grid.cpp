// The environment `grid`: agents start in one corner of four rooms, and the team earns 1 when any
// of them reaches the far corner. Nothing else is rewarded, so the goal has to be found first.
//
//   S..#...     An agent observes its row and its column, each one-hot, and moves up, down, left
//   .......     or right. A move into a wall leaves it where it is. Agents do not block each other.
//   ...#...
//   #.###.#
//   ...#...
//   .......
//   ...#..G
#include <algorithm>
#include <array>

#include "envs/environment.hpp"
#include "envs/frame.hpp"

namespace {

using namespace harl;

OptionGroup options("env_args");
const Option<int> kSize(options, "size", 11, "The cells along a side.", between(5, 1000));
const Option<int> kAgents(options, "n_agents", 1, "The number of agents.", between(1, 1000));
const Option<int> kTimeLimit(options, "time_limit", 100, "The most steps in an episode.",
                             between(1, 1e5));
const Option<bool> kMasks(options, "action_masks", false, "Make moves into a wall unavailable.");

/// Up, down, left and right, as changes of row and column.
constexpr std::array<std::array<int, 2>, 4> kMoves = {{{-1, 0}, {1, 0}, {0, -1}, {0, 1}}};

/// A cell is numbered row * size + column.
class Grid : public Environment {
 public:
  explicit Grid(const Config& config)
      : size_(config[kSize]), time_limit_(config[kTimeLimit]), cells_(config[kAgents]) {
    spec_ = {.name = text("grid-{}x{}", size_, size_),
             .rewards_are_shared = true,
             .statistics = {"reached_goal"}};
    for (size_t agent = 0; agent < cells_.size(); ++agent) {
      spec_.agents.push_back({.name = text("agent_{}", agent),
                              .observation = Space::multi_discrete({size_, size_}),
                              .action = Space::discrete(kMoves.size()),
                              .has_action_mask = config[kMasks]});
    }
  }

  const TaskSpec& spec() const override { return spec_; }

  void reset(RandomStream& /*random*/) override {
    std::ranges::fill(cells_, 0);
    steps_ = 0;
  }

  void step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) override {
    for (size_t agent = 0; agent < cells_.size(); ++agent) {
      cells_[agent] = after(cells_[agent], static_cast<int>(actions[agent][0]));
    }
    ++steps_;
    if (reached_goal()) {
      std::ranges::fill(outcome.rewards, 1);
      std::ranges::fill(outcome.terminated, 1);
    } else if (steps_ >= time_limit_) {
      std::ranges::fill(outcome.truncated, 1);
    }
  }

  void observe(int agent, const ObservationSlot& slot) const override {
    std::ranges::fill(slot.values, 0);
    slot.values[cells_[agent] / size_] = 1;
    slot.values[size_ + cells_[agent] % size_] = 1;
  }

  void available_actions(int agent, std::span<uint8_t> mask) const override {
    for (int move = 0; move < std::ssize(mask); ++move) {
      mask[move] = after(cells_[agent], move) != cells_[agent];
    }
  }

  void episode_statistics(std::span<double> values) const override { values[0] = reached_goal(); }

  void serialize(const Archive& archive) override {
    archive.bounded_field("cells", cells_, 0, goal());
    archive.bounded_field("steps", steps_, 0, time_limit_);
  }

  void draw(Frame& frame) override {
    const auto centre = [&](int cell) {
      const auto [row, column] = std::div(cell, size_);
      return Frame::Point{column + 0.5, size_ - row - 0.5};
    };
    frame.view = {{0, 0}, {1.0 * size_, 1.0 * size_}};
    for (int cell = 0; cell <= goal(); ++cell) {
      if (is_open(cell / size_, cell % size_) && cell != goal()) continue;
      const auto [x, y] = centre(cell);
      frame.rectangle({x - 0.48, y - 0.48}, {x + 0.48, y + 0.48},
                      cell == goal() ? Frame::palette(2) : Frame::kGrey);
    }
    for (int agent = 0; agent < std::ssize(cells_); ++agent) {
      frame.circle(centre(cells_[agent]), 0.35, Frame::palette(agent)).outlined(Frame::kInk, 0.04);
    }
  }

 private:
  int goal() const { return size_ * size_ - 1; }
  bool reached_goal() const { return std::ranges::count(cells_, goal()) > 0; }

  /// The middle row and column are walls, with a door into each room from both of its neighbours.
  bool is_open(int row, int column) const {
    const auto is_door = [&](int place) { return std::min(place, size_ - 1 - place) == door(); };
    if (std::min(row, column) < 0 || std::max(row, column) >= size_) return false;
    if (row == size_ / 2) return is_door(column);
    return column != size_ / 2 || is_door(row);
  }
  int door() const { return (size_ - 1) / 4; }

  int after(int cell, int move) const {
    const int row = cell / size_ + kMoves[move][0];
    const int column = cell % size_ + kMoves[move][1];
    return is_open(row, column) ? row * size_ + column : cell;
  }

  int size_;
  int time_limit_;
  TaskSpec spec_;
  /// Where each agent is.
  std::vector<int> cells_;
  int steps_ = 0;
};

const Registration<EnvironmentFamily> registration({
    .name = "grid",
    .help = "Four rooms, with a reward only in the far corner.",
    .options = {&options},
    .configure = [](const Config& config) -> EnvironmentFactory {
      return [first = Grid(config)] { return std::make_unique<Grid>(first); };
    },
    .tasks = []() -> std::vector<std::string> {
      return {R"({"size": 11})", R"({"size": 7, "n_agents": 2, "action_masks": true})"};
    },
});

}  // namespace
