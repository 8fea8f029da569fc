#include "runners/setup/starting_weights.hpp"

#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"
#include "runners/storage/model_folder.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

/// The config of the run that holds `models` or `models/best`; null for weights that stand alone.
Json config_beside(const fs::path& models) {
  fs::path run = (fs::absolute(models) / "..").lexically_normal();
  if (run.parent_path().filename() == "models") run = run.parent_path().parent_path();
  std::error_code unreadable;
  if (!fs::is_regular_file(run / "config.json", unreadable)) return {};
  return read_json(run / "config.json");
}

}  // namespace

Settings settings_implied_by_weights(const fs::path& models) {
  const Json config = config_beside(models);
  const auto stored = [&](const std::string& pointer) {
    const Json::json_pointer place(pointer);
    return config.contains(place) ? config.at(place) : Json();
  };
  Settings settings;
  const auto imply = [&](const std::string& key, const Json& value) {
    settings.push_back(Setting::written(key, value, "the starting weights"));
    settings.back().is_implied = true;
  };
  const auto keep = [&](const std::string& key, const Json& earlier, bool is_earlier) {
    const Json value = stored("/" + join(split(key, '.'), "/"));
    if (value.is_null() ? is_earlier : value == earlier) imply(key, earlier);
  };
  const bool is_version_1 = stored("/format_version") == 1;
  const bool has_earlier_networks = is_version_1 || holds_harl_models(models);
  keep("algo_args.model.action_scaling", false, has_earlier_networks);
  keep("algo_args.model.cnn_halving", false, has_earlier_networks);
  // These decide what the networks are given.
  keep("env_args.adapter_version", 1, is_version_1);
  keep("env_args.harl_wrapper", false, is_version_1);
  if (stored("/main_args/env") == "smac") keep("env_args.state_type", "EP", is_version_1);
  return settings;
}

}  // namespace harl
