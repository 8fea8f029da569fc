#include "envs/padding.hpp"

#include <algorithm>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

/// `space` with as many values as `widest`. A Box keeps its own bounds where it has them.
Space widened(const Space& space, const Space& widest) {
  const bool paddable = space.kind() == Space::Kind::kBox || space.kind() == Space::Kind::kDiscrete;
  if (space.same_shape(widest)) return space;
  if (!paddable || space.kind() != widest.kind()) {
    throw ConfigError(text("pad_agents cannot pad {} to {}; both must be Box, or both Discrete",
                           space.describe(), widest.describe()));
  }
  if (space.kind() == Space::Kind::kDiscrete) return widest;
  std::vector<float> low = space.low();
  std::vector<float> high = space.high();
  low.resize(widest.value_count(), std::min(widest.low().back(), 0.0F));
  high.resize(widest.value_count(), std::max(widest.high().back(), 0.0F));
  const Space padded = Space::box(low, high);
  return space.entities() == nullptr ? padded : padded.with_entities(*space.entities());
}

class PaddedEnvironment : public Environment {
 public:
  explicit PaddedEnvironment(std::unique_ptr<Environment> inner)
      : inner_(std::move(inner)), spec_(inner_->spec()), actions_(spec_.agents.size()) {
    spec_.state = spec_.state_space();
    spec_.unpadded_agents = spec_.agents;
    for (Space AgentSpec::* member : {&AgentSpec::observation, &AgentSpec::action}) {
      const auto width = [&](const AgentSpec& agent) { return (agent.*member).value_count(); };
      const Space widest = std::ranges::max(spec_.agents, {}, width).*member;
      for (AgentSpec& agent : spec_.agents) agent.*member = widened(agent.*member, widest);
    }
  }

  const TaskSpec& spec() const override { return spec_; }
  void reset(RandomStream& random) override { inner_->reset(random); }

  void step(Actions actions, const Outcome& outcome, RandomStream& random) override {
    inner_->step(unpadded(actions), outcome, random);
  }

  void observe(int agent, const ObservationSlot& slot) const override {
    const size_t width = real(agent).observation.value_count();
    inner_->observe(agent, {slot.values.first(width), slot.pixels});
    std::ranges::fill(slot.values.subspan(width), 0);
  }

  void observe_state(int agent, const ObservationSlot& slot) const override {
    if (inner_->spec().state) return inner_->observe_state(agent, slot);
    ObservationSlot rest = slot;
    for (int index = 0; index < spec_.agent_count(); ++index) {
      const Space& own = real(index).observation;
      inner_->observe(index,
                      {rest.values.first(own.value_count()), rest.pixels.first(own.pixel_count())});
      rest = {rest.values.subspan(own.value_count()), rest.pixels.subspan(own.pixel_count())};
    }
  }

  void available_actions(int agent, std::span<uint8_t> mask) const override {
    std::ranges::fill(mask, 0);
    inner_->available_actions(agent, mask.first(real(agent).action.mask_width()));
  }

  void episode_statistics(std::span<double> values) const override {
    inner_->episode_statistics(values);
  }

  void note_training_steps(int64_t steps) override { inner_->note_training_steps(steps); }
  void serialize(const Archive& archive) override { inner_->serialize(archive); }
  void draw(Frame& frame) override { inner_->draw(frame); }
  void prepare_to_draw() override { inner_->prepare_to_draw(); }

  std::string view_in_words(int agent) const override { return inner_->view_in_words(agent); }
  bool is_remote() const override { return inner_->is_remote(); }
  void join_neighbours(int index, int count) override { inner_->join_neighbours(index, count); }
  void begin_reset(const RandomStream& random) override { inner_->begin_reset(random); }
  void begin_step(Actions actions) override { inner_->begin_step(unpadded(actions)); }
  bool is_absent(int agent) const override { return inner_->is_absent(agent); }
  bool lost_episode() const override { return inner_->lost_episode(); }

 private:
  Actions unpadded(Actions actions) {
    static constexpr float kFirstAction = 0;
    for (size_t agent = 0; agent < actions.size(); ++agent) {
      const Space& own = real(agent).action;
      const bool extra =
          own.kind() == Space::Kind::kDiscrete && actions[agent][0] >= own.counts()[0];
      actions_[agent] =
          extra ? std::span(&kFirstAction, 1) : actions[agent].first(own.action_width());
    }
    return actions_;
  }

  const AgentSpec& real(size_t agent) const { return inner_->spec().agents[agent]; }

  std::unique_ptr<Environment> inner_;
  TaskSpec spec_;
  std::vector<std::span<const float>> actions_;
};

}  // namespace

std::unique_ptr<Environment> pad_agents(std::unique_ptr<Environment> environment) {
  const std::vector<AgentSpec>& agents = environment->spec().agents;
  const bool alike = std::ranges::all_of(agents, [&](const AgentSpec& agent) {
    return agent.observation.same_shape(agents[0].observation) &&
           agent.action.same_shape(agents[0].action);
  });
  return alike ? std::move(environment)
               : std::make_unique<PaddedEnvironment>(std::move(environment));
}

}  // namespace harl
