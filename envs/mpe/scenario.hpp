#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "envs/mpe/world.hpp"
#include "harl/core/config.hpp"
#include "harl/core/random.hpp"
#include "harl/core/registry.hpp"

namespace harl::mpe {

/// Appends the parts of an observation to a slot. Without a slot it only counts them.
class ObservationWriter {
 public:
  explicit ObservationWriter(float* slot = nullptr) : slot_(slot) {}

  void add(double value) {
    if (slot_ != nullptr) slot_[size_] = static_cast<float>(value);
    ++size_;
  }
  void add(Point point) {
    add(point.x);
    add(point.y);
  }
  void add(std::span<const double> values) {
    for (const double value : values) add(value);
  }
  /// Where each landmark is, as seen from `body`.
  void add_landmarks(const World& world, const Body& body) {
    for (const Body& landmark : world.landmarks) add(landmark.position - body.position);
  }
  /// Red, green or blue for landmark 0, 1 or 2: `strong` in that channel and `weak` in the others.
  void add_colour(int landmark, double strong, double weak) {
    for (int channel = 0; channel < 3; ++channel) add(channel == landmark ? strong : weak);
  }

  int size() const { return size_; }

 private:
  float* slot_;
  int size_ = 0;
};

/// The rules of one task. It holds no state, so all copies of an environment share one.
class Scenario {
 public:
  virtual ~Scenario() = default;

  virtual World make_world() const = 0;
  /// Called once every body is at rest at a uniform place in [-1, 1] x [-1, 1].
  virtual void pick_goals(World& /*world*/, RandomStream& /*random*/) const {}
  virtual void observe(const World& world, int agent, ObservationWriter& out) const = 0;
  virtual void reward(const World& world, std::span<float> rewards) const = 0;
};

struct ScenarioEntry {
  static constexpr std::string_view kKind = "scenario";

  std::string name;
  std::function<std::shared_ptr<const Scenario>(const Config&)> make;
};

/// The options of the family, which scenarios add to.
inline OptionGroup options("env_args");

inline const Option<double> kLocalRatio(
    options, "local_ratio", 0.5,
    "The weight of an agent's own reward against the shared one, in spread and reference.",
    between(0, 1));

}  // namespace harl::mpe
