#include "runners/setup/starting_weights.hpp"

#include <nlohmann/json.hpp>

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
  const bool is_earlier = holds_harl_models(models) || stored("/format_version") == 1;
  Settings settings;
  for (const std::string name : {"action_scaling", "cnn_halving"}) {
    const Json value = stored("/algo_args/model/" + name);
    if (value.is_null() ? !is_earlier : value != false) continue;
    settings.push_back(Setting::written("algo_args.model." + name, false, "the starting weights"));
    settings.back().is_implied = true;
  }
  return settings;
}

}  // namespace harl
