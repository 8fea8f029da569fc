#include "harl/agents/scripts.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/users_code.hpp"

namespace harl {
namespace {

/// Calls `visit(part, its mask, its action)`. An empty mask stays so.
template <class Visit>
void for_each_part(const Space& space, std::span<const uint8_t> mask, std::span<float> action,
                   const Visit& visit) {
  space.for_each_action_part([&](const Space& part, int first, int entry) {
    visit(part, mask.empty() ? mask : mask.subspan(entry, part.mask_width()),
          action.subspan(first, part.action_width()));
  });
}

void keep_to_available(const Space& space, std::span<const uint8_t> mask, std::span<float> action) {
  if (space.kind() == Space::Kind::kBox || mask.empty()) return;
  for (size_t part = 0; part < action.size(); ++part) {
    if (space.counts().empty()) {
      action[part] *= mask[part];
      continue;
    }
    const std::span<const uint8_t> own = mask.first(space.counts()[part]);
    if (!own[action[part]]) action[part] = std::ranges::max_element(own) - own.begin();
    mask = mask.subspan(own.size());
  }
}

class ScriptedActor : public Actor {
 public:
  ScriptedActor(ScriptFunction script, Space space)
      : script_(std::move(script)), space_(std::move(space)) {}

  /// Its memory is the step of the episode.
  ActorWidths widths() const override { return {.rnn_state = 1}; }

  void act(ActorBuffer& agent, int t, Range envs, std::span<RandomStream> random,
           bool /*deterministic*/) const override {
    for (int env = envs.begin; env < envs.end; ++env) {
      const float step = agent.rnn_states(t, env) * agent.masks(t, env);
      agent.rnn_states(t + 1, env) = step + 1;
      const ScriptInput input{agent.obs.values.row(t, env), agent.obs.pixels.row(t, env),
                              agent.available_actions.row(t, env), static_cast<int>(step),
                              random[env]};
      call_users_code("script of", agent.name, [&] { script_(input, agent.actions.row(t, env)); });
      require_indices(space_, agent.actions.row(t, env), "script", agent.name);
      for_each_part(space_, input.available_actions, agent.actions.row(t, env), keep_to_available);
    }
  }

 private:
  ScriptFunction script_;
  Space space_;
};

int random_choice(int count, std::span<const uint8_t> mask, RandomStream& random) {
  if (mask.empty()) return random.below(count);
  int skipped = random.below(count - static_cast<int>(std::ranges::count(mask, 0)));
  return std::ranges::find_if(mask, [&](uint8_t open) { return open && skipped-- == 0; }) -
         mask.begin();
}

void draw_at_random(const Space& space, std::span<const uint8_t> mask, std::span<float> action,
                    RandomStream& random) {
  for (size_t part = 0; part < action.size(); ++part) {
    if (!space.counts().empty()) {
      const size_t width = mask.empty() ? 0 : space.counts()[part];
      action[part] = random_choice(space.counts()[part], mask.first(width), random);
      mask = mask.subspan(width);
    } else if (space.kind() == Space::Kind::kMultiBinary) {
      action[part] = random.below(2);
    } else if (std::isfinite(space.high()[part] - space.low()[part])) {
      action[part] = random.uniform(space.low()[part], space.high()[part]);
    } else {
      action[part] = random.normal();
    }
  }
}

ScriptFunction make_random(const AgentSpec& agent) {
  return [space = agent.action](const ScriptInput& input, std::span<float> action) {
    for_each_part(space, input.available_actions, action,
                  [&](const Space& part, auto mask, auto numbers) {
                    draw_at_random(part, mask, numbers, input.random);
                  });
  };
}

const Registration<Script> registration(
    {"random", "Uniform over the available actions; normal where a Box has no bounds.",
     make_random});

bool holds(const Space& space, const Json& action) {
  if (action.is_object() || std::ssize(action) != space.action_width()) return false;
  std::vector<float> numbers;
  for (const Json& element : action) {  // A single number iterates over itself.
    if (!element.is_number()) return false;
    numbers.push_back(element.get<float>());
  }
  std::vector<float> clipped = numbers;
  space.clip(clipped);
  return clipped == numbers && !space.stray_index(numbers);
}

ScriptFunction make_cycle(const Json& list, const AgentSpec& agent) {
  std::vector<std::vector<float>> actions;
  for (const Json& action : list) {
    if (!holds(agent.action, action)) {
      throw ConfigError(text("scripted: {} is not an action of {}, whose space is {}",
                             in_quotes(json_text(action)), agent.name, agent.action.describe()));
    }
    actions.emplace_back(action.begin(), action.end());
  }
  return [actions](const ScriptInput& input, std::span<float> action) {
    std::ranges::copy(actions[input.step % actions.size()], action.begin());
  };
}

}  // namespace

void require_indices(const Space& space, std::span<const float> action, std::string_view chooser,
                     const std::string& agent) {
  if (const std::optional<float> stray = space.stray_index(action)) {
    throw RunError(text("the {} of {} chose {}, which is no action of {}", chooser, agent, *stray,
                        space.describe()));
  }
}

std::unique_ptr<Actor> make_scripted_actor(const Json& script, const AgentSpec& agent) {
  if (!script.is_string() && (!script.is_array() || script.empty())) {
    throw ConfigError(text("scripted: {} for {} must be a list of actions or one of {}",
                           in_quotes(json_text(script)), agent.name,
                           join(Registry<Script>::names())));
  }
  return std::make_unique<ScriptedActor>(
      script.is_string() ? Registry<Script>::find(script.get<std::string>()).make(agent)
                         : make_cycle(script, agent),
      agent.action);
}

}  // namespace harl
