// How observations are written, and which bodies an agent sees.
//
// An observation has a place for each body of a kind. An agent may be limited to the nearest few,
// or to those within a radius, and the places of the rest hold zeros. In the masked layout each
// body keeps its place. In the compact one the seen bodies come first, nearest first, and there
// are as many places as may be seen.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "envs/mpe/world.hpp"
#include "harl/core/config.hpp"
#include "harl/core/function_ref.hpp"

namespace harl::mpe {

/// The limits on seeing one kind of body. By default there are none.
struct Sight {
  static Sight of_agents(const Config& config);
  static Sight of_landmarks(const Config& config);

  bool limited() const { return most || radius < kUnlimited; }

  std::optional<int> most;
  double radius = kUnlimited;
  /// Set only if it is `limited`.
  bool compact = false;
};

/// One place of an observation.
struct Sighting {
  /// Among the agents or the landmarks. In the compact layout it means nothing unless `seen`.
  int index = 0;
  bool seen = false;
  /// From the observer; zero unless `seen`.
  Point offset;
};

using Sightings = std::span<const Sighting>;

/// Appends the parts of an observation to a slot. With a null slot it only counts them.
class ObservationWriter {
 public:
  ObservationWriter(float* slot, std::vector<Sighting>& memory) : slot_(slot), sightings_(memory) {}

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
  void add_zeros(int count) { add_one_hot(count, -1); }
  void add_one_hot(int count, int hot) {
    for (int index = 0; index < count; ++index) add(index == hot ? 1.0 : 0.0);
  }
  /// Red, green or blue for 0, 1 or 2: `strong` in that channel and `weak` in the others.
  void add_colour(int channel, double strong, double weak) {
    for (int index = 0; index < 3; ++index) add(index == channel ? strong : weak);
  }

  /// These two write where each body is, as seen from the observer. The result says what is in
  /// each place, and lasts until the next call of either.
  Sightings add_landmarks(const World& world, const Body& observer, const Sight& sight = {});
  Sightings add_others(const World& world, int observer, const Sight& sight,
                       std::optional<FunctionRef<bool(const Agent&)>> is_hidden = std::nullopt);

  int size() const { return size_; }

 private:
  Sightings add_sightings(const Sight& sight);

  float* slot_;
  std::vector<Sighting>& sightings_;
  int size_ = 0;
};

}  // namespace harl::mpe
