// A speaker that cannot move sees which of three landmarks is the goal, and has three words. A
// listener that cannot speak must get there. Each earns minus the listener's squared distance to
// it.
#include <algorithm>

#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

constexpr int kSpeaker = 0;
constexpr int kListener = 1;

class SpeakerListener : public Scenario {
 public:
  World make_world() const override {
    return {.agents = {{.name = "speaker_0", .body = {.radius = 0.075}, .speaks = true, .goal = 0},
                       {.name = "listener_0", .body = {.radius = 0.075, .movable = true}}},
            .landmarks = std::vector(3, Body{.radius = 0.04}),
            .message_size = 3};
  }

  void pick_goals(World& world, RandomStream& random) const override {
    world.agents[kSpeaker].goal = random.below(3);
  }

  void observe(const World& world, int agent, ObservationWriter& out) const override {
    if (agent == kSpeaker) return out.add_colour(world.agents[kSpeaker].goal, 0.65, 0.15);
    const Body& listener = world.agents[kListener].body;
    out.add(listener.velocity);
    out.add_landmarks(world, listener);
    out.add(world.agents[kSpeaker].message);
  }

  void reward(const World& world, std::span<float> rewards) const override {
    const Body& goal = world.landmarks[world.agents[kSpeaker].goal];
    const Point offset = world.agents[kListener].body.position - goal.position;
    std::ranges::fill(rewards, -offset.squared_length());
  }
};

const Registration<ScenarioEntry> of_2022(entry_of<SpeakerListener>("simple_speaker_listener_v3",
                                                                    Edition::k2022));
const Registration<ScenarioEntry> current(entry_of<SpeakerListener>("simple_speaker_listener_v4"));

}  // namespace
}  // namespace harl::mpe
