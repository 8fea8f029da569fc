// A speaker that cannot move sees which of three landmarks is the goal, and has three words. A
// listener that cannot speak must get there. Each earns minus the listener's squared distance to
// it.
#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

constexpr int kSpeaker = 0;
constexpr int kListener = 1;

class SpeakerListener : public ScenarioRules {
 public:
  static World make_world() {
    return {.agents = {{.role = "speaker", .body = {.radius = 0.075}, .speaks = true, .goal = 0},
                       {.role = "listener", .body = {.radius = 0.075, .movable = true}}},
            .landmarks = std::vector(3, Body{.radius = 0.04}),
            .message_size = 3};
  }

  HARL_PORTABLE static void pick_goals(const Scene& world, RandomStream& random) {
    world.agents[kSpeaker].goal = random.below(3);
  }

  HARL_PORTABLE static void observe(const Scene& world, int agent, ObservationWriter& out) {
    if (agent == kSpeaker) return out.add_colour(world.agents[kSpeaker].goal, 0.65, 0.15);
    const Body& listener = world.agents[kListener].body;
    out.add(listener.velocity);
    out.add_landmarks(world, listener);
    out.add(world.agents[kSpeaker].message());
  }

  HARL_PORTABLE static void reward(const Scene& world, std::span<float> rewards) {
    const Body& goal = world.landmarks[world.agents[kSpeaker].goal];
    const Point offset = world.agents[kListener].body.position - goal.position;
    reward_all(rewards, -offset.squared_length());
  }
};

const Registration<ScenarioEntry> of_2022(entry_of<SpeakerListener>("simple_speaker_listener_v3",
                                                                    Edition::k2022));
const Registration<ScenarioEntry> current(entry_of<SpeakerListener>("simple_speaker_listener_v4"));

}  // namespace
}  // namespace harl::mpe
