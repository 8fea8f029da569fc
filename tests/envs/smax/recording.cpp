#include "tests/envs/smax/recording.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "tests/support/files.hpp"

namespace harl::testing {

SmaxRecording::SmaxRecording(const std::filesystem::path& path)
    : RecordedArrays(path), env_args(metadata.at("env_args")) {
  const Json options = Json::parse(env_args);
  map = &smax::find_map(options.at("map_name").get<std::string>());
  deadly_walls = options.value("walls_cause_death", true);
  if (options.value("attack_mode", "") == "random") attack_mode = smax::AttackMode::kRandom;
}

const std::vector<SmaxRecording>& SmaxRecording::all() {
  static const std::vector<SmaxRecording> recordings = [] {
    std::vector<SmaxRecording> found;
    for (const std::string& map_name : smax::map_names()) {
      found.emplace_back(data_path("smax/" + map_name + ".safetensors"));
    }
    found.emplace_back(data_path("smax/other_rules.safetensors"));
    return found;
  }();
  return recordings;
}

StoredArrays SmaxRecording::state(const std::string& when, int step) const {
  StoredArrays fields;
  const Archive archive = Archive::saving_to(fields);
  for (const char* field :
       {"x", "y", "health", "cooldown", "enemy.destination_x", "enemy.destination_y"}) {
    archive.field(field, floats(when + "." + field, step));
  }
  archive.field("enemy.target", integers(when + ".enemy.target", step));
  archive.field("kind", integers("kind", step));
  std::vector<int> actions = integers("action", step);
  archive.field("ally_action", std::span(actions).first(map->allies));
  archive.field("enemy_action", std::span(actions).subspan(map->allies));
  int played = integers("step", step)[0] + (when == "after" ? 1 : 0);
  archive.bounded_field("step", played, 0, played);

  // The original's enemy picks its destinations in the first step, and ours just before it.
  if (played == 0) {
    smax::Battle start(*map, deadly_walls);
    start.serialize(Archive::restoring_from(fields));
    smax::HeuristicEnemy enemy(*map, attack_mode);
    enemy.begin(start);
    std::erase_if(fields, [](const auto& field) { return field.first.starts_with("enemy."); });
    enemy.serialize(archive.scope("enemy"));
  }
  return fields;
}

smax::Battle SmaxRecording::battle(const std::string& when, int step) const {
  smax::Battle restored(*map, deadly_walls);
  restored.serialize(Archive::restoring_from(state(when, step)));
  return restored;
}

smax::HeuristicEnemy SmaxRecording::enemy_before(int step) const {
  smax::HeuristicEnemy restored(*map, attack_mode);
  restored.serialize(Archive::restoring_from(state("before", step)).scope("enemy"));
  return restored;
}

void SmaxRecording::restore(Stepper& game, const std::string& when, int step) const {
  game.environment().serialize(Archive::restoring_from(state(when, step)));
}

std::vector<std::vector<float>> SmaxRecording::ally_actions(int step) const {
  const std::vector<float> actions = floats("action", step);
  std::vector<std::vector<float>> allies(map->allies);
  for (int ally = 0; ally < map->allies; ++ally) allies[ally] = {actions[ally]};
  return allies;
}

}  // namespace harl::testing
