// Gymnasium's Pendulum-v1: swing a rod of 1 kg and 1 m upright with a weak motor at its pivot.
//
// The angle is 0 at the top. A step costs angle^2 + 0.1 speed^2 + 0.001 torque^2, taken before the
// rod moves. Episodes end only by the time limit of 200 steps.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "envs/frame.hpp"
#include "envs/gym/task.hpp"

namespace harl::gym {
namespace {

constexpr double kGravity = 10;
constexpr double kInertia = 1.0 / 3;
constexpr double kTimeStep = 0.05;
constexpr double kTopSpeed = 8;
constexpr double kLargestTorque = 2;

class Pendulum : public SingleAgentTask {
 public:
  static constexpr const char* kName = "Pendulum-v1";

  Pendulum()
      : SingleAgentTask(kName, Space::box({-1, -1, -kTopSpeed}, {1, 1, kTopSpeed}),
                        Space::box(1, -kLargestTorque, kLargestTorque), 200) {}

  void observe(int /*agent*/, const ObservationSlot& slot) const override {
    slot.values[0] = std::cos(angle_);
    slot.values[1] = std::sin(angle_);
    slot.values[2] = angular_velocity_;
  }

  void draw(Frame& frame) override {
    frame.step_seconds = kTimeStep;
    frame.view = {{-1.7, -1.275}, {1.7, 1.275}};
    const Frame::Point tip = {-std::sin(angle_), std::cos(angle_)};
    frame.circle({0, 0}, 1, {}).outlined(Frame::kMist, 0.012);
    frame.circle({0, 1}, 0.15, Frame::palette(2).faded(0.15)).outlined(Frame::palette(2), 0.012);
    frame.circle(tip, 0.08, Frame::palette(1)).trails = true;
    frame.line({{0, 0}, tip}, 0.16, Frame::palette(1));
    frame.circle({0, 0}, 0.04, Frame::kInk);
  }

 private:
  void start(RandomStream& random) override {
    angle_ = random.uniform(-std::numbers::pi, std::numbers::pi);
    angular_velocity_ = random.uniform(-1, 1);
  }

  Result advance(std::span<const float> action) override {
    const double torque = action[0];
    const double from_top = std::remainder(angle_, 2 * std::numbers::pi);
    const double cost =
        from_top * from_top + 0.1 * angular_velocity_ * angular_velocity_ + 0.001 * torque * torque;

    const double acceleration = (kGravity / 2 * std::sin(angle_) + torque) / kInertia;
    angular_velocity_ =
        std::clamp(angular_velocity_ + kTimeStep * acceleration, -kTopSpeed, kTopSpeed);
    angle_ += kTimeStep * angular_velocity_;
    return {-cost, false};
  }

  void serialize_state(const Archive& archive) override {
    archive.field("angle", angle_);
    archive.field("angular_velocity", angular_velocity_);
  }

  double angle_ = 0;
  double angular_velocity_ = 0;
};

const Registration<TaskEntry> registration(entry_of<Pendulum>());

}  // namespace
}  // namespace harl::gym
