// The family `memory`: two agents must both name a random cue at the last step, for a reward of 1.
//
// The `rememberer` sees the cue at the first step only, and the `watcher` at every step. Both see
// whether it is the last step. Without memory the best return is 1 / cues.
#include <algorithm>
#include <array>

#include "envs/environment.hpp"
#include "envs/frame.hpp"

namespace harl {
namespace {

OptionGroup options("env_args");
const Option<int> kCues(options, "cues", 4, "The number of cues, and of actions.",
                        between(2, 1000));
const Option<int> kDelay(options, "delay", 4, "The steps from the cue to the answer.",
                         between(1, 1e6));

constexpr int kRememberer = 0;

class MemoryTask : public Environment {
 public:
  MemoryTask(int cues, int delay) : cues_(cues), delay_(delay) {
    const Space seen = Space::box(cues + 1, 0, 1);
    spec_ = {.name = text("memory-{}cues-{}steps", cues, delay),
             .agents = {{"rememberer", seen, Space::discrete(cues)},
                        {"watcher", seen, Space::discrete(cues)}},
             .rewards_are_shared = true};
  }

  const TaskSpec& spec() const override { return spec_; }

  void reset(RandomStream& random) override {
    cue_ = random.below(cues_);
    step_ = 0;
  }

  void step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) override {
    if (step_++ < delay_) return;
    answers_ = {static_cast<int>(actions[0][0]), static_cast<int>(actions[1][0])};
    const bool named = answers_[0] == cue_ && answers_[1] == cue_;
    std::ranges::fill(outcome.rewards, named ? 1 : 0);
    std::ranges::fill(outcome.terminated, 1);
  }

  void observe(int agent, const ObservationSlot& slot) const override {
    std::ranges::fill(slot.values, 0);
    if (sees_cue(agent)) slot.values[cue_] = 1;
    if (step_ == delay_) slot.values[cues_] = 1;
  }

  void serialize(const Archive& archive) override {
    archive.bounded_field("cue", cue_, 0, cues_ - 1);
    archive.bounded_field("step", step_, 0, delay_ + 1);
  }

  void draw(Frame& frame) override {
    frame.step_seconds = 0.5;
    frame.view = {{-3, -1.6}, {5, 2.4}};
    const auto token = [&](Frame::Point place, bool shown, int cue) {
      frame.circle(place, 0.5, shown ? Frame::palette(cue) : Frame::kMist);
      frame.label(place, 0.4, shown ? std::to_string(cue) : "", Frame::kWhite);
    };
    frame.label({1, 1.6}, 0.28, "sees", Frame::kGrey);
    frame.label({3, 1.6}, 0.28, "answers", Frame::kGrey);
    for (const int agent : {0, 1}) {
      const double row = 0.7 - 1.3 * agent;
      frame.label({-1.2, row}, 0.32, spec_.agents[agent].name);
      token({1, row}, sees_cue(agent), cue_);
      token({3, row}, step_ > delay_, answers_[agent]);
    }
  }

 private:
  bool sees_cue(int agent) const { return agent != kRememberer || step_ == 0; }

  int cues_;
  int delay_;
  TaskSpec spec_;
  int cue_ = 0;
  int step_ = 0;
  /// Kept only to be drawn, once the episode is over.
  std::array<int, 2> answers_{};
};

const Registration<EnvironmentFamily> registration({
    .name = "memory",
    .help = "Two agents name a cue that one of them saw only at the start.",
    .options = {&options},
    .configure = [](const Config& config) -> EnvironmentFactory {
      return [cues = config[kCues], delay = config[kDelay]] {
        return std::make_unique<MemoryTask>(cues, delay);
      };
    },
    .tasks = []() -> std::vector<std::string> { return {R"({"cues": 4, "delay": 4})"}; },
});

}  // namespace
}  // namespace harl
