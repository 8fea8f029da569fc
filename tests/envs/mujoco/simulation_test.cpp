#ifdef HARL_HAS_MUJOCO

#include "envs/mujoco/simulation.hpp"

#include <cstdio>
#include <cstdlib>

#include <fcntl.h>
#include <unistd.h>

#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"

namespace harl::testing {
namespace {

constexpr const char* kVariable = "HARL_MUJOCO_MODELS";
constexpr const char* kHopper = R"({"scenario": "Hopper-v5"})";

/// An empty folder in place of Gymnasium's, for as long as the object lasts.
class OwnModels : public TemporaryFolder {
 public:
  OwnModels() { setenv(kVariable, path().c_str(), 1); }
  ~OwnModels() { setenv(kVariable, original.c_str(), 1); }

  const std::filesystem::path original = mujoco::models_folder();
};

/// Runs `action` in an empty folder, and returns what it printed and the files that it left.
template <class Action>
std::string traces_of(Action action) {
  const TemporaryFolder folder;
  const TemporaryFolder elsewhere;
  const std::filesystem::path printed = elsewhere.write("printed", "");
  const std::filesystem::path home = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  std::fflush(nullptr);
  const int out = dup(STDOUT_FILENO);
  const int err = dup(STDERR_FILENO);
  const int file = open(printed.c_str(), O_WRONLY);
  dup2(file, STDOUT_FILENO);
  dup2(file, STDERR_FILENO);
  action();
  std::fflush(nullptr);
  dup2(out, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);
  for (const int descriptor : {out, err, file}) close(descriptor);
  std::filesystem::current_path(home);

  std::string traces = read_file(printed);
  for (const auto& left : std::filesystem::directory_iterator(folder.path())) traces += left.path();
  return traces;
}

TEST_CASE("a diverged simulation is an error, and leaves no message or log file") {
  Stepper game("gym", kHopper);
  // MuJoCo finds the first in the velocities, and the second in the accelerations that follow.
  for (const double speed : {1e11, 1e9}) {
    game.set("qvel", std::vector<double>(6, speed));
    CHECK(traces_of([&] { CHECK_FAILS(NonFiniteError, game.step({{0, 0, 0}}), "diverged"); }) ==
          "");
    game.reset();
    CHECK_NOTHROW(game.step({{0, 0, 0}}));
  }
}

TEST_CASE("MuJoCo's fatal errors are exceptions, every time") {
  const mujoco::Model owner = mujoco::load_model("hopper.xml");
  mjModel unknown_integrator = *owner;
  unknown_integrator.opt.integrator = -1;
  for (int attempt = 0; attempt < 2; ++attempt) {
    mujoco::Simulation simulation(mujoco::Model(owner, &unknown_integrator));
    CHECK(traces_of([&] { CHECK_FAILS(RunError, simulation.advance(1), "integrator"); }) == "");
  }
}

TEST_CASE("HARL_MUJOCO_MODELS chooses the model files, and bad ones are named") {
  const OwnModels models;
  CHECK_FAILS(ConfigError, Stepper("gym", kHopper), "hopper.xml is missing");
  CHECK_FAILS(ConfigError, Stepper("mamujoco", "{}"), kVariable);

  models.write("hopper.xml", "<mujoco><nonsense/></mujoco>");
  CHECK(traces_of([] { CHECK_FAILS(ConfigError, Stepper("gym", kHopper), "nonsense"); }) == "");

  models.write("hopper.xml", read_file(models.original / "swimmer.xml"));
  CHECK_FAILS(ConfigError, Stepper("gym", kHopper), "Hopper-v5 needs 6 positions");

  models.write("hopper.xml", read_file(models.original / "hopper.xml"));
  const EnvironmentFactory make = configure_environment("gym", kHopper);
  std::filesystem::remove(models.path() / "hopper.xml");
  CHECK(make()->spec().name == "Hopper-v5");  // Copies use the model that was loaded once.
}

}  // namespace
}  // namespace harl::testing

#endif
