// Alice must pass a secret bit to Bob in words that Eve hears too. Alice and Bob share a key bit.
// Both bits are shown one-hot among four, and Bob's and Eve's words are their guesses.
//
// A guess's error is its squared distance from the secret, or zero if nothing was said. Eve earns
// minus her error; Alice and Bob earn Eve's error less Bob's.
#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

constexpr int kEve = 0;
constexpr int kBob = 1;
constexpr int kAlice = 2;
constexpr int kWords = 4;

/// Each bit picks one of two landmarks: the secret is Alice's goal, and the key is Bob's.
class Crypto : public ScenarioRules {
 public:
  static World make_world() {
    return {.agents = {{.role = "eve", .body = {}, .speaks = true, .adversary = true},
                       {.role = "bob", .body = {}, .speaks = true, .goal = 0},
                       {.role = "alice", .body = {}, .speaks = true, .goal = 0}},
            .landmarks = std::vector<Body>(2),
            .message_size = kWords};
  }

  HARL_PORTABLE static void pick_goals(const Scene& world, RandomStream& random) {
    world.agents[kAlice].goal = random.below(2);
    world.agents[kBob].goal = random.below(2);
  }

  HARL_PORTABLE static void observe(const Scene& world, int agent, ObservationWriter& out) {
    if (agent == kAlice) out.add_one_hot(kWords, world.agents[kAlice].goal);
    if (agent != kEve) out.add_one_hot(kWords, world.agents[kBob].goal);
    if (agent != kAlice) out.add(world.agents[kAlice].message());
  }

  HARL_PORTABLE static void reward(const Scene& world, std::span<float> rewards) {
    const double eves_error = error(world, kEve);
    rewards[kEve] = -eves_error;
    rewards[kBob] = rewards[kAlice] = eves_error - error(world, kBob);
  }

 private:
  HARL_PORTABLE static double error(const Scene& world, int listener) {
    const std::span<const double> guess = world.agents[listener].message();
    bool spoke = false;
    double sum = 0;
    for (int word = 0; word < kWords; ++word) {
      const double miss = guess[word] - (word == world.agents[kAlice].goal ? 1 : 0);
      sum += miss * miss;
      spoke |= guess[word] != 0;
    }
    return spoke ? sum : 0;
  }
};

const Registration<ScenarioEntry> registration(entry_of<Crypto>("simple_crypto_v3"));

}  // namespace
}  // namespace harl::mpe
