// The family `hanabi`. Every player earns each change of the score, so losing the last life takes
// back all that was earned.
#include "envs/frame.hpp"
#include "envs/turns/hanabi/views.hpp"
#include "envs/turns/turn_game.hpp"
#include "harl/core/config/registry.hpp"

namespace harl::hanabi {
namespace {

OptionGroup options("env_args");
const Option<int> kPlayers(options, "players", 2, "The number of players.",
                           between(2, kMostPlayers));
const Option<std::string> kFeatures(
    options, "features", "canonical",
    "What a player observes. `canonical` is the Hanabi Learning Environment's flags. `beliefs` is "
    "what follows from them by counting cards, and is learnt from much sooner.",
    one_of({"canonical", "beliefs"}));

constexpr std::array<const char*, kColours> kColourNames = {"red", "yellow", "green", "white",
                                                            "blue"};
constexpr std::string_view kLetters = "RYGWB12345";

std::string card_name(int card) {
  return {kLetters[card / kRanks], kLetters[kColours + card % kRanks]};
}

/// As "RYB 12", for a card that is none of the other colours and ranks.
std::string knowledge_of(const Held& held) {
  std::string words;
  for (const Feature feature : {kColour, kRank}) {
    if (feature == kRank) words += ' ';
    for (int value = 0; value < kRanks; ++value) {
      if (has_bit(held.possible[feature], value)) words += kLetters[feature * kColours + value];
    }
  }
  return words;
}

Frame::Colour ink_of(int colour) {
  return Frame::rgb(
      std::array<uint32_t, kColours>{0xD64541, 0xD9A400, 0x2E9E5B, 0x8A94A6, 0x2F6FD0}[colour]);
}

class Hanabi : public TurnGame {
 public:
  Hanabi(const Game& game, const View& view)
      : TurnGame(text("hanabi-{}p{}", game.players, &view == &kBeliefs ? "-beliefs" : ""),
                 {game.players, view.width(game), view.width(game) + view.secret_width(game),
                  game.action_count()},
                 Players::kTeammates),
        game_(game),
        view_(view) {
    spec_.statistics = {"lost_all_lives"};
  }

  void reset(RandomStream& random) override { game_.deal(random); }

  void observe(int agent, const ObservationSlot& slot) const override {
    std::ranges::fill(slot.values, 0);
    view_.write(game_, agent, slot.values);
  }

  void observe_state(int agent, const ObservationSlot& slot) const override {
    observe(agent, slot);
    view_.write_secret(game_, agent, slot.values.subspan(view_.width(game_)));
  }

  void episode_statistics(std::span<double> values) const override {
    values[0] = game_.lives == 0 ? 1 : 0;
  }
  void serialize(const Archive& archive) override { game_.serialize(archive); }

  std::string view_in_words(int agent) const override {
    std::string words = "Fireworks:";
    for (int colour = 0; colour < kColours; ++colour)
      words += text(" {}{}", kLetters[colour], game_.fireworks[colour]);
    words += text(". {}.\nDiscarded:", counters());
    for (int card = 0; card < kKinds; ++card) {
      for (int copy = 0; copy < game_.discarded[card]; ++copy) words += " " + card_name(card);
    }
    for (int offset = game_.players - 1; offset >= 0; --offset) {
      const int player = game_.seat(agent, offset);
      words += text("\n{:<9}", offset == 0 ? "You:" : spec_.agents[player].name + ":");
      for (const Held& held : game_.hand(player))
        words += text(" {} ({})", offset == 0 ? "??" : card_name(held.card), knowledge_of(held));
    }
    return words;
  }

  std::string action_in_words(int agent, int action) const override {
    const Move move = game_.move_of(action);
    if (!move.is_hint())
      return text("{} card {}", move.kind == Move::kPlay ? "play" : "discard", move.value + 1);
    return text(
        "tell {} {}", spec_.agents[game_.seat(agent, move.offset)].name,
        move.feature() == kColour ? kColourNames[move.value] : std::to_string(move.value + 1));
  }

  void draw(Frame& frame) override {
    frame.step_seconds = 0.6;
    frame.view = {{-2.6, -1.7 * game_.players - 1.1}, {5.8, 1.5}};
    frame.label({1.6, 1.1}, 0.3, counters());
    const auto card = [&](Frame::Point at, int number, Frame::Colour colour) {
      frame.rectangle({at.x - 0.45, at.y - 0.55}, {at.x + 0.45, at.y + 0.55}, colour);
      frame.label(at, 0.55, colour.opacity > 0 ? std::to_string(number) : "", Frame::kWhite);
    };
    for (int colour = 0; colour < kColours; ++colour)
      card({1.2 * colour, 0}, game_.fireworks[colour], ink_of(colour));
    frame.label({-1.6, 0}, 0.3, "fireworks");
    for (int player = 0; player < game_.players; ++player) {
      const double y = -1.7 * (player + 1);
      frame.label({-1.6, y}, 0.3, spec_.agents[player].name,
                  player == game_.mover ? Frame::kInk : Frame::kGrey);
      for (int place = 0; place < game_.hand_size; ++place) {
        const Held& held = game_.hands[player][place];
        const bool is_there = place < game_.hand_counts[player];
        card({1.2 * place, y}, held.card % kRanks + 1,
             is_there ? ink_of(held.card / kRanks) : Frame::Colour());
        frame.label({1.2 * place, y - 0.75}, 0.15, is_there ? knowledge_of(held) : "");
      }
    }
  }

 protected:
  int mover() const override { return game_.mover; }
  bool allows(int action) const override { return game_.allows(game_.move_of(action)); }

  bool play(int action, std::span<float> rewards) override {
    const int before = game_.score();
    game_.play(game_.move_of(action));
    std::ranges::fill(rewards, static_cast<float>(game_.score() - before));
    return game_.is_over();
  }

 private:
  std::string counters() const {
    return text("Lives {}, hints {}, deck {}", game_.lives, game_.tokens, game_.cards_left);
  }

  Game game_;
  const View& view_;
};

const Registration<EnvironmentFamily> registration({
    .name = "hanabi",
    .help = "The full cooperative card game Hanabi, in turns.",
    .options = {&options},
    .configure = [](const Config& config) -> EnvironmentFactory {
      return [game = Game(config[kPlayers]),
              view = config[kFeatures] == "beliefs" ? &kBeliefs : &kCanonical] {
        return std::make_unique<Hanabi>(game, *view);
      };
    },
    .tasks = []() -> std::vector<std::string> {
      return {"{}", R"({"players": 4, "features": "beliefs"})"};
    },
});

}  // namespace
}  // namespace harl::hanabi
