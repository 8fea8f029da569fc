#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/config/registry.hpp"
#include "harl/models/architecture.hpp"

namespace harl {

class NetworkModule;

enum class NetworkRole { kActor, kCritic };

/// Whether the config names a module in place of the standard layers.
bool has_custom_network(const Config& config, NetworkRole role);

/// What a network is made from. LibTorch's generator is seeded for it.
struct NetworkSetup {
  const Config& config;
  NetworkRole role;
  /// "the actor of agent_0", for messages.
  std::string owner;
  InputSpec input;
  /// If the input begins with the agents' observations joined, the width of each. That is so for a
  /// centralised critic whose environment has no state of its own.
  std::vector<int> observation_widths;
  /// An actor's.
  std::optional<Space> action{};
};

/// A module that `actor_network` and `critic_network` can name. A file includes custom_network.hpp
/// and registers one with `const Registration<NetworkKind> registration({...});`.
struct NetworkKind {
  static constexpr std::string_view kKind = "network";

  std::string name;
  std::string help;
  /// Makes a new module each time. Throws a ConfigError if it cannot read this input.
  std::function<NetworkModule(const NetworkSetup&)> make;
  OptionGroups options;
  /// For the framework: a built-in one has this in place of `make`.
  std::function<BaseLayout(const NetworkSetup&, const std::vector<OutputBlock>&)> layers{};
};

/// The one that the config names for this role; null for the standard layers.
const NetworkKind* network_kind(const Config& config, NetworkRole role);

}  // namespace harl
