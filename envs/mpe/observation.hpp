// How observations are written, and which bodies an agent sees.
//
// An observation has a place for each body of a kind. An agent may be limited to the nearest few,
// or to those within a radius, and the places of the rest hold zeros. In the masked layout each
// body keeps its place. In the compact one the seen bodies come first, nearest first, and there
// are as many places as may be seen.
#pragma once

#include <span>

#include "envs/mpe/world.hpp"
#include "harl/core/config/config.hpp"
#include "harl/core/util/range.hpp"

namespace harl::mpe {

/// The limits on seeing one kind of body. By default there are none.
struct Sight {
  static Sight of_agents(const Config& config);
  static Sight of_landmarks(const Config& config);

  HARL_PORTABLE bool limited() const { return most > 0 || radius < kUnlimited; }

  /// 0 for any number.
  int most = 0;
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

/// Shell's sort, since a GPU has none of the standard library's.
template <class Less>
HARL_PORTABLE void sort_places(Sighting* places, int count, const Less& less) {
  int gap = 1;
  while (gap < count / 9) gap = 3 * gap + 1;
  for (; gap > 0; gap /= 3) {
    for (int next = gap; next < count; ++next) {
      const Sighting moved = places[next];
      int at = next;
      for (; at >= gap && less(moved, places[at - gap]); at -= gap) places[at] = places[at - gap];
      places[at] = moved;
    }
  }
}

/// Appends the parts of an observation to a slot. With a null slot it only counts them.
class ObservationWriter {
 public:
  /// `memory` has room for `most_places`.
  HARL_PORTABLE ObservationWriter(float* slot, Sighting* memory) : slot_(slot), places_(memory) {}

  HARL_PORTABLE void add(double value) {
    if (slot_ != nullptr) slot_[size_] = static_cast<float>(value);
    ++size_;
  }
  HARL_PORTABLE void add(Point point) {
    add(point.x);
    add(point.y);
  }
  HARL_PORTABLE void add(std::span<const double> values) {
    for (const double value : values) add(value);
  }
  HARL_PORTABLE void add_zeros(int count) { add_one_hot(count, -1); }
  HARL_PORTABLE void add_one_hot(int count, int hot) {
    for (int index = 0; index < count; ++index) add(index == hot ? 1.0 : 0.0);
  }
  /// Red, green or blue for 0, 1 or 2: `strong` in that channel and `weak` in the others.
  HARL_PORTABLE void add_colour(int channel, double strong, double weak) {
    for (int index = 0; index < 3; ++index) add(index == channel ? strong : weak);
  }

  /// These two write where each body is, as seen from the observer. The result says what is in
  /// each place, and lasts until the next call of either.
  HARL_PORTABLE Sightings add_landmarks(const Scene& world, const Body& observer,
                                        const Sight& sight = {}) {
    int count = 0;
    for (const Body& landmark : world.landmarks) {
      places_[count] = {count, true, landmark.position - observer.position};
      ++count;
    }
    return add_places(count, sight, landmark_columns_);
  }
  template <class IsHidden>
  HARL_PORTABLE Sightings add_others(const Scene& world, int observer, const Sight& sight,
                                     const IsHidden& is_hidden) {
    const Point origin = world.agents[observer].body.position;
    int count = 0;
    for (int index = 0; index < std::ssize(world.agents); ++index) {
      if (index == observer) continue;
      const Agent& other = world.agents[index];
      const bool seen = !is_hidden(other);
      places_[count++] = {index, seen, seen ? other.body.position - origin : Point{}};
    }
    return add_places(count, sight, other_columns_);
  }
  HARL_PORTABLE Sightings add_others(const Scene& world, int observer, const Sight& sight) {
    return add_others(world, observer, sight, [](const Agent&) { return false; });
  }

  int size() const { return size_; }
  /// The most sightings that it has held at one time.
  int most_places() const { return most_places_; }
  /// Where it has written the offsets of the landmarks, and of the other agents.
  Range landmark_columns() const { return landmark_columns_; }
  Range other_columns() const { return other_columns_; }

 private:
  HARL_PORTABLE Sightings add_places(int count, const Sight& sight, Range& columns) {
    const int kept = sight.limited() ? apply_limits(count, sight) : count;
    most_places_ = std::max({most_places_, count, kept});
    const Sightings places(places_, kept);
    columns.begin = size_;
    for (const Sighting& place : places) add(place.offset);
    columns.end = size_;
    return places;
  }

  /// Returns the number of places.
  HARL_PORTABLE int apply_limits(int count, const Sight& sight) {
    sort_places(places_, count, [](const Sighting& a, const Sighting& b) {
      if (a.seen != b.seen) return a.seen;
      const double nearer_by = b.offset.squared_length() - a.offset.squared_length();
      return nearer_by != 0 ? nearer_by > 0 : a.index < b.index;
    });
    const int most = sight.most > 0 ? sight.most : count;
    for (int rank = 0; rank < count; ++rank) {
      Sighting& place = places_[rank];
      if (rank >= most || place.offset.length() > sight.radius) place = {.index = place.index};
    }
    if (sight.compact) {
      for (int rank = count; rank < most; ++rank) places_[rank] = {};
      return most;
    }
    sort_places(places_, count,
                [](const Sighting& a, const Sighting& b) { return a.index < b.index; });
    return count;
  }

  float* slot_;
  Sighting* places_;
  int size_ = 0;
  int most_places_ = 0;
  Range landmark_columns_;
  Range other_columns_;
};

}  // namespace harl::mpe
