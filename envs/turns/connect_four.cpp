// The family `connect_four`. An action is a column, a win earns 1 and a loss -1. A player observes
// its own discs and then the other's, so one policy can serve both seats.
#include "envs/frame.hpp"
#include "envs/turns/connect_four_board.hpp"
#include "envs/turns/turn_game.hpp"
#include "harl/core/config/registry.hpp"

namespace harl {
namespace {

using Board = ConnectFourBoard;

OptionGroup options("env_args");
// Six moves can neither win nor overfill a column.
const Option<int> kOpeningMoves(options, "opening_moves", 0,
                                "The moves that are made at random before the players take over.",
                                between(0, 6));

class ConnectFour : public TurnGame {
 public:
  explicit ConnectFour(int opening_moves)
      : TurnGame("connect_four", {2, 2 * Board::kCells, 2 * Board::kCells, Board::kColumns},
                 Players::kRivals),
        opening_moves_(opening_moves) {}

  void reset(RandomStream& random) override {
    board_ = {};
    for (int move = 0; move < opening_moves_; ++move)
      board_ = board_.after(random.below(Board::kColumns));
  }

  void observe(int agent, const ObservationSlot& slot) const override {
    seen_by(agent).write(slot.values);
  }
  void observe_state(int agent, const ObservationSlot& slot) const override {
    observe(agent, slot);
  }

  void serialize(const Archive& archive) override {
    archive.field("own", board_.own);
    archive.field("other", board_.other);
  }

  std::string view_in_words(int agent) const override {
    std::string words;
    for (int row = Board::kRows - 1; row >= 0; --row) {
      for (int column = 0; column < Board::kColumns; ++column)
        words += text("{} ", ".XO"[owner(column, row) + 1]);
      words.back() = '\n';
    }
    return words + text("0 1 2 3 4 5 6    You are {}.", "XO"[agent]);
  }

  std::string action_in_words(int /*agent*/, int action) const override {
    return text("column {}", action);
  }

  void draw(Frame& frame) override {
    frame.step_seconds = 0.4;
    frame.view = {{-0.8, -0.8}, {Board::kColumns - 0.2, Board::kRows - 0.2}};
    frame.rectangle({-0.6, -0.6}, {Board::kColumns - 0.4, Board::kRows - 0.4}, Frame::kMist);
    for (int row = 0; row < Board::kRows; ++row) {
      for (int column = 0; column < Board::kColumns; ++column) {
        const int player = owner(column, row);
        frame.circle({1.0 * column, 1.0 * row}, 0.42,
                     player < 0 ? Frame::kWhite : Frame::palette(player));
      }
    }
  }

 protected:
  int mover() const override { return board_.discs() % 2; }
  bool allows(int action) const override { return board_.has_room(action); }

  bool play(int action, std::span<float> rewards) override {
    board_ = board_.after(action);
    if (!board_.is_lost()) return board_.discs() == Board::kCells;
    rewards[mover()] = -1;
    rewards[1 - mover()] = 1;
    return true;
  }

 private:
  Board seen_by(int player) const { return player == mover() ? board_ : board_.turned(); }

  /// -1 for an empty cell.
  int owner(int column, int row) const {
    const uint64_t cell = Board::cell(column, row);
    if ((board_.own & cell) != 0) return mover();
    return (board_.other & cell) != 0 ? 1 - mover() : -1;
  }

  int opening_moves_;
  Board board_;
};

const Registration<EnvironmentFamily> registration({
    .name = "connect_four",
    .help = "Connect four on seven columns and six rows, in turns.",
    .options = {&options},
    .configure = [](const Config& config) -> EnvironmentFactory {
      return [moves = config[kOpeningMoves]] { return std::make_unique<ConnectFour>(moves); };
    },
    .tasks = []() -> std::vector<std::string> { return {"{}", R"({"opening_moves": 2})"}; },
});

}  // namespace
}  // namespace harl
