#include "envs/conformance.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

std::string speaker_listener(bool continuous, bool padded) {
  return text(R"({{"scenario": "simple_speaker_listener_v3", "continuous_actions": {}, )"
              R"("pad_agents": {}}})",
              continuous, padded);
}

TEST_CASE("padding widens unlike agents as HARL does, and leaves the state") {
  for (const bool continuous : {false, true}) {
    Stepper padded("pettingzoo_mpe", speaker_listener(continuous, true));
    Stepper plain("pettingzoo_mpe", speaker_listener(continuous, false));
    CHECK(padded.spec().agents[0].action.same_shape(plain.spec().agents[1].action));
    CHECK(padded.spec().state_space().value_count() == 14);
    using Moves = std::vector<std::vector<float>>;
    padded.step(continuous ? Moves{{0, 1, 0, 1, 1}, {0, 1, 0, 0, 0}} : Moves{{4}, {2}});
    plain.step(continuous ? Moves{{0, 1, 0}, {0, 1, 0, 0, 0}} : Moves{{0}, {2}});
    std::vector<float> widened = plain.observation(0);
    widened.resize(11);
    CHECK(padded.observation(0) == widened);
    CHECK(padded.observation(1) == plain.observation(1));

    const auto make = configure_environment("pettingzoo_mpe", speaker_listener(continuous, true));
    for (const ConformanceResult& result : check_conformance(make, 1)) CHECK(result.problem == "");
  }
}

}  // namespace
}  // namespace harl::testing
