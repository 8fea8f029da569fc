#include "harl/core/config/provenance.hpp"

#include <algorithm>
#include <array>

#include "harl/core/util/text.hpp"

namespace harl {
namespace {

struct Scope {
  std::string_view title;
  std::string_view names;
};

/// The registries and the sections of version 0.1.0. Never add to it: a plugin may have the name.
constexpr auto kFirstRelease = std::to_array<Scope>({
    {"algorithm", "a2c haa2c happo hatrpo ippo mappo pg ppo trpo"},
    {"environment",
     "football gym gymnasium mamujoco matrix_game memory pettingzoo pettingzoo_mpe smac smacv2 "
     "smax"},
    {"scenario",
     "Ant-v2 Ant-v5 CartPole-v1 HalfCheetah-v2 HalfCheetah-v5 Hopper-v2 Hopper-v5 Humanoid-v2 "
     "Humanoid-v5 HumanoidStandup-v2 HumanoidStandup-v5 Pendulum-v1 Swimmer-v2 Swimmer-v5 "
     "Walker2d-v2 Walker2d-v5 simple_adversary_v3 simple_crypto_v3 simple_push_v3 "
     "simple_reference_v2 simple_reference_v3 simple_speaker_listener_v3 "
     "simple_speaker_listener_v4 simple_spread_v2 simple_spread_v4 simple_tag_v4 simple_v3 "
     "simple_world_comm_v3"},
    {"body", "Ant HalfCheetah Hopper Humanoid HumanoidStandup Swimmer Walker2d"},
    {"script", "random"},
    {"", "agent_options format_version frozen plugin teams"},
    {"main_args", "algo env exp_name load_config"},
    {"algo_args.seed", "seed seed_specify"},
    {"algo_args.device", "backend cuda cuda_deterministic device precision torch_threads"},
    {"algo_args.train",
     "callbacks checkpoint_interval checkpoint_minutes episode_length eval_interval "
     "keep_checkpoints log_interval model_dir n_rollout_threads num_env_steps stop_return "
     "time_limit_mode use_linear_lr_decay use_proper_time_limits use_valuenorm"},
    {"algo_args.eval", "eval_episodes n_eval_rollout_threads use_eval"},
    {"algo_args.render",
     "clip_episodes clip_format clip_fps clip_size clip_speed render_episodes save_clips "
     "use_render"},
    {"algo_args.model",
     "activation_func actor_network cnn_channels cnn_kernels cnn_strides critic_lr critic_network "
     "data_chunk_length gain hidden_sizes initialization_method lr opti_eps recurrent_n "
     "std_x_coef std_y_coef use_agent_id use_feature_normalization use_naive_recurrent_policy "
     "use_obs_normalization use_previous_action use_recurrent_policy weight_decay"},
    {"algo_args.algo",
     "a2c_epoch accept_ratio action_aggregation actor_num_mini_batch backtrack_coeff "
     "categorical_kl cg_damping cg_steps clip_param critic_epoch critic_num_mini_batch "
     "entropy_coef entropy_reward_coef final_entropy_coef fixed_order gae_lambda gamma "
     "huber_delta kl_threshold ls_step max_grad_norm ppo_epoch reward_mode scripted share_groups "
     "share_param target_kl use_clipped_value_loss use_gae use_huber_loss use_max_grad_norm "
     "use_policy_active_masks use_reward_scaling value_loss_coef"},
    {"algo_args.logger", "log_dir"},
    {"env_args",
     "N agent_conf agent_obsk agent_payoffs attack_mode capsule_inertia channel_dimensions "
     "continuous_actions cues curriculum curriculum_stage delay dump_frequency env_name "
     "episode_limit extra_players factory global_state image_stride info_keys knn_mode kwargs "
     "local_ratio logdir map_name max_cycles max_steps num_adversaries num_agent_neighbors "
     "num_food num_forests num_good num_landmark_neighbors num_obstacles "
     "number_of_left_players_agent_controls number_of_right_players_agent_controls "
     "other_config_options pad_agents payoff python radius render representation rewards rounds "
     "scenario see_enemy_actions stacked start_timeout state_type step_timeout team_reward "
     "terminate_on_success trust_code walls_cause_death workers write_full_episode_dumps "
     "write_goal_dumps write_video"},
});

}  // namespace

Provenance provenance_of(std::string_view scope, std::string_view name, bool built_in) {
  if (!built_in) return Provenance::kForeign;
  const bool released = std::ranges::any_of(kFirstRelease, [&](const Scope& known) {
    return known.title == scope && find_name(name, split(known.names, ' '));
  });
  return released ? Provenance::kFirstRelease : Provenance::kAddedLater;
}

}  // namespace harl
