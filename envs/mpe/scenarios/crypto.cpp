// Alice must pass a secret bit to Bob in words that Eve hears too. Alice and Bob share a key bit.
// Both bits are shown one-hot among four, and Bob's and Eve's words are their guesses.
//
// A guess's error is its squared distance from the secret, or zero if nothing was said. Eve earns
// minus her error; Alice and Bob earn Eve's error less Bob's.
#include <algorithm>

#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

constexpr int kEve = 0;
constexpr int kBob = 1;
constexpr int kAlice = 2;
constexpr int kWords = 4;

/// Each bit picks one of two landmarks: the secret is Alice's goal, and the key is Bob's.
class Crypto : public Scenario {
 public:
  World make_world() const override {
    return {.agents = {{.name = "eve_0", .body = {}, .speaks = true, .adversary = true},
                       {.name = "bob_0", .body = {}, .speaks = true, .goal = 0},
                       {.name = "alice_0", .body = {}, .speaks = true, .goal = 0}},
            .landmarks = std::vector<Body>(2),
            .message_size = kWords};
  }

  void pick_goals(World& world, RandomStream& random) const override {
    for (const int agent : {kAlice, kBob}) world.agents[agent].goal = random.below(2);
  }

  void observe(const World& world, int agent, ObservationWriter& out) const override {
    if (agent == kAlice) out.add_one_hot(kWords, world.agents[kAlice].goal);
    if (agent != kEve) out.add_one_hot(kWords, world.agents[kBob].goal);
    if (agent != kAlice) out.add(world.agents[kAlice].message);
  }

  void reward(const World& world, std::span<float> rewards) const override {
    const double eves_error = error(world, kEve);
    rewards[kEve] = -eves_error;
    rewards[kBob] = rewards[kAlice] = eves_error - error(world, kBob);
  }

 private:
  static double error(const World& world, int listener) {
    const std::vector<double>& guess = world.agents[listener].message;
    if (std::ranges::count(guess, 0) == kWords) return 0;
    double sum = 0;
    for (int word = 0; word < kWords; ++word) {
      const double miss = guess[word] - (word == world.agents[kAlice].goal ? 1 : 0);
      sum += miss * miss;
    }
    return sum;
  }
};

const Registration<ScenarioEntry> registration(entry_of<Crypto>("simple_crypto_v3"));

}  // namespace
}  // namespace harl::mpe
