#include "runners/export/harl_config.hpp"

#include <algorithm>
#include <map>

#include <nlohmann/json.hpp>

#include "runners/setup/run_options.hpp"

namespace harl {
namespace {

using Names = std::vector<std::string>;

/// HARL's keys in each section of `algo_args`, over all its on-policy algorithms.
const std::map<std::string, std::string>& harl_keys() {
  static const std::map<std::string, std::string> kKeys = {
      {"seed", "seed_specify seed"},
      {"device", "cuda cuda_deterministic torch_threads"},
      {"train",
       "n_rollout_threads num_env_steps episode_length log_interval eval_interval use_valuenorm "
       "use_linear_lr_decay use_proper_time_limits model_dir"},
      {"eval", "use_eval n_eval_rollout_threads eval_episodes"},
      {"render", "use_render render_episodes"},
      {"model",
       "hidden_sizes activation_func use_feature_normalization initialization_method gain "
       "use_naive_recurrent_policy use_recurrent_policy recurrent_n data_chunk_length lr critic_lr "
       "opti_eps weight_decay std_x_coef std_y_coef"},
      {"algo",
       "ppo_epoch a2c_epoch critic_epoch use_clipped_value_loss clip_param actor_num_mini_batch "
       "critic_num_mini_batch entropy_coef value_loss_coef use_max_grad_norm max_grad_norm use_gae "
       "gamma gae_lambda use_huber_loss use_policy_active_masks huber_delta kl_threshold ls_step "
       "accept_ratio backtrack_coeff action_aggregation share_param fixed_order"},
      {"logger", "log_dir"}};
  return kKeys;
}

/// HARL's algorithm that computes the same, or else the nearest with a note.
std::string harl_algorithm(const std::string& ours, Names& notes) {
  static const std::map<std::string, std::string> kSame = {
      {"happo", "happo"}, {"hatrpo", "hatrpo"}, {"haa2c", "haa2c"}, {"mappo", "mappo"},
      {"ppo", "happo"},   {"trpo", "hatrpo"},   {"a2c", "haa2c"}};
  if (kSame.contains(ours)) return kSame.at(ours);
  std::string nearest = ours == "pg" ? "haa2c" : "mappo";
  notes.push_back(text("HARL has no {}, so config.json names {}", ours, nearest));
  return nearest;
}

/// Options that are on by default here, so that turning them off loses nothing in HARL.
bool is_off_in_harl(const std::string& key) {
  return key == "action_scaling" || key == "cnn_halving";
}

Json algo_args(const Json& ours, const Algorithm& algorithm, Names& notes) {
  const Json defaults = Config(run_option_groups(&algorithm, nullptr), {}, algorithm.defaults)
                            .to_json()
                            .at("algo_args");
  Json theirs = Json::object();
  Names dropped;
  for (const auto& [section, usual] : defaults.items()) {
    if (!harl_keys().contains(section)) continue;
    const Names known = split(harl_keys().at(section), ' ');
    for (const auto& [key, default_value] : usual.items()) {
      const Json value = ours.at(section).value(key, default_value);
      if (std::ranges::count(known, key) > 0) {
        theirs[section][key] = value;
      } else if (value != default_value && (section == "model" || section == "algo") &&
                 !is_off_in_harl(key)) {
        dropped.push_back(key);
      }
    }
  }
  // HARL passes a gain, which PyTorch's other methods refuse. The weights are loaded over these.
  Json& method = theirs["model"]["initialization_method"];
  const auto name = method.get<std::string>();
  if (!name.starts_with("orthogonal") && !name.starts_with("xavier")) method = "orthogonal_";
  if (!dropped.empty()) notes.push_back(text("HARL would train on without {}", join(dropped)));
  return theirs;
}

Json only(const Json& values, const Names& keys) {
  Json kept = Json::object();
  for (const std::string& key : keys) {
    if (!values.value(key, Json()).is_null()) kept[key] = values.at(key);
  }
  return kept;
}

/// HARL hands these to the simulator, which refuses a key that it does not know. Null if HARL lacks
/// the task.
Json env_args(const std::string& env, Json ours, Names& notes) {
  const std::string scenario = ours.value("scenario", "");
  if (env == "pettingzoo_mpe") {
    static const std::map<std::string, std::string> kOwnKeys = {
        {"simple_spread_v2", " N local_ratio"},
        {"simple_reference_v2", " local_ratio"},
        {"simple_speaker_listener_v3", ""}};
    if (!kOwnKeys.contains(scenario)) return {};
    return only(ours, split("scenario continuous_actions max_cycles" + kOwnKeys.at(scenario), ' '));
  }
  if (env == "mamujoco" && scenario.ends_with("-v2")) {
    std::string partition = ours.at("agent_conf");
    std::ranges::replace(partition, '_', '|');
    ours["agent_conf"] = partition;
    ours["agent_obsk"] = 0;  // It has no effect, but HARL needs a number.
    return only(ours, {"scenario", "agent_conf", "agent_obsk", "episode_limit"});
  }
  if (env == "gym" && (scenario.ends_with("-v1") || scenario.ends_with("-v2"))) {
    return only(ours, {"scenario"});
  }
  if (env == "smac") {
    // SMAC's own keywords for observations and states bring its own features too.
    bool fits = ours.at("harl_wrapper");
    for (const auto& keyword : ours.at("kwargs").items()) {
      fits = fits && !keyword.key().starts_with("obs_") && !keyword.key().starts_with("state_");
    }
    if (!fits) {
      notes.emplace_back("HARL's own smac has other observations, which these weights do not fit");
    }
    return only(ours, {"map_name", "state_type"});
  }
  if (env == "smacv2") return only(ours, {"map_name"});
  if (env != "football") return {};
  return only(ours, split("env_name stacked representation rewards write_goal_dumps "
                          "write_full_episode_dumps render write_video dump_frequency logdir "
                          "extra_players number_of_left_players_agent_controls "
                          "number_of_right_players_agent_controls channel_dimensions "
                          "other_config_options",
                          ' '));
}

}  // namespace

Json harl_config(const Experiment& experiment, Names& notes) {
  const TeamSetup& team = experiment.teams().at(0);
  const Json ours = team.config.to_json();
  const std::string algo = harl_algorithm(team.algorithm->name, notes);
  for (const AgentSetup& own : team.exceptions) {
    notes.push_back(text("HARL would train {} as it does the other agents",
                         experiment.task().agents[own.agent].name));
  }
  const std::string env = experiment.config()[run::kEnv];

  Json environment = env_args(env, ours.at("env_args"), notes);
  if (environment.is_null()) {
    notes.push_back(text("HARL has no {} {}: add it there to use the weights in its runner", env,
                         experiment.task().name));
    environment = ours.at("env_args");
    environment.erase(kPadAgents.name());
  }
  Json config = {
      {"main_args",
       {{"algo", algo}, {"env", env}, {"exp_name", experiment.config()[run::kExpName]}}},
      {"algo_args", algo_args(ours.at("algo_args"), Registry<Algorithm>::find(algo), notes)},
      {"env_args", environment}};
  // On a GPU, HARL's ValueNorm has no parameters and so refuses a file that has some.
  config["algo_args"]["device"]["cuda"] = false;
  config["algo_args"]["render"]["use_render"] = false;
  return config;
}

}  // namespace harl
