#include "python/bindings/specs.hpp"

#include <nlohmann/json.hpp>

namespace harl::bindings {
namespace {

/// With its entities, as envs/python/entities.py takes them.
Json observation_json(const Space& space) {
  Json described = space_json(space);
  const Entities* entities = space.entities();
  if (entities == nullptr) return described;
  Json kinds = Json::array();
  for (const auto& [name, count, columns, constants, present_if, position] : entities->kinds) {
    kinds.push_back({{"name", name},
                     {"count", count},
                     {"columns", columns},
                     {"constants", constants},
                     {"present_if", present_if},
                     {"position", position}});
  }
  described["entities"] = {
      {"kinds", kinds},
      {"own_position", entities->are_relative ? Json("origin") : Json(entities->own_position)}};
  return described;
}

Json agents_json(const std::vector<AgentSpec>& agents) {
  Json all = Json::array();
  for (const AgentSpec& agent : agents) all.push_back(agent_json(agent));
  return all;
}

}  // namespace

Json space_json(const Space& space) {
  using Kind = Space::Kind;
  switch (space.kind()) {
    case Kind::kBox:  // An infinite bound is written as null.
      return {{"kind", "box"}, {"low", space.low()}, {"high", space.high()}};
    case Kind::kDiscrete:
      return {{"kind", "discrete"}, {"counts", space.counts()}};
    case Kind::kMultiDiscrete:
      return {{"kind", "multi_discrete"}, {"counts", space.counts()}};
    case Kind::kMultiBinary:
      return {{"kind", "multi_binary"}, {"size", space.value_count()}};
    case Kind::kImage: {
      const ImageShape& shape = space.images().front();
      return {{"kind", "image"}, {"shape", {shape.height, shape.width, shape.channels}}};
    }
    case Kind::kDict:
      break;
  }
  Json parts = Json::array();
  for (size_t index = 0; index < space.parts().size(); ++index) {
    parts.push_back(Json::array({space.names()[index], space_json(space.parts()[index])}));
  }
  return {{"kind", "dict"}, {"parts", parts}};
}

Json agent_json(const AgentSpec& agent) {
  return {{"name", agent.name},
          {"team", agent.team},
          {"observation", observation_json(agent.observation)},
          {"action", space_json(agent.action)},
          {"masked", agent.has_action_mask}};
}

Json task_json(const TaskSpec& task) {
  return {{"name", task.name},
          {"agents", agents_json(task.agents)},
          {"unpadded_agents", agents_json(task.unpadded_agents)},
          {"state", observation_json(task.state_space())},
          {"state_per_agent", task.state_per_agent},
          {"rewards_are_shared", task.rewards_are_shared},
          {"takes_unclipped_actions", task.takes_unclipped_actions},
          {"takes_turns", task.takes_turns},
          {"statistics", task.statistics},
          {"description", task.description}};
}

}  // namespace harl::bindings
