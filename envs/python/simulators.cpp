// The families `smac`, `smacv2` and `football`, with HARL's keys. Their simulators are installed
// apart, and starcraft.py and football.py drive them.
#include <nlohmann/json.hpp>

#include "envs/python/python_environment.hpp"
#include "harl/core/config/versions.hpp"

namespace harl::python {
namespace {

OptionGroup wrapper_options("env_args");
const Option<bool> kHarlWrapper(
    wrapper_options, "harl_wrapper", true,
    "Give what HARL's wrapper gives, and log win_rate or score_rate. With false, SMAC has its own "
    "observations and state, SMACv2's dead units sit out, and football keeps one seed.");
const Version1Default kEarlierWrapper(kHarlWrapper, {"false"});

OptionGroup smac_options("env_args");
const Option<std::string> kSmacMap(smac_options, "map_name", "2s_vs_1sc", "SMAC's map.");

OptionGroup smacv2_options("env_args");
const Option<std::string> kSmacv2Map(
    smacv2_options, "map_name", "protoss_5_vs_5",
    "RACE_N_vs_M: protoss, terran or zerg, with N allies and M enemies.");

/// Each is an argument of gfootball's `create_environment`.
OptionGroup football_options("env_args");
const Option<std::string> kScenario(football_options, "env_name",
                                    "academy_pass_and_shoot_with_keeper", "The scenario.");
const Option<int> kLeftPlayers(football_options, "number_of_left_players_agent_controls", 2,
                               "The agents on the left side.", between(0, 11));
const Option<int> kRightPlayers(football_options, "number_of_right_players_agent_controls", 0,
                                "The agents on the right side.", between(0, 11));
const Option<std::string> kRepresentation(football_options, "representation", "simple115v2",
                                          "The kind of observation.",
                                          one_of({"simple115v2", "simple115", "extracted", "pixels",
                                                  "pixels_gray"}));
const Option<bool> kStacked(football_options, "stacked", false, "Observe the last four steps.");
const Option<std::vector<int>> kDimensions(football_options, "channel_dimensions", {96, 72},
                                           "The width and height of an image.", at_least(1));
const Option<std::string> kRewards(football_options, "rewards", "scoring,checkpoints",
                                   "The rewards that are added up.");
const Option<bool> kRender(football_options, "render", false, "Have the simulator draw the game.");
const Option<bool> kGoalDumps(football_options, "write_goal_dumps", false,
                              "Write a trace of each goal.");
const Option<bool> kEpisodeDumps(football_options, "write_full_episode_dumps", false,
                                 "Write a trace of whole episodes.");
const Option<bool> kVideo(football_options, "write_video", false, "Write a video with each trace.");
const Option<int> kDumpFrequency(football_options, "dump_frequency", 1,
                                 "The episodes between traces.", at_least(1));
const Option<std::optional<std::string>> kLogdir(football_options, "logdir", std::nullopt,
                                                 "The folder for traces.");
const Option<Json> kExtraPlayers(football_options, "extra_players", {"null"},
                                 "A list of further players, as the simulator writes them.");
const Option<Json> kOtherOptions(football_options, "other_config_options", {"null"},
                                 "Further settings of the simulator.");

EnvironmentFactory configure_smac(const Config& config) {
  return host_in_workers(config, "smac",
                         {{"map_name", config[kSmacMap]},
                          {"harl_wrapper", config[kHarlWrapper]},
                          {"state_per_agent", state_type(config) == StateType::kFeaturePruned}});
}

EnvironmentFactory configure_smacv2(const Config& config) {
  return host_in_workers(
      config, "smacv2", {{"map_name", config[kSmacv2Map]}, {"harl_wrapper", config[kHarlWrapper]}});
}

/// So that setting one of them gives a warning.
void forget_idle_football_options(const Config& config) {
  if (!config[kKwargs].empty() || !config[kOtherOptions].empty()) return;  // They can set anything.
  if (config[kRepresentation].starts_with("simple")) config.forget_read(kDimensions);
  if (config[kGoalDumps] || config[kEpisodeDumps]) return;
  config.forget_read(kVideo);
  config.forget_read(kLogdir);
  if (!config[kRender]) config.forget_read(kDumpFrequency);  // It also spaces the episodes drawn.
}

EnvironmentFactory configure_football(const Config& config) {
  Json arguments;
  const auto pass = [&](const auto&... option) {
    ((arguments[option.name()] = config[option]), ...);
  };
  pass(kScenario, kLeftPlayers, kRightPlayers, kRepresentation, kStacked, kDimensions, kRewards,
       kRender, kGoalDumps, kEpisodeDumps, kVideo, kDumpFrequency, kExtraPlayers, kOtherOptions,
       kHarlWrapper);
  arguments[kLogdir.name()] = config[kLogdir].value_or("");
  forget_idle_football_options(config);
  // In one process, only one copy of the simulator can draw.
  const bool draws = config[kRender] || config[kKwargs].contains(kRender.name());
  return host_in_workers(config, "football", arguments,
                         draws ? Sharing::kNever : Sharing::kUnlessDrawn);
}

/// A player is a module, and may unpickle a file. Two other options can name players too.
std::vector<const OptionBase*> football_code_options(const Config& config) {
  std::vector<const OptionBase*> found = common_code_options(config);
  for (const Option<Json>* option : {&kExtraPlayers, &kOtherOptions, &kKwargs}) {
    if (!config[*option].empty()) found.push_back(option);
  }
  return found;
}

const Registration<EnvironmentFamily> smac({
    .name = "smac",
    .help = "The StarCraft Multi-Agent Challenge. It needs the Python package and the game.",
    .options = options_with({&smac_options, &wrapper_options}),
    .configure = configure_smac,
    .tasks = no_tasks,
    .code_options = common_code_options,
    .defaults = R"({"state_type": "FP"})",
});

const Registration<EnvironmentFamily> smacv2({
    .name = "smacv2",
    .help = "SMACv2, with random teams and starts. It needs the Python package and the game.",
    .options = options_with({&smacv2_options, &wrapper_options}),
    .configure = configure_smacv2,
    .tasks = no_tasks,
    .code_options = common_code_options,
});

const Registration<EnvironmentFamily> football({
    .name = "football",
    .help = "Google Research Football. It needs the Python package gfootball.",
    .options = options_with({&football_options, &wrapper_options}),
    .configure = configure_football,
    .tasks = no_tasks,
    .code_options = football_code_options,
});

}  // namespace
}  // namespace harl::python
