#include "envs/python/description.hpp"

#include <limits>

#include <nlohmann/json.hpp>

namespace harl::python {
namespace {

/// JSON has no infinity, so null stands for no bound.
std::vector<float> read_bounds(const Json& bounds, float none) {
  std::vector<float> values;
  for (const Json& bound : bounds) values.push_back(bound.is_null() ? none : bound.get<float>());
  return values;
}

Space read_space(const Json& space) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::string kind = space.at("kind");
  if (kind == "box") {
    return Space::box(read_bounds(space.at("low"), -kInfinity),
                      read_bounds(space.at("high"), kInfinity));
  }
  if (kind == "discrete") return Space::discrete(space.at("counts").at(0));
  if (kind == "multi_discrete") return Space::multi_discrete(space.at("counts"));
  if (kind == "multi_binary") return Space::multi_binary(space.at("size"));
  if (kind == "image") {
    const Json& shape = space.at("shape");
    return Space::image({shape.at(0), shape.at(1), shape.at(2)});
  }
  std::vector<std::pair<std::string, Space>> parts;
  for (const Json& part : space.at("parts")) parts.emplace_back(part.at(0), read_space(part.at(1)));
  return Space::dict(parts);
}

Space read_observation(const Json& described) {
  Space space = read_space(described);
  if (!described.contains("entities")) return space;
  const Json& given = described.at("entities");
  Entities entities{.are_relative = given.at("are_relative"),
                    .own_position = given.at("own_position")};
  for (const Json& kind : given.at("kinds")) {
    entities.kinds.push_back({kind.at("name"), kind.at("count"), kind.at("columns"),
                              kind.at("constants"), kind.at("present_if"), kind.at("position")});
  }
  return space.with_entities(std::move(entities));
}

Rivalry read_rivalry(const Json& found) {
  Rivalry rivalry;
  rivalry.evidence = found.at("evidence").get<std::string>();
  for (const Json& side : found.at("sides")) {
    rivalry.sides.push_back({side.at(0).get<std::string>(), side.at(1).get<std::vector<int>>()});
  }
  return rivalry;
}

Json region_json(const SlotLayout::Region& region) { return {region.offset, region.count}; }

Json views_json(const std::vector<SlotLayout::View>& views) {
  Json all = Json::array();
  for (const auto& [values, pixels] : views) {
    all.push_back({{"values", region_json(values)}, {"pixels", region_json(pixels)}});
  }
  return all;
}

}  // namespace

TaskSpec read_spec(const Json& description) {
  TaskSpec spec{.name = description.at("name"),
                .state_per_agent = description.at("state_per_agent"),
                .rewards_are_shared = description.at("rewards_are_shared")};
  for (const Json& agent : description.at("agents")) {
    spec.agents.push_back({agent.at("name"), read_observation(agent.at("observation")),
                           read_space(agent.at("action")), agent.at("masked"), agent.at("team")});
  }
  if (!description.at("state").is_null()) spec.state = read_observation(description.at("state"));
  for (const Json& key : description.at("statistics")) {
    spec.statistics.push_back(key.get<std::string>());
  }
  if (const Json& rivalry = description.at("rivalry"); !rivalry.is_null()) {
    spec.rivalry = read_rivalry(rivalry);
  }
  spec.warnings = description.at("warnings").get<std::vector<std::string>>();
  spec.takes_turns = description.value("takes_turns", false);
  spec.description = json_text(description);
  return spec;
}

SlotLayout::SlotLayout(const TaskSpec& spec) {
  const auto add = [&](size_t count, size_t element_size) {
    const Region region{size, count};
    size += (count * element_size + sizeof(double) - 1) / sizeof(double) * sizeof(double);
    return region;
  };
  const auto add_view = [&](const Space& space) {
    return View{add(space.value_count(), sizeof(float)), add(space.pixel_count(), 1)};
  };
  size_t action_count = 0;
  for (const AgentSpec& agent : spec.agents) action_count += agent.action.action_width();
  actions = add(action_count, sizeof(float));
  statistics = add(spec.statistics.size(), sizeof(double));
  rewards = add(spec.agents.size(), sizeof(float));
  present = add(spec.agents.size(), 1);
  ending = add(1, 1);
  for (const AgentSpec& agent : spec.agents) {
    observations.push_back(add_view(agent.observation));
    masks.push_back(add(agent.has_action_mask ? agent.action.mask_width() : 0, 1));
  }
  for (int view = 0; spec.state && view < (spec.state_per_agent ? spec.agent_count() : 1); ++view) {
    states.push_back(add_view(*spec.state));
  }
}

Json SlotLayout::to_json() const {
  Json mask_regions = Json::array();
  for (const Region& mask : masks) mask_regions.push_back(region_json(mask));
  return {{"actions", region_json(actions)},
          {"statistics", region_json(statistics)},
          {"rewards", region_json(rewards)},
          {"present", region_json(present)},
          {"ending", region_json(ending)},
          {"observations", views_json(observations)},
          {"states", views_json(states)},
          {"masks", mask_regions},
          {"size", size}};
}

}  // namespace harl::python
