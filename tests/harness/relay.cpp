#include "tests/harness/relay.hpp"

#include <algorithm>

namespace harl::testing {
namespace {

constexpr int kMoves = kRelayMovers.size();

class RelayGame : public Environment {
 public:
  explicit RelayGame(Relay rules) : rules_(rules) {
    spec_.name = "relay";
    spec_.takes_turns = true;
    for (const char* name : {"a", "b"}) {
      spec_.agents.push_back({name, Space::box(kMoves + 3, 0, 1), Space::discrete(3), true,
                              rules.are_rivals ? name : "team"});
    }
  }

  const TaskSpec& spec() const override { return spec_; }
  bool is_absent(int agent) const override { return agent != kRelayMovers[move_ % kMoves]; }

  void reset(RandomStream& random) override {
    move_ = 0;
    cue_ = random.below(2);
  }

  void step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) override {
    const int mover = kRelayMovers[move_++];
    if (rules_.pay == Relay::Pay::kByMove) {
      const float prize = move_ == kMoves ? 4 * cue_ : 0;
      outcome.rewards[0] = move_ + prize;
      outcome.rewards[1] = -move_ / 2.0F + prize;
    } else {
      outcome.rewards[mover] =
          rules_.pay == Relay::Pay::kAlways || actions[mover][0] == cue_ ? 1 : 0;
    }
    if (move_ == kMoves)
      std::ranges::fill(rules_.is_cut ? outcome.truncated : outcome.terminated, 1);
  }

  void observe(int agent, const ObservationSlot& slot) const override {
    std::ranges::fill(slot.values, 0);
    slot.values[0] = rules_.is_cut || !is_absent(agent) ? 1 : 0;
    if (rules_.is_cut) return;
    slot.values[1 + move_ % kMoves] = 1;
    if (!rules_.hides_cue || move_ == agent) slot.values[kMoves + 1 + cue_] = 1;
  }

  void available_actions(int agent, std::span<uint8_t> mask) const override {
    std::ranges::fill(mask, is_absent(agent) ? 0 : 1);
    if (move_ % 2 == 0) mask[2] = 0;
  }

  void serialize(const Archive& archive) override {
    archive.field("move", move_);
    archive.field("cue", cue_);
  }

 private:
  Relay rules_;
  TaskSpec spec_;
  int move_ = 0;
  int cue_ = 0;
};

}  // namespace

EnvironmentFactory Relay::factory() const {
  return [rules = *this] { return std::make_unique<RelayGame>(rules); };
}

}  // namespace harl::testing
