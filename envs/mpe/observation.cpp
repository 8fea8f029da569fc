#include "envs/mpe/observation.hpp"

#include "envs/mpe/options.hpp"

namespace harl::mpe {
namespace {

const Option<std::optional<int>> kAgentNeighbors(
    options, "num_agent_neighbors", std::nullopt,
    "See only this many of the other agents, the nearest, in adversary, push, simple_spread_v4, "
    "tag and world_comm.",
    between(1, kMostPlaces));
const Option<std::optional<int>> kLandmarkNeighbors(
    options, "num_landmark_neighbors", std::nullopt,
    "See only this many of the landmarks, the nearest, in the scenarios that take "
    "num_agent_neighbors.",
    between(1, kMostPlaces));
const Option<std::optional<double>> kRadius(
    options, "radius", std::nullopt,
    "See only the agents and landmarks within this distance, in the scenarios that take "
    "num_agent_neighbors.",
    above(0));
const Option<std::string> kKnnMode(
    options, "knn_mode", "compact",
    "Where sight is limited. compact: what is seen comes first, nearest first. masked: every body "
    "keeps its place, with zeros while it is unseen.",
    one_of({"compact", "masked"}));

Sight read_sight(const Config& config, std::optional<int> most) {
  Sight sight{.most = most.value_or(0), .radius = config[kRadius].value_or(kUnlimited)};
  sight.compact = sight.limited() && config[kKnnMode] == "compact";
  return sight;
}

}  // namespace

Sight Sight::of_agents(const Config& config) { return read_sight(config, config[kAgentNeighbors]); }

Sight Sight::of_landmarks(const Config& config) {
  return read_sight(config, config[kLandmarkNeighbors]);
}

}  // namespace harl::mpe
