// The family `matrix_game`: agents choose at once, and a table gives the payoff of their choices.
//
// A table is nested once for each agent, with agent 0's choice outermost. The game is played for a
// number of rounds. Every agent observes a constant 1, then everyone's last choice, one-hot.
#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "envs/environment.hpp"
#include "envs/frame.hpp"
#include "harl/core/util/errors.hpp"

namespace harl {
namespace {

OptionGroup options("env_args");
const Option<Json> kPayoff(options, "payoff", {"[[0, 1], [1, 0]]"},
                           "The team's payoff, nested once for each agent.");
const Option<Json> kAgentPayoffs(options, "agent_payoffs", {"null"},
                                 "In place of `payoff`, a list with each agent's own table.");
const Option<int> kRounds(options, "rounds", 1, "The rounds in an episode.", at_least(1));

struct Game {
  std::vector<int> choices;
  /// One table for all agents or one for each, with the last agent's choice varying fastest.
  std::vector<std::vector<float>> tables;
  bool shared;
  int rounds;
};

std::vector<int> shape_of(const Json& table) {
  std::vector<int> shape;
  for (const Json* level = &table; level->is_array() && !level->empty(); level = &level->front()) {
    shape.push_back(static_cast<int>(level->size()));
  }
  return shape;
}

void flatten(const Json& table, std::span<const int> shape, const std::string& place,
             std::vector<float>& values) {
  const bool fits = shape.empty() ? table.is_number() && std::abs(table.get<double>()) < 1e30
                                  : table.is_array() && std::ssize(table) == shape[0];
  if (!fits) {
    throw ConfigError(text("{} is {}; it must be {}", place, in_quotes(json_text(table)),
                           shape.empty() ? "a number" : text("a list of {}", shape[0])));
  }
  if (shape.empty()) return values.push_back(table.get<float>());
  for (int index = 0; index < shape[0]; ++index) {
    flatten(table[index], shape.subspan(1), text("{}[{}]", place, index), values);
  }
}

Game read_game(const Config& config) {
  Game game{.shared = config[kAgentPayoffs].is_null(), .rounds = config[kRounds]};
  const Option<Json>& option = game.shared ? kPayoff : kAgentPayoffs;
  const Json tables = game.shared ? Json::array({config[kPayoff]}) : config[kAgentPayoffs];
  if (tables.is_array() && !tables.empty()) game.choices = shape_of(tables[0]);
  if (game.choices.empty() || (!game.shared && tables.size() != game.choices.size())) {
    throw ConfigError(
        text("{} must be {}nested once for each agent, as [[0, 1], [1, 0]] is for two",
             option.path(), game.shared ? "" : "a table for each agent, each "));
  }
  for (size_t index = 0; index < tables.size(); ++index) {
    flatten(tables[index], game.choices, option.path() + (game.shared ? "" : text("[{}]", index)),
            game.tables.emplace_back());
  }
  return game;
}

class MatrixGame : public Environment {
 public:
  explicit MatrixGame(std::shared_ptr<const Game> game)
      : game_(std::move(game)), last_choices_(game_->choices.size()) {
    int width = 1;
    std::vector<std::string> sizes;
    for (const int count : game_->choices) {
      width += count;
      sizes.push_back(std::to_string(count));
    }
    spec_.name = "matrix-" + join(sizes, "x");
    spec_.rewards_are_shared = game_->shared;
    for (const int count : game_->choices) {
      spec_.agents.push_back(
          {text("agent_{}", spec_.agents.size()), Space::box(width, 0, 1), Space::discrete(count)});
    }
  }

  const TaskSpec& spec() const override { return spec_; }

  void reset(RandomStream& /*random*/) override {
    round_ = 0;
    std::ranges::fill(last_choices_, -1);
  }

  void step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) override {
    size_t cell = 0;
    for (size_t agent = 0; agent < actions.size(); ++agent) {
      last_choices_[agent] = static_cast<int>(actions[agent][0]);
      cell = cell * game_->choices[agent] + last_choices_[agent];
    }
    for (size_t agent = 0; agent < actions.size(); ++agent) {
      outcome.rewards[agent] = game_->tables[game_->shared ? 0 : agent][cell];
    }
    if (++round_ >= game_->rounds) std::ranges::fill(outcome.terminated, 1);
  }

  void observe(int /*agent*/, const ObservationSlot& slot) const override {
    auto out = slot.values.begin();
    *out++ = 1;
    for (size_t agent = 0; agent < last_choices_.size(); ++agent) {
      for (int choice = 0; choice < game_->choices[agent]; ++choice) {
        *out++ = choice == last_choices_[agent] ? 1 : 0;
      }
    }
  }

  void serialize(const Archive& archive) override {
    archive.bounded_field("round", round_, 0, game_->rounds);
    archive.field("last_choices", last_choices_);
  }

  void draw(Frame& frame) override {
    frame.step_seconds = 0.5;
    const bool fits = game_->choices.size() == 2 && std::ranges::max(game_->choices) <= 12;
    fits ? draw_table(frame) : draw_choices(frame);
  }

 private:
  /// Agent 0 picks the row and agent 1 the column.
  void draw_table(Frame& frame) const {
    const int rows = game_->choices[0];
    const int columns = game_->choices[1];
    const auto tint = [&](int agent, int choice) {
      return last_choices_[agent] == choice ? Frame::palette(agent) : Frame::kGrey;
    };
    frame.view = {{-2.2, -rows - 0.4}, {1.5 * columns + 0.8, 1.2}};
    frame.label({-1.3, -rows / 2.0}, 0.24, spec_.agents[0].name, Frame::palette(0));
    frame.label({0.75 * columns, 0.75}, 0.24, spec_.agents[1].name, Frame::palette(1));
    for (int row = 0; row < rows; ++row) {
      frame.label({-0.3, -row - 0.5}, 0.24, std::to_string(row), tint(0, row));
      for (int column = 0; column < columns; ++column) {
        const Frame::Point centre = {1.5 * column + 0.75, -row - 0.5};
        if (row == 0) frame.label({centre.x, 0.28}, 0.24, std::to_string(column), tint(1, column));
        const bool chosen = last_choices_[0] == row && last_choices_[1] == column;
        const Frame::Colour colour = chosen ? Frame::palette(2) : Frame::kMist;
        frame
            .rectangle({centre.x - 0.65, centre.y - 0.4}, {centre.x + 0.65, centre.y + 0.4}, colour)
            .outlined(colour, 0.12);
        std::vector<std::string> payoffs;
        payoffs.reserve(game_->tables.size());
        for (const auto& table : game_->tables)
          payoffs.push_back(text("{:.4g}", table[row * columns + column]));
        const std::string words = join(payoffs);
        frame.label(centre, std::min(0.3, 2.0 / words.size()), words,
                    chosen ? Frame::kWhite : Frame::kInk);
      }
    }
  }

  void draw_choices(Frame& frame) const {
    const int agents = spec_.agent_count();
    frame.view = {{-4, -agents - 0.5}, {4, 0.5}};
    for (int agent = 0; agent < agents; ++agent) {
      const double row = -agent - 0.5;
      const int choice = last_choices_[agent];
      frame.label({-0.8, row}, 0.32, spec_.agents[agent].name);
      frame.circle({1, row}, 0.42, choice < 0 ? Frame::kMist : Frame::palette(choice));
      frame.label({1, row}, 0.32, choice < 0 ? "" : std::to_string(choice), Frame::kWhite);
    }
  }

  std::shared_ptr<const Game> game_;
  TaskSpec spec_;
  int round_ = 0;
  std::vector<int> last_choices_;
};

const Registration<EnvironmentFamily> registration({
    .name = "matrix_game",
    .help = "A game in normal form, from a payoff table in the config.",
    .options = {&options},
    .configure = [](const Config& config) -> EnvironmentFactory {
      const auto game = std::make_shared<const Game>(read_game(config));
      return [game] { return std::make_unique<MatrixGame>(game); };
    },
    .tasks = []() -> std::vector<std::string> {
      return {R"({"payoff": [[0, 1], [1, 0]]})",
              R"({"agent_payoffs": [[[3, 0], [5, 1]], [[3, 5], [0, 1]]], "rounds": 10})"};
    },
});

}  // namespace
}  // namespace harl
