#include "envs/mujoco/single_agent.hpp"

#include <numeric>

#include "envs/gym/task.hpp"
#include "envs/mujoco/drawing.hpp"
#include "envs/mujoco/robot.hpp"
#include "envs/mujoco/task_options.hpp"
#include "envs/mujoco/view.hpp"

namespace harl::mujoco {
namespace {

constexpr int kTimeLimit = 1000;

std::vector<int> all_motors(const mjModel& model) {
  std::vector<int> motors(model.nu);
  std::iota(motors.begin(), motors.end(), 0);
  return motors;
}

class WholeRobot : public gym::SingleAgentTask {
 public:
  WholeRobot(const Scenario& scenario, const Model& model, const View& view, bool raw_actions,
             const std::map<std::string, std::string>& settled)
      : SingleAgentTask(scenario.name(), Space::unbounded(view.size()),
                        motor_space(*model, all_motors(*model)), kTimeLimit, raw_actions),
        robot_(scenario, model),
        view_(view) {
    set_settled_options(settled);
  }

  void observe(int /*agent*/, const ObservationSlot& slot) const override {
    view_.read(robot_.simulation(), slot.values);
  }

  void draw(Frame& frame) override {
    draw_robot(robot_, {all_motors(robot_.simulation().model())}, frame);
  }

 private:
  void start(RandomStream& random) override { robot_.reset(random); }

  Result advance(std::span<const float> action) override {
    std::ranges::copy(action, robot_.simulation().controls().begin());
    const auto [reward, fell] = robot_.step();
    return {reward, fell};
  }

  void serialize_state(const Archive& archive) override { robot_.simulation().serialize(archive); }

  Robot robot_;
  View view_;
};

}  // namespace

EnvironmentFactory configure_single_agent(const Scenario& scenario, const Config& config) {
  return [scenario, model = load_model(scenario, capsule_inertia(config, scenario.version)),
          view = whole_view(scenario), raw = charges_raw_actions(config, scenario.version),
          settled = settled_options(config, scenario.version)] {
    return std::make_unique<WholeRobot>(scenario, model, view, raw, settled);
  };
}

}  // namespace harl::mujoco
