#include "harl/core/spaces/task_spec.hpp"

#include <algorithm>
#include <numeric>

#include "harl/core/util/text.hpp"

namespace harl {
namespace {

/// Teammates whose observations are equally wide are of one kind. One that observes only zeros, as
/// the dead do, is absent.
Entities observers_as_entities(const std::vector<AgentSpec>& agents) {
  Entities entities;
  int column = 0;
  for (const AgentSpec& agent : agents) {
    const int width = agent.observation.value_count();
    if (width == 0) continue;
    const std::string name = text("{}_{}", agent.team, width);
    auto kind = std::ranges::find(entities.kinds, name, &EntityKind::name);
    if (kind == entities.kinds.end()) {
      kind = entities.kinds.insert(kind, {.name = name, .present_if = std::vector<int>(width)});
      std::iota(kind->present_if.begin(), kind->present_if.end(), 0);
    }
    ++kind->count;
    for (int i = 0; i < width; ++i) kind->columns.push_back(column++);
  }
  return entities;
}

}  // namespace

std::vector<std::string> TaskSpec::agent_names() const {
  std::vector<std::string> names;
  names.reserve(agents.size());
  for (const AgentSpec& agent : agents) names.push_back(agent.name);
  return names;
}

Space TaskSpec::state_space() const {
  if (state) return *state;
  std::vector<std::pair<std::string, Space>> parts;
  parts.reserve(agents.size());
  for (const AgentSpec& agent : agents) parts.emplace_back(agent.name, agent.observation);
  return Space::dict(parts).with_entities(observers_as_entities(agents));
}

}  // namespace harl
