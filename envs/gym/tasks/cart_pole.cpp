// Gymnasium's CartPole-v1: push a cart left (0) or right (1) to keep a pole on it upright.
//
// Every step earns 1, the last included. The game ends when the cart is more than 2.4 m from the
// centre or the pole leans by more than 12 degrees, and is cut at 500 steps. The frictionless
// equations of motion are integrated by explicit Euler steps.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "envs/frame.hpp"
#include "envs/gym/task.hpp"

namespace harl::gym {
namespace {

constexpr double kGravity = 9.8;
constexpr double kPoleMass = 0.1;
constexpr double kTotalMass = 1 + kPoleMass;
constexpr double kHalfLength = 0.5;
constexpr double kPush = 10;
constexpr double kTimeStep = 0.02;
constexpr double kTrackEnd = 2.4;
constexpr double kLargestLean = 12 * std::numbers::pi / 180;

class CartPole : public SingleAgentTask {
 public:
  static constexpr const char* kName = "CartPole-v1";

  CartPole() : SingleAgentTask(kName, observation_space(), Space::discrete(2), 500) {}

  void observe(int /*agent*/, const ObservationSlot& slot) const override {
    std::ranges::copy(std::array{position_, velocity_, angle_, angular_velocity_},
                      slot.values.begin());
  }

  void draw(Frame& frame) override {
    frame.step_seconds = kTimeStep;
    frame.view = {{-2.8, -0.7}, {2.8, 1.5}};
    frame.line({{-kTrackEnd, -0.24}, {kTrackEnd, -0.24}}, 0.03, Frame::kGrey);
    for (const double side : {-1.0, 1.0}) {
      frame.line({{side * kTrackEnd, -0.34}, {side * kTrackEnd, -0.14}}, 0.04, Frame::palette(3));
    }
    frame.rectangle({position_ - 0.28, -0.1}, {position_ + 0.28, 0.06}, Frame::palette(0))
        .outlined(Frame::palette(0), 0.08);
    for (const double side : {-0.18, 0.18})
      frame.circle({position_ + side, -0.15}, 0.075, Frame::kInk);
    const Frame::Point tip = {position_ + 2 * kHalfLength * std::sin(angle_),
                              2 * kHalfLength * std::cos(angle_)};
    frame.line({{position_, 0}, tip}, 0.08, Frame::palette(1));
    frame.circle({position_, 0}, 0.025, Frame::kInk);
  }

 private:
  static Space observation_space() {
    constexpr float kAny = std::numeric_limits<float>::infinity();
    constexpr float kPosition = 2 * kTrackEnd;
    constexpr float kAngle = 2 * kLargestLean;
    return Space::box({-kPosition, -kAny, -kAngle, -kAny}, {kPosition, kAny, kAngle, kAny});
  }

  void start(RandomStream& random) override {
    for (double* value : {&position_, &velocity_, &angle_, &angular_velocity_}) {
      *value = random.uniform(-0.05, 0.05);
    }
  }

  Result advance(std::span<const float> action) override {
    // Newton's laws for the cart's acceleration a and the pole's b, solved by Cramer's rule:
    //   total mass * a + coupling * b = push + centrifugal force
    //   coupling * a + inertia * b    = gravity's torque
    constexpr double kMoment = kPoleMass * kHalfLength;
    constexpr double kInertia = 4.0 / 3 * kMoment * kHalfLength;
    const double coupling = kMoment * std::cos(angle_);
    const double lever = kMoment * std::sin(angle_);
    const double force =
        (action[0] == 1 ? kPush : -kPush) + lever * angular_velocity_ * angular_velocity_;
    const double torque = lever * kGravity;
    const double determinant = kTotalMass * kInertia - coupling * coupling;

    position_ += kTimeStep * velocity_;
    angle_ += kTimeStep * angular_velocity_;
    velocity_ += kTimeStep * (force * kInertia - coupling * torque) / determinant;
    angular_velocity_ += kTimeStep * (kTotalMass * torque - coupling * force) / determinant;
    return {1, std::abs(position_) > kTrackEnd || std::abs(angle_) > kLargestLean};
  }

  void serialize_state(const Archive& archive) override {
    archive.field("position", position_);
    archive.field("velocity", velocity_);
    archive.field("angle", angle_);
    archive.field("angular_velocity", angular_velocity_);
  }

  double position_ = 0;
  double velocity_ = 0;
  double angle_ = 0;
  double angular_velocity_ = 0;
};

const Registration<TaskEntry> registration(entry_of<CartPole>());

}  // namespace
}  // namespace harl::gym
