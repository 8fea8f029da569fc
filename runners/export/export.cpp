#include "runners/export/export.hpp"

#include <algorithm>
#include <map>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "runners/export/harl_config.hpp"
#include "runners/export/harl_weights.hpp"
#include "runners/export/onnx_actor.hpp"
#include "runners/storage/state_dict.hpp"
#include "runners/version.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

/// The version of export.json, and of the ONNX actors' inputs and outputs.
constexpr int kExportVersion = 1;

/// Each file's path within the folder, and its content.
using Files = std::vector<std::pair<std::string, std::string>>;

Json describe(const std::vector<OnnxGraph::Port>& ports) {
  static const std::map<std::string, std::string> kNumpyNames = {
      {"F32", "float32"}, {"I64", "int64"}, {"U8", "uint8"}};
  Json described = Json::object();
  for (const auto& [name, row] : ports) {
    described[name] = {{"dtype", kNumpyNames.at(row.type)}, {"shape", row.shape}};
  }
  return described;
}

Json add_onnx(const Roster& roster, std::span<const SavedActor> actors, Files& files) {
  const TaskSpec& task = roster.task();
  Json agents = Json::array();
  for (const AgentSpec& agent : task.agents) {
    agents.push_back({{"name", agent.name},
                      {"observation", agent.observation.describe()},
                      {"action", agent.action.describe()},
                      {"onnx", nullptr}});
  }
  for (const SavedActor& actor : actors) {
    std::vector<int> together = roster.agents_in_turn(roster.team_of(actor.index));
    const bool is_alone = !std::ranges::binary_search(together, actor.index);
    if (is_alone) together = {actor.index};
    if (together.front() != actor.index) continue;
    std::vector<const SavedActor*> members;
    members.reserve(together.size());
    for (const int index : together)
      members.push_back(&*std::ranges::find(actors, index, &SavedActor::index));

    const std::string name = text("{}_agent{}", is_alone ? "actor" : "team", actor.index);
    const OnnxGraph graph = onnx_actors(members);
    files.emplace_back(text("onnx/{}.onnx", name), graph.model(name));
    for (const int index : together) {
      agents[index].update({{"onnx", files.back().first},
                            {"inputs", describe(graph.inputs())},
                            {"outputs", describe(graph.outputs())}});
    }
  }
  return agents;
}

Json add_harl(SavedPolicy& policy, std::span<const SavedActor> actors, const fs::path& folder,
              Files& files) {
  const std::vector<std::string> obstacles = harl_obstacles(policy.roster(), actors);
  std::vector<std::string> notes;
  if (obstacles.empty()) {
    Json config = harl_config(policy.experiment(), notes);
    config["algo_args"]["train"]["model_dir"] =
        fs::weakly_canonical(fs::absolute(folder)) / "models";
    // HARL's agents share one actor or none.
    config["algo_args"]["algo"]["share_param"] =
        actors.size() > 1 && std::ranges::all_of(actors, [&](const SavedActor& actor) {
          return actor.architecture == actors[0].architecture;
        });
    for (const auto& [stem, arrays] : harl_weights(policy, actors, notes)) {
      files.emplace_back(text("models/{}.pt", stem), to_state_dict(arrays));
    }
    files.emplace_back("config.json", json_text(config, 2) + "\n");
  }
  return {{"written", obstacles.empty()}, {"obstacles", obstacles}, {"notes", notes}};
}

void write_all(const fs::path& folder, const Files& files) {
  try {
    for (const auto& [name, content] : files) {
      make_folders((folder / name).parent_path());
      write_file_atomically(folder / name, content);
    }
  } catch (const RunError&) {
    // Half an export would only stand in the way of the next attempt.
    std::error_code ignored;
    for (const auto& [name, content] : files) {
      fs::remove(folder / name, ignored);
      if (fs::path(name).has_parent_path()) fs::remove((folder / name).parent_path(), ignored);
    }
    throw;
  }
}

}  // namespace

void check_can_export_to(const fs::path& folder) {
  std::error_code error;
  if (folder.empty()) throw ConfigError("cannot export to '': the path is empty");
  if (!fs::exists(folder, error)) return;
  if (is_unused_folder(folder)) return;
  throw ConfigError(text("cannot export to {}: it must be missing, or an empty folder",
                         in_quotes(folder.string())));
}

Json export_policy(SavedPolicy& policy, const fs::path& folder) {
  const std::vector<SavedActor> actors = saved_actors(policy.roster());
  if (actors.empty()) throw ConfigError("no agent of this run has a network to export");
  const TaskSpec& task = policy.roster().task();
  Files files;
  Json manifest = {{"format_version", kExportVersion},
                   {"versions", {{"harl", harl_version()}, {"onnx_opset", OnnxGraph::kOpset}}},
                   {"task", task.name},
                   {"weights", policy.describe_weights()}};
  manifest["agents"] = add_onnx(policy.roster(), actors, files);
  manifest["harl"] = add_harl(policy, actors, folder, files);
  files.emplace_back("export.json",
                     json_text(manifest, 2) + "\n");  // Last: it marks a whole export.
  check_can_export_to(folder);
  write_all(folder, files);
  return manifest;
}

}  // namespace harl
