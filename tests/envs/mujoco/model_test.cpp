#ifdef HARL_HAS_MUJOCO

#include "envs/mujoco/model.hpp"

#include <algorithm>
#include <numbers>

#include "envs/mujoco/robot.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

using doctest::Approx;
using mujoco::CapsuleInertia;

TEST_CASE("cylinders give the masses that MuJoCo 2.1 reports for Hopper") {
  const mujoco::Model model = mujoco::load_model("hopper.xml", CapsuleInertia::kCylinder);
  const std::vector<double> masses = {0, 3.53429174, 3.92699082, 2.71433605, 5.0893801};
  for (size_t link = 0; link < masses.size(); ++link) {
    CHECK(model->body_mass[link] == Approx(masses[link]).epsilon(1e-8));
  }
  // The torso's cylinder has a radius of 0.05 and a length of 0.4 + 0.05.
  CHECK(model->body_inertia[3] == Approx(masses[1] * (3 * 0.05 * 0.05 + 0.45 * 0.45) / 12));
  CHECK(model->body_inertia[5] == Approx(masses[1] * 0.05 * 0.05 / 2));
  CHECK(mujoco::load_model("hopper.xml")->body_mass[1] == Approx(3.66519143));
}

TEST_CASE("a capsule that is given by its ends grows at both") {
  const mujoco::Model model = mujoco::load_model("ant.xml", CapsuleInertia::kCylinder);
  // The link runs from (0, 0, 0) to (0.2, 0.2, 0), with a radius of 0.08 and a density of 5.
  const mjtSize link = mj_name2id(model.get(), mjOBJ_BODY, "aux_1");
  const double length = 0.2 * std::numbers::sqrt2 + 0.08;
  CHECK(model->body_mass[link] == Approx(5 * std::numbers::pi * 0.08 * 0.08 * length));
  CHECK(model->body_ipos[3 * link] == Approx(0.1));
}

TEST_CASE("cylinders change every body's inertias, and none of its shapes") {
  for (const mujoco::Scenario& scenario : mujoco::all_scenarios()) {
    CAPTURE(scenario.name());
    const mujoco::Model exact = load_model(scenario);
    const mujoco::Model old = load_model(scenario, CapsuleInertia::kCylinder);
    REQUIRE(old->ngeom == exact->ngeom);
    const auto same = [&](auto field, mjtSize count) {
      return std::equal((*old).*field, (*old).*field + count, (*exact).*field);
    };
    CHECK(same(&mjModel::geom_type, old->ngeom));
    CHECK(same(&mjModel::geom_size, 3 * old->ngeom));
    CHECK(same(&mjModel::geom_pos, 3 * old->ngeom));
    CHECK_FALSE(same(&mjModel::body_inertia, 3 * old->nbody));
    CHECK(mj_getTotalmass(old.get()) == Approx(mj_getTotalmass(exact.get())).epsilon(0.1));
  }
}

TEST_CASE("capsule_inertia reaches the simulation") {
  const auto after_a_push = [](const std::string& env_args) {
    Stepper game("mamujoco", env_args);
    game.reset();
    game.step(std::vector<std::vector<float>>(6, {1}));
    return game.observation(0);
  };
  CHECK(after_a_push(R"({"capsule_inertia": "cylinder"})") == after_a_push("{}"));
  CHECK(after_a_push(R"({"capsule_inertia": "exact"})") != after_a_push("{}"));
}

}  // namespace
}  // namespace harl::testing

#endif
