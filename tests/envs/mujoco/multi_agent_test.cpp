#ifdef HARL_HAS_MUJOCO

#include <set>

#include <nlohmann/json.hpp>

#include "envs/mujoco/robot.hpp"
#include "harl/core/util/errors.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

using JointActions = std::vector<std::vector<float>>;
using Names = std::vector<std::string>;

Stepper make_game(const std::string& scenario, const std::string& partition,
                  Json env_args = Json::object()) {
  env_args["scenario"] = scenario;
  env_args["agent_conf"] = partition;
  return {"mamujoco", env_args.dump()};
}

JointActions no_actions(const TaskSpec& spec) {
  JointActions actions;
  for (const AgentSpec& agent : spec.agents) actions.emplace_back(agent.action.action_width());
  return actions;
}

JointActions random_actions(const TaskSpec& spec, RandomStream& random) {
  JointActions actions = no_actions(spec);
  for (size_t agent = 0; agent < actions.size(); ++agent) {
    const float bound = spec.agents[agent].action.high()[0];
    for (float& action : actions[agent]) action = random.uniform(-bound, bound);
  }
  return actions;
}

/// For each agent, MuJoCo's names of the joints that get a force when it alone acts.
Names driven_joints(Stepper& game, const mjModel& model) {
  Names driven;
  for (int agent = 0; agent < game.spec().agent_count(); ++agent) {
    JointActions actions = no_actions(game.spec());
    std::ranges::fill(actions[agent], 0.25);
    game.reset();
    game.step(actions);
    std::vector<double> forces(model.nv);
    Archive::restoring_from(game.saved()).field("qfrc_actuator", forces);
    Names joints;
    for (int dof = 0; dof < model.nv; ++dof) {
      if (forces[dof] == 0) continue;
      joints.emplace_back(mj_id2name(&model, mjOBJ_JOINT, model.dof_jntid[dof]));
    }
    CHECK(joints.size() == actions[agent].size());
    driven.push_back(join(joints, " "));
  }
  return driven;
}

Names driven_joints(const std::string& scenario, const std::string& partition, const char* file) {
  Stepper game = make_game(scenario, partition);
  return driven_joints(game, *mujoco::load_model(file));
}

TEST_CASE("in every partition each joint is driven by exactly one agent") {
  for (const mujoco::Scenario& scenario : mujoco::all_scenarios()) {
    const mujoco::Model model = load_model(scenario);
    for (const mujoco::Partition& partition : scenario.body->partitions) {
      Stepper game = make_game(scenario.name(), partition.name);
      CAPTURE(game.spec().name);
      const Names joints = split(join(driven_joints(game, *model), " "), ' ');
      CHECK(joints.size() == model->nu);
      CHECK(std::set(joints.begin(), joints.end()).size() == model->nu);
    }
  }
}

TEST_CASE("a v5 agent drives the joints that its partition names") {
  CHECK(driven_joints("Ant-v5", "4x2", "ant.xml") ==
        Names{"hip_1 ankle_1", "hip_2 ankle_2", "hip_3 ankle_3", "hip_4 ankle_4"});
  CHECK(driven_joints("Ant-v5", "2x4", "ant.xml") ==
        Names{"hip_1 ankle_1 hip_2 ankle_2", "hip_3 ankle_3 hip_4 ankle_4"});
  CHECK(driven_joints("Ant-v5", "2x4d", "ant.xml") ==
        Names{"hip_1 ankle_1 hip_4 ankle_4", "hip_2 ankle_2 hip_3 ankle_3"});
  CHECK(driven_joints("HalfCheetah-v5", "2x3", "half_cheetah.xml") ==
        Names{"bthigh bshin bfoot", "fthigh fshin ffoot"});
  CHECK(driven_joints("Hopper-v5", "3x1", "hopper.xml") ==
        Names{"thigh_joint", "leg_joint", "foot_joint"});
  CHECK(
      driven_joints("Walker2d-v5", "2x3", "walker2d_v5.xml") ==
      Names{"thigh_joint leg_joint foot_joint", "thigh_left_joint leg_left_joint foot_left_joint"});
  CHECK(driven_joints("Swimmer-v5", "2x1", "swimmer.xml") == Names{"motor1_rot", "motor2_rot"});
  CHECK(
      driven_joints("Humanoid-v5", "9|8", "humanoid.xml")[1] ==
      "right_hip_x right_hip_z right_hip_y right_knee left_hip_x left_hip_z left_hip_y left_knee");
}

TEST_CASE("v2 agents take the motors in the model's order, as in HARL") {
  CHECK(driven_joints("Ant-v2", "4x2", "ant.xml") ==
        Names{"hip_4 ankle_4", "hip_1 ankle_1", "hip_2 ankle_2", "hip_3 ankle_3"});
  CHECK(driven_joints("Ant-v2", "2x4", "ant.xml") == driven_joints("Ant-v2", "2x4d", "ant.xml"));
  CHECK(driven_joints("Humanoid-v2", "9|8", "humanoid.xml")[1] ==
        "left_hip_y left_knee right_shoulder1 right_shoulder2 right_elbow left_shoulder1 "
        "left_shoulder2 left_elbow");
}

void check_alike(Stepper& a, Stepper& b) {
  REQUIRE(a.saved() == b.saved());
  for (int agent = 0; agent < a.spec().agent_count(); ++agent) {
    REQUIRE(a.observation(agent) == b.observation(agent));
  }
}

void check_exact_restore(const std::string& family, const Json& env_args) {
  Stepper game(family, env_args.dump(), 1);
  CAPTURE(game.spec().name);
  RandomStream random(2);
  // Long enough for every body that has a floor to land on it.
  for (int step = 0; step < 30; ++step) game.step(random_actions(game.spec(), random));

  Stepper copy(family, env_args.dump(), 3);
  copy.environment().serialize(Archive::restoring_from(game.saved()));
  check_alike(game, copy);
  for (int step = 0; step < 20; ++step) {
    const JointActions actions = random_actions(game.spec(), random);
    game.step(actions);
    copy.step(actions);
    REQUIRE(game.rewards == copy.rewards);
    REQUIRE(game.terminated == copy.terminated);
    check_alike(game, copy);
  }
}

TEST_CASE("a restored MuJoCo task is observed alike at once, and goes on bit for bit") {
  for (const mujoco::Scenario& scenario : mujoco::all_scenarios()) {
    check_exact_restore("gym", {{"scenario", scenario.name()}});
    check_exact_restore("mamujoco", {{"scenario", scenario.name()},
                                     {"agent_conf", scenario.body->partitions[0].name}});
  }
}

TEST_CASE("a MuJoCo episode owes nothing to the one before it") {
  Stepper used = make_game("Humanoid-v5", "9|8");
  Stepper fresh = make_game("Humanoid-v5", "9|8");
  RandomStream random(4);
  for (int step = 0; step < 30; ++step) used.step(random_actions(used.spec(), random));
  used.reset();
  fresh.reset();
  check_alike(used, fresh);
}

TEST_CASE("episode_limit cuts a mamujoco episode") {
  Stepper game = make_game("HalfCheetah-v2", "2x3", {{"episode_limit", 3}});
  for (int step = 1; step <= 3; ++step) {
    game.step(no_actions(game.spec()));
    CHECK(game.truncated == std::vector<uint8_t>(2, step == 3));
    CHECK(game.terminated == std::vector<uint8_t>(2, 0));
  }
}

TEST_CASE("with agent_obsk null, every v5 agent sees the single-agent observation") {
  const Stepper game = make_game("Hopper-v5", "3x1", {{"agent_obsk", nullptr}});
  const Stepper single("gym", R"({"scenario": "Hopper-v5"})");
  for (int agent = 0; agent < 3; ++agent) CHECK(game.observation(agent) == single.observation(0));
}

TEST_CASE("agent_obsk is noted as having an effect in v5 alone") {
  const EnvironmentFamily& family = Registry<EnvironmentFamily>::find("mamujoco");
  for (const std::string version : {"-v2", "-v5"}) {
    const Json document = {{"env_args", {{"agent_obsk", 2}, {"scenario", "Walker2d" + version}}}};
    const Config config(environment_options(family), settings_from_json(document, "test"));
    family.configure(config);
    CHECK(config.used_setting(0) == (version == "-v5"));
  }
}

TEST_CASE("mamujoco tasks share their reward, and have names that suit a folder") {
  const Stepper standard("mamujoco", "{}");
  CHECK(standard.spec().name == "Walker2d-v2-6x1");
  CHECK(standard.spec().rewards_are_shared);
  CHECK(make_game("Humanoid-v2", "9|8").spec().name == "Humanoid-v2-9_8");
  CHECK(make_game("Humanoid-v2", "9_8").spec().name == "Humanoid-v2-9_8");
  CHECK(make_game("Ant", "4x2", {{"agent_obsk", 1}}).spec().name == "Ant-v5-4x2-obsk1");
  CHECK(make_game("Ant", "4x2", {{"agent_obsk", nullptr}}).spec().name == "Ant-v5-4x2-full");
}

TEST_CASE("an unknown MuJoCo scenario or partition lists the valid ones") {
  CHECK_FAILS(ConfigError, make_game("Ant-v4", "4x2"), "Ant-v2, Ant-v5, HalfCheetah-v2");
  CHECK_FAILS(ConfigError, make_game("Ant-v2", "3x3"), "2x4, 2x4d, 4x2, 8x1");
  CHECK_FAILS(ConfigError, make_game("Ant-v5", "4x2", {{"agent_obsk", -1}}), "at least 0");
}

}  // namespace
}  // namespace harl::testing

#endif
