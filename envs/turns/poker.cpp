// The families `kuhn_poker` and `leduc_poker`, for two players, with OpenSpiel's rules and actions.
//
// Each player antes 1 and gets one card. Kuhn's deck is a jack, a queen and a king, and there is
// one round, with one bet of 1. Leduc's has two of each, and two rounds with up to two raises, of 2
// and then of 4. Between them a card is turned up, and a pair with it beats any other hand.
//
// An observation is OpenSpiel's information state: the seat, the own card, in Leduc the open card,
// and two flags for each bet so far. A view of the state adds the opponent's card.
#include <array>
#include <numeric>

#include "envs/frame.hpp"
#include "envs/turns/turn_game.hpp"
#include "harl/core/config/registry.hpp"

namespace harl {
namespace {

struct Rules {
  int cards() const { return 3 * suits; }
  /// Check, each raise, and call.
  int longest_round() const { return most_raises + 2; }
  int observation() const { return 2 + rounds * (cards() + 2 * longest_round()); }

  const char* name;
  int suits;
  int rounds;
  int most_raises;
  std::array<int, 2> raise;
  /// Whether the actions are fold, call and raise. Otherwise they are pass and bet, which mean fold
  /// and call when there is a bet to meet.
  bool names_folding;
};

constexpr Rules kKuhn{"kuhn_poker", 1, 1, 1, {1, 0}, false};
constexpr Rules kLeduc{"leduc_poker", 2, 2, 2, {2, 4}, true};

class Poker : public TurnGame {
 public:
  explicit Poker(const Rules& rules)
      : TurnGame(rules.name,
                 {2, rules.observation(), rules.observation() + rules.cards(),
                  rules.names_folding ? 3 : 2},
                 Players::kRivals),
        rules_(rules) {}

  void reset(RandomStream& random) override {
    std::array<int, 6> deck{};
    std::iota(deck.begin(), deck.end(), 0);
    random.shuffle(std::span(deck).first(rules_.cards()));
    std::ranges::copy_n(deck.begin(), 3, cards_.begin());
    for (auto& round : actions_) round.fill(kNoAction);
    stakes_ = {1, 1};
    round_ = bets_ = raises_ = is_shown_ = 0;
  }

  void observe(int agent, const ObservationSlot& slot) const override {
    std::ranges::fill(slot.values, 0);
    slot.values[agent] = slot.values[2 + cards_[agent]] = 1;
    if (round_ > 0) slot.values[2 + rules_.cards() + cards_[kOpen]] = 1;
    int at = 2 + rules_.rounds * rules_.cards();
    for (int round = 0; round < rules_.rounds; ++round) {
      for (int bet = 0; bet < rules_.longest_round(); ++bet, at += 2) {
        const int flag = actions_[round][bet] - (rules_.names_folding ? 1 : 0);
        if (flag >= 0) slot.values[at + flag] = 1;
      }
    }
  }

  void observe_state(int agent, const ObservationSlot& slot) const override {
    observe(agent, slot);
    slot.values[rules_.observation() + cards_[1 - agent]] = 1;
  }

  void serialize(const Archive& archive) override {
    archive.bounded_field("cards", cards_, 0, rules_.cards() - 1);
    archive.bounded_field("round", round_, 0, rules_.rounds - 1);
    archive.bounded_field("bets", bets_, 0, rules_.longest_round() - 1);
    archive.bounded_field("raises", raises_, 0, rules_.most_raises);
    archive.bounded_field("stakes", stakes_, 1, 13);
    for (int round = 0; round < rules_.rounds; ++round) {
      archive.bounded_field(text("actions{}", round), actions_[round], kNoAction,
                            rules_.names_folding ? 2 : 1);
    }
  }

  std::string view_in_words(int agent) const override {
    std::string words = text("Your card: {}.", card_name(agent));
    if (round_ > 0) words += text(" The open card: {}.", card_name(kOpen));
    if (is_shown_) words += text(" The other's card: {}.", card_name(1 - agent));
    return words +
           text("\nYou have put in {}, and the other {}.", stakes_[agent], stakes_[1 - agent]);
  }

  std::string action_in_words(int /*agent*/, int action) const override {
    const Bet bet = meaning_of(action);
    if (bet == Bet::kCall) return faces_bet() ? "call" : "check";
    if (bet == Bet::kRaise) return faces_bet() ? "raise" : "bet";
    return "fold";
  }

  void draw(Frame& frame) override {
    frame.step_seconds = 0.9;
    frame.view = {{-4, -2}, {4, 2}};
    const auto card = [&](double x, const std::string& face, Frame::Colour colour) {
      frame.rectangle({x - 0.6, -0.6}, {x + 0.6, 1.1}, Frame::kWhite).outlined(colour, 0.08);
      frame.label({x, 0.25}, 0.8, face, colour);
    };
    for (const int player : {0, 1}) {
      const double x = player == 0 ? -2.5 : 2.5;
      card(x, card_name(player), Frame::palette(player));
      frame.label({x, 1.5}, 0.32, spec_.agents[player].name, Frame::palette(player));
      frame.label({x, -1.2}, 0.32, text("has put in {}", stakes_[player]));
    }
    if (rules_.rounds > 1) card(0, round_ > 0 ? card_name(kOpen) : "", Frame::kGrey);
  }

 protected:
  int mover() const override { return bets_ % 2; }

  bool allows(int action) const override {
    const Bet bet = meaning_of(action);
    return bet == Bet::kFold ? faces_bet() : bet == Bet::kCall || raises_ < rules_.most_raises;
  }

  bool play(int action, std::span<float> rewards) override {
    const int player = mover();
    const Bet bet = meaning_of(action);
    actions_[round_].at(bets_++) = action;
    if (bet == Bet::kFold) return pay(1 - player, rewards);
    stakes_[player] = stakes_[1 - player];
    if (bet == Bet::kRaise) {
      stakes_[player] += rules_.raise[round_];
      ++raises_;
    }
    if (bet == Bet::kRaise || bets_ == 1) return false;
    if (round_ + 1 < rules_.rounds) {
      ++round_;
      bets_ = raises_ = 0;
      return false;
    }
    is_shown_ = 1;
    return strength(0) == strength(1) || pay(strength(0) > strength(1) ? 0 : 1, rewards);
  }

 private:
  enum class Bet { kFold, kCall, kRaise };
  static constexpr int kNoAction = -1;
  /// The index of the card that is turned up, after the players' own.
  static constexpr int kOpen = 2;

  bool faces_bet() const { return stakes_[0] != stakes_[1]; }
  Bet meaning_of(int action) const {
    return static_cast<Bet>(rules_.names_folding || faces_bet() ? action : action + 1);
  }
  int rank(int card) const { return cards_[card] / rules_.suits; }
  int strength(int player) const { return rank(player) + (rank(player) == rank(kOpen) ? 3 : 0); }
  std::string card_name(int card) const { return std::string("JQK").substr(rank(card), 1); }

  bool pay(int winner, std::span<float> rewards) const {
    rewards[winner] = static_cast<float>(stakes_[1 - winner]);
    rewards[1 - winner] = -rewards[winner];
    return true;
  }

  Rules rules_;
  std::array<int, 3> cards_{};
  /// [round][bet]
  std::array<std::array<int, 4>, 2> actions_{};
  std::array<int, 2> stakes_{};
  int round_ = 0;
  /// In this round.
  int bets_ = 0;
  int raises_ = 0;
  int is_shown_ = 0;
};

EnvironmentFamily family_of(const Rules& rules, std::string help) {
  return {.name = rules.name,
          .help = std::move(help),
          .configure = [&rules](const Config& /*config*/) -> EnvironmentFactory {
            return [&rules] { return std::make_unique<Poker>(rules); };
          },
          .tasks = []() -> std::vector<std::string> { return {"{}"}; }};
}

const Registration<EnvironmentFamily> kuhn(
    family_of(kKuhn, "Kuhn poker: three cards and one bet, in turns."));
const Registration<EnvironmentFamily> leduc(
    family_of(kLeduc, "Leduc poker: six cards and two rounds of bets, in turns."));

}  // namespace
}  // namespace harl
