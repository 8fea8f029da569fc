#include "harl/models/network_kind.hpp"

namespace harl {
namespace {

constexpr std::string_view kStandard = "standard";

std::vector<std::string> network_names() {
  std::vector<std::string> names = Registry<NetworkKind>::names();
  names.emplace(names.begin(), kStandard);
  return names;
}

OptionGroup options("algo_args.model", Applies::kToEveryTeam);
const Option<std::string> kActorNetwork(options, "actor_network", std::string(kStandard),
                                        "An actor's first layers: the standard ones, a network for "
                                        "entities, or a module that a plugin registers.",
                                        one_of(network_names));
const Option<std::string> kCriticNetwork(options, "critic_network", std::string(kStandard),
                                         "The same for a critic.", one_of(network_names));

}  // namespace

const NetworkKind* network_kind(const Config& config, NetworkRole role) {
  const std::string name = config[role == NetworkRole::kActor ? kActorNetwork : kCriticNetwork];
  return name == kStandard ? nullptr : &Registry<NetworkKind>::find(name);
}

bool has_custom_network(const Config& config, NetworkRole role) {
  return network_kind(config, role) != nullptr;
}

}  // namespace harl
