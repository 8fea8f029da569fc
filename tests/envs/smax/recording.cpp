#include "tests/envs/smax/recording.hpp"

#include <algorithm>
#include <cstring>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "tests/support/files.hpp"

namespace harl::testing {
namespace {

template <class T>
std::vector<float> read_row(const StoredArray& array, int row) {
  const size_t row_bytes = array.bytes.size() / array.shape.at(0);
  std::vector<T> values(row_bytes / sizeof(T));
  std::memcpy(values.data(), &array.bytes.at(row * row_bytes), row_bytes);
  return {values.begin(), values.end()};
}

}  // namespace

SmaxRecording::SmaxRecording(const std::filesystem::path& path) : name(path.stem()) {
  const std::string content = read_file(path);
  uint64_t header_size = 0;
  std::memcpy(&header_size, content.data(), sizeof header_size);
  Json header = Json::parse(content.substr(sizeof header_size, header_size));
  const auto data = std::as_bytes(std::span(content)).subspan(sizeof header_size + header_size);

  env_args = header.at("__metadata__").at("env_args");
  header.erase("__metadata__");
  for (const auto& [array, entry] : header.items()) {
    const std::vector<int64_t> ends = entry.at("data_offsets");
    arrays_[array] = {
        entry.at("dtype"), entry.at("shape"), {data.begin() + ends[0], data.begin() + ends[1]}};
  }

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

std::vector<float> SmaxRecording::floats(const std::string& array, int row) const {
  const StoredArray& stored = arrays_.at(array);
  if (stored.type == "U8") return read_row<uint8_t>(stored, row);
  return stored.type == "I32" ? read_row<int32_t>(stored, row) : read_row<float>(stored, row);
}

std::vector<int> SmaxRecording::integers(const std::string& array, int row) const {
  const std::vector<float> values = floats(array, row);
  return {values.begin(), values.end()};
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

std::vector<float> state_of(Stepper& game, int agent) {
  std::vector<float> values(game.spec().state->value_count(), -7);
  game.environment().observe_state(agent, {values});
  return values;
}

std::vector<uint8_t> mask_of(Stepper& game, int agent) {
  std::vector<uint8_t> mask(game.spec().agents.at(agent).action.mask_width(), 7);
  game.environment().available_actions(agent, mask);
  return mask;
}

}  // namespace harl::testing
