#include "runners/train/resume_rules.hpp"

#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

std::vector<std::string> changeable_keys() {
  return split(
      "num_env_steps stop_return torch_threads device cuda backend checkpoint_interval "
      "checkpoint_minutes keep_checkpoints plugin factory python trust_code workers "
      "step_timeout start_timeout save_clips clip_episodes clip_format clip_size clip_fps "
      "clip_speed eval_episode_limit loggers logger_project callable callable_id",
      ' ');
}

constexpr std::string_view kAdvice =
    "To train on with other options, start a new run with --model_dir";

/// Keys that only `present` has are options of a later release, at their defaults.
void compare(const Json& saved, const Json& present, const std::string& prefix) {
  for (const auto& [key, value] : saved.items()) {
    const Json now = present.is_object() ? present.value(key, Json()) : Json();
    const bool is_section = (prefix.empty() && key != "teams") || prefix == "algo_args." ||
                            prefix.starts_with("frozen.");
    if (is_section && value.is_object()) {
      compare(value, now, prefix + key + ".");
    } else if (nlohmann::json(now) != nlohmann::json(value) && !find_name(key, changeable_keys())) {
      throw ConfigError(text("{}{} was {} and is now {}. {}", prefix, key,
                             in_quotes(json_text(value)), in_quotes(json_text(now)), kAdvice));
    }
  }
}

}  // namespace

void require_resumable(const Setting& setting) {
  if (find_name(split(setting.key, '.').back(), changeable_keys())) return;
  throw ConfigError(text("resume cannot change {}; it takes {}. {}", in_quotes(setting.key),
                         join(changeable_keys()), kAdvice));
}

void require_same_run(const Json& saved, const Json& present) {
  Json whole = saved;
  if (!whole.is_object()) throw ConfigError("the saved config is not a JSON object");
  whole.emplace("teams", nullptr);  // A config without teams lacks the key.
  whole.erase("format_version");
  whole.erase("python_parts");
  // A callable that is given again may describe itself otherwise, as long as the weights fit it.
  if (whole["env_args"].is_object()) whole["env_args"].erase("callable_description");
  compare(whole, present, "");
}

}  // namespace harl
