#include "envs/python/slot_environment.hpp"

#include <algorithm>

namespace harl::python {

void SlotEnvironment::observe(int agent, const ObservationSlot& slot) const {
  copy_view(layout_.observations[agent], slot);
}

void SlotEnvironment::observe_state(int agent, const ObservationSlot& slot) const {
  copy_view(layout_.states[agent], slot);
}

void SlotEnvironment::available_actions(int agent, std::span<uint8_t> mask) const {
  std::ranges::copy(array<uint8_t>(layout_.masks[agent]), mask.begin());
}

void SlotEnvironment::episode_statistics(std::span<double> values) const {
  std::ranges::copy(array<double>(layout_.statistics), values.begin());
}

std::span<const float> SlotEnvironment::write_actions(Actions actions) const {
  const std::span<float> joined = array<float>(layout_.actions);
  auto next = joined.begin();
  for (const std::span<const float> action : actions) next = std::ranges::copy(action, next).out;
  return joined;
}

void SlotEnvironment::read_outcome(const Outcome& outcome) const {
  std::ranges::copy(array<float>(layout_.rewards), outcome.rewards.begin());
  const Ending ending = array<Ending>(layout_.ending)[0];
  if (ending == Ending::kTerminated) std::ranges::fill(outcome.terminated, 1);
  if (ending == Ending::kTruncated) std::ranges::fill(outcome.truncated, 1);
}

void SlotEnvironment::copy_view(const SlotLayout::View& view, const ObservationSlot& slot) const {
  std::ranges::copy(array<float>(view.values), slot.values.begin());
  std::ranges::copy(array<uint8_t>(view.pixels), slot.pixels.begin());
}

}  // namespace harl::python
