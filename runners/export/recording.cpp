#include "runners/export/recording.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace harl {
namespace {

/// The index of each part's 1, or -1 where there is none, as for an agent that observed nothing.
std::vector<float> indices_of(std::span<const float> one_hot, const std::vector<int>& counts) {
  std::vector<float> indices;
  for (const int count : counts) {
    const auto index = std::ranges::find(one_hot.first(count), 1) - one_hot.begin();
    indices.push_back(index < count ? static_cast<float>(index) : -1);
    one_hot = one_hot.subspan(count);
  }
  return indices;
}

}  // namespace

/// Appends rows to the arrays whose names have a prefix.
class Recording::Rows {
 public:
  Rows(StoredArrays& arrays, std::string prefix) : arrays_(arrays), prefix_(std::move(prefix)) {}

  template <Storable T>
  void add(const std::string& name, std::span<const T> row, const std::vector<int64_t>& shape) {
    StoredArray& array = arrays_[prefix_ + name];
    if (array.shape.empty()) {
      array = {std::string(stored_type<T>()), shape};
      array.shape.insert(array.shape.begin(), 0);
    }
    ++array.shape[0];
    const std::span<const std::byte> bytes = std::as_bytes(row);
    array.bytes.insert(array.bytes.end(), bytes.begin(), bytes.end());
  }

  template <Storable T>
  void add_scalar(const std::string& name, T value) {
    add<T>(name, std::array{value}, {});
  }

  /// An element of a space: a Box's values, or indices.
  void add_element(const std::string& name, std::span<const float> values, const Space& space) {
    if (space.kind() == Space::Kind::kBox) return add(name, values, row_type(space).shape);
    add<int64_t>(name, std::vector<int64_t>(values.begin(), values.end()), row_type(space).shape);
  }

 private:
  StoredArrays& arrays_;
  std::string prefix_;
};

Recording::Recording(const TaskSpec& task, int envs)
    : task_(task), arrays_(envs), episode_lengths_(envs) {
  for (const AgentSpec& agent : task.agents) {
    fields_.push_back(observation_fields(agent.observation));
    action_fields_.push_back(fields_of(agent.action, "action"));
  }
}

void Recording::add_step(const Trajectories& steps, int env) {
  for (int agent = 0; agent < task_.agent_count(); ++agent) {
    Rows rows(arrays_[env], task_.agents[agent].name + "/");
    add_agent(steps.agents[agent], agent, env, rows);
  }
  Rows common(arrays_[env], "");
  const AgentTrajectories& any = steps.agents[0];
  common.add_scalar<uint8_t>("episode_start", any.masks(0, env) == 0);
  ++episode_lengths_[env];
  if (any.masks(1, env) != 0) return;
  common.add_scalar("episode_length", std::exchange(episode_lengths_[env], 0));
  common.add_scalar<uint8_t>("episode_truncated", any.bad_masks(1, env) == 0);
}

void Recording::add_agent(const AgentTrajectories& steps, int agent, int env, Rows& rows) const {
  std::span<const float> values = steps.obs.values.row(0, env);
  std::span<const uint8_t> pixels = steps.obs.pixels.row(0, env);
  for (const auto& [name, space] : fields_[agent]) {
    if (space.kind() == Space::Kind::kImage) {
      rows.add(name, pixels.first(space.pixel_count()), row_type(space).shape);
    } else if (space.counts().empty()) {
      rows.add_element(name, values.first(space.value_count()), space);
    } else {
      rows.add_element(name, indices_of(values, space.counts()), space);
    }
    values = values.subspan(space.value_count());
    pixels = pixels.subspan(space.pixel_count());
  }
  if (!steps.available_actions.empty()) {
    rows.add("available_actions", steps.available_actions.row(0, env),
             {steps.available_actions.width()});
  }

  const std::span<const float> chosen = steps.actions.row(0, env);
  std::vector<float> action(chosen.begin(), chosen.end());
  task_.agents[agent].action.clip(action);
  std::span<const float> numbers = action;
  for (const auto& [name, space] : action_fields_[agent]) {
    rows.add_element(name, numbers.first(space.action_width()), space);
    numbers = numbers.subspan(space.action_width());
  }
  rows.add_scalar("reward", steps.rewards(0, env));
  rows.add_scalar<uint8_t>("active", steps.active_masks(0, env) != 0);
}

StoredArrays Recording::take_arrays() {
  StoredArrays joined;
  for (StoredArrays& own : arrays_) {
    for (auto& [name, part] : std::exchange(own, {})) {
      StoredArray& whole = joined[name];
      if (whole.shape.empty()) {
        whole = std::move(part);
        continue;
      }
      whole.shape[0] += part.shape[0];
      whole.bytes.insert(whole.bytes.end(), part.bytes.begin(), part.bytes.end());
    }
  }
  return joined;
}

}  // namespace harl
