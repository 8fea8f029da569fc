// Options that are read while a run is set up, but have no effect in it.
#include "harl/core/util/text.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

std::string warnings(const std::string& flags) {
  return join(Session("hidden_sizes=4 " + flags).experiment.unused_settings(), "; ");
}

TEST_CASE("state_type has an effect only with a centralised critic") {
  CHECK(warnings("algo=ippo state_type=FP") == "flags 0: state_type has no effect in this run");
  CHECK(warnings("algo=mappo state_type=FP").empty());
  CHECK(warnings("algo=ippo teams.red.agents=agent_0 teams.red.algo=happo state_type=FP").empty());
}

TEST_CASE("pad_agents has an effect only on unlike agents") {
  CHECK(warnings("pad_agents=1") == "flags 0: pad_agents has no effect in this run");
  CHECK(warnings("pad_agents=1 scenario=simple_speaker_listener_v3").empty());
}

TEST_CASE("the options of a network have no effect on a team without one") {
  const std::string red = "teams.red.agents=agent_0 teams.red.activation_func=tanh";
  CHECK(warnings(red + R"( scripted={"agent_0":"random"})") ==
        "flags 0, team 'red': activation_func has no effect in this run");
  CHECK(warnings(red).empty());
}

}  // namespace
}  // namespace harl::testing
