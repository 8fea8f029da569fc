#include "runners/setup/learning_options.hpp"

#include "harl/core/util/text.hpp"

namespace harl {
namespace {

void forget(std::span<const TeamSetup> teams, std::string_view listed) {
  const std::vector<std::string> names = split(listed, ' ');
  for (const OptionGroup* group : OptionGroup::all()) {
    if (!group->section().starts_with("algo_args")) continue;
    for (const OptionBase* option : group->options()) {
      if (!find_name(option->name(), names)) continue;
      for (const TeamSetup& team : teams) {
        team.config.forget_read(*option);
        for (const AgentSetup& agent : team.exceptions) agent.config.forget_read(*option);
      }
    }
  }
}

}  // namespace

void forget_options_of_first_weights(std::span<const TeamSetup> teams) {
  forget(teams, "gain initialization_method log_std_init noisy_std_init");
}

void forget_options_of_learning(std::span<const TeamSetup> teams) {
  forget_options_of_first_weights(teams);
  forget(teams,
         "lr opti_eps weight_decay use_linear_lr_decay use_max_grad_norm max_grad_norm "
         "data_chunk_length use_policy_active_masks action_aggregation actor_num_mini_batch "
         "entropy_coef final_entropy_coef target_kl clip_param ppo_epoch a2c_epoch kl_threshold "
         "ls_step accept_ratio backtrack_coeff cg_steps cg_damping categorical_kl most_blocks");
}

}  // namespace harl
