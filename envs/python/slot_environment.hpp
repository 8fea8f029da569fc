#pragma once

#include <cstddef>
#include <span>

#include "envs/environment.hpp"
#include "envs/python/description.hpp"

namespace harl::python {

/// An environment whose steps Python writes into a slot of memory.
class SlotEnvironment : public Environment {
 public:
  bool is_remote() const override { return true; }
  bool is_absent(int agent) const override { return array<uint8_t>(layout_.present)[agent] == 0; }
  void observe(int agent, const ObservationSlot& slot) const override;
  void observe_state(int agent, const ObservationSlot& slot) const override;
  void available_actions(int agent, std::span<uint8_t> mask) const override;
  void episode_statistics(std::span<double> values) const override;

 protected:
  explicit SlotEnvironment(const SlotLayout& layout) : layout_(layout) {}

  /// Where the slot begins.
  virtual std::byte* slot_bytes() const = 0;

  template <class T>
  std::span<T> array(const SlotLayout::Region& region) const {
    return {reinterpret_cast<T*>(slot_bytes() + region.offset), region.count};
  }

  /// What Python resets with. It draws from a copy, since only Python knows whether the seed is
  /// used. Many environments need a seed that a signed 32-bit integer holds.
  static int32_t seed_from(RandomStream random) {
    return static_cast<int32_t>(random.bits() >> 33U);
  }
  /// Returns them joined.
  std::span<const float> write_actions(Actions actions) const;
  /// An agent that dies is absent, since PettingZoo's may come back; all end together.
  void read_outcome(const Outcome& outcome) const;

  const SlotLayout& layout_;

 private:
  void copy_view(const SlotLayout::View& view, const ObservationSlot& slot) const;
};

}  // namespace harl::python
