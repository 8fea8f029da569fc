#include "tests/harness/variants.hpp"

#include "tests/harness/rig.hpp"

namespace harl::testing {

Space seen_entities() {
  EntityKind things = EntityKind::in_a_row("things", 2, 3, 3);
  things.position = {0, 1};
  things.present_if = {2};
  EntityKind marks = EntityKind::in_a_row("marks", 11, 2, 2);
  marks.constants = {-1, 1};
  marks.present_if = {0, 1};
  return Space::unbounded(15).with_entities({.kinds = {things, marks}, .own_position = {0, 1}});
}

Space mixed_action() {
  const Space more =
      Space::dict({{"flags", Space::multi_binary(2)}, {"dials", Space::multi_discrete({2, 3})}});
  return Space::dict(
      {{"push", Space::box({-1, 2}, {1, 3})}, {"tool", Space::discrete(3)}, {"more", more}});
}

EnvironmentFactory Variant::game() const {
  std::vector<AgentSpec> agents;
  for (const char* name : {"a", "b", "c"})
    agents.push_back({name, seen_entities(), action, action.mask_width() > 0});
  return noisy_game(agents, /*share_of_zeros=*/0.3);
}

std::vector<Variant> variants() {
  const Space choice = Space::discrete(4);
  const Space box = Space::box({-1, 2}, {1, 6});
  const std::string mappo = "algo=mappo hidden_sizes=12,10 activation_func=tanh gain=0.5 ";
  const std::string lstm = "recurrent_cell=lstm data_chunk_length=4 ";
  return {
      {mappo + lstm + "recurrent_n=2 use_previous_action=true state_type=FP", choice},
      {mappo + "actor_network=deep_sets critic_network=deep_sets n_embd=9 n_block=2", choice},
      {mappo +
           "actor_network=attention critic_network=attention n_embd=12 n_head=3 use_agent_id=true",
       box},
      {mappo + lstm + "actor_network=attention n_embd=64 n_block=0", choice},
      {mappo + "actor_network=graph critic_network=graph n_embd=16 graph_radius=2.5", choice},
      {mappo + "box_distribution=squashed use_previous_action=true", box},
      {mappo + "box_distribution=beta", box},
      {mappo + "use_previous_action=true", mixed_action()},
      // An id keeps these two inputs from being all zeros, for which gSDE starts with no deviation.
      {mappo + "use_sde=true sde_sample_freq=3 use_agent_id=true", box, false},
      {mappo + lstm + "use_sde=true box_distribution=squashed use_agent_id=true", mixed_action(),
       false},
      {mappo + "use_noisy_layers=true use_recurrent_policy=true data_chunk_length=4", choice,
       false},
      {"algo=mat n_embd=32 n_head=2 n_block=2 gain=0.5 use_obs_normalization=true", choice},
      {"algo=mat n_embd=10 gain=0.5", box},
      {"algo=mat n_embd=8 gain=0.5 box_distribution=beta", mixed_action()},
      {"algo=mat_dec n_embd=12 gain=0.5", choice},
  };
}

}  // namespace harl::testing
