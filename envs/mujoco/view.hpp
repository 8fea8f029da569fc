#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "envs/mujoco/body.hpp"
#include "envs/mujoco/simulation.hpp"

namespace harl::mujoco {

/// An observation, as a list of stretches of a simulation's arrays.
class View {
 public:
  /// Appends the elements [begin, end) of a field, clipped to [-limit, limit].
  void add(Field field, int begin, int end, double limit = kUnlimited) {
    stretches_.push_back({field, begin, end - begin, limit});
    size_ += end - begin;
  }

  int size() const { return size_; }

  template <class T>
  void read(const Simulation& simulation, std::span<T> out) const {
    auto next = out.begin();
    for (const auto& [field, begin, count, limit] : stretches_) {
      for (const double value : simulation[field].subspan(begin, count)) {
        *next++ = static_cast<T>(std::clamp(value, -limit, limit));
      }
    }
  }

 private:
  struct Stretch {
    Field field;
    int begin;
    int count;
    double limit;
  };

  std::vector<Stretch> stretches_;
  int size_ = 0;
};

/// The single-agent observation.
View whole_view(const Scenario& scenario);

/// What an agent sees in Gymnasium-Robotics: all that is sensed of its own joints, the angles of
/// those up to `depth` joints away, nearest first, and the root.
View partial_view(const Body& body, const Joints& own, int depth);

}  // namespace harl::mujoco
