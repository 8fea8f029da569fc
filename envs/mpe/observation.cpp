#include "envs/mpe/observation.hpp"

#include <algorithm>
#include <tuple>

#include "envs/mpe/options.hpp"

namespace harl::mpe {
namespace {

const Option<std::optional<int>> kAgentNeighbors(
    options, "num_agent_neighbors", std::nullopt,
    "See only this many of the other agents, the nearest, in adversary, push, simple_spread_v4, "
    "tag and world_comm.",
    between(1, 3 * kMostBodies));
const Option<std::optional<int>> kLandmarkNeighbors(
    options, "num_landmark_neighbors", std::nullopt,
    "See only this many of the landmarks, the nearest, in the scenarios that take "
    "num_agent_neighbors.",
    between(1, 3 * kMostBodies));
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
  Sight sight{.most = most, .radius = config[kRadius].value_or(kUnlimited)};
  sight.compact = sight.limited() && config[kKnnMode] == "compact";
  return sight;
}

void apply_limits(const Sight& sight, std::vector<Sighting>& places) {
  std::ranges::sort(places, {}, [](const Sighting& place) {
    return std::tuple(!place.seen, place.offset.squared_length(), place.index);
  });
  const int most = sight.most.value_or(places.size());
  for (int rank = 0; rank < std::ssize(places); ++rank) {
    Sighting& place = places[rank];
    if (rank >= most || place.offset.length() > sight.radius) place = {.index = place.index};
  }
  if (sight.compact) {
    places.resize(most);
  } else {
    std::ranges::sort(places, {}, &Sighting::index);
  }
}

}  // namespace

Sight Sight::of_agents(const Config& config) { return read_sight(config, config[kAgentNeighbors]); }

Sight Sight::of_landmarks(const Config& config) {
  return read_sight(config, config[kLandmarkNeighbors]);
}

Sightings ObservationWriter::add_landmarks(const World& world, const Body& observer,
                                           const Sight& sight) {
  sightings_.clear();
  for (int index = 0; index < std::ssize(world.landmarks); ++index) {
    sightings_.emplace_back(index, true, world.landmarks[index].position - observer.position);
  }
  return add_sightings(sight);
}

Sightings ObservationWriter::add_others(const World& world, int observer, const Sight& sight,
                                        std::optional<FunctionRef<bool(const Agent&)>> is_hidden) {
  const Point origin = world.agents[observer].body.position;
  sightings_.clear();
  for (int index = 0; index < std::ssize(world.agents); ++index) {
    if (index == observer) continue;
    const Agent& other = world.agents[index];
    const bool seen = !is_hidden || !(*is_hidden)(other);
    sightings_.emplace_back(index, seen, seen ? other.body.position - origin : Point{});
  }
  return add_sightings(sight);
}

Sightings ObservationWriter::add_sightings(const Sight& sight) {
  if (sight.limited()) apply_limits(sight, sightings_);
  for (const Sighting& place : sightings_) add(place.offset);
  return sightings_;
}

}  // namespace harl::mpe
