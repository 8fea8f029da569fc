// The transformer, the LSTM and gSDE against what their originals computed; see
// tools/record/networks.py.
#include <ATen/TensorOperators.h>

#include "harl/core/system/files.hpp"
#include "harl/core/util/stored_floats.hpp"
#include "harl/core/util/text.hpp"
#include "harl/losses/surrogate.hpp"
#include "runners/storage/safetensors.hpp"
#include "tests/harness/rig.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"

namespace harl::testing {
namespace {

constexpr int kSteps = 6;
constexpr int kEnvs = 5;
constexpr double kTolerance = 1e-4;

/// A run with a recording's weights. Its arrays are [step][environment][agent].
class Replay : public Rig {
 public:
  Replay(const std::string& name, const std::string& flags, int agents, const Space& action)
      : Rig(text("episode_length={} n_rollout_threads={} device=cpu {}", kSteps, kEnvs, flags),
            game(agents, action)),
        recorded_(from_safetensors(read_file(data_path(text("networks/{}.safetensors", name))),
                                   Checksum::kIfPresent)) {
    network().serialize(Archive::restoring_from(recorded_).scope("before"));
    fill("obs", [](ActorBuffer& agent) -> auto& { return agent.obs.values; });
    for (ActorBuffer& agent : rollout().agents) {
      agent.masks.fill(1);
      agent.active_masks.fill(1);
      rollout().trajectories.agents[agent.agent_id].bad_masks.fill(1);
    }
  }

  Network& network() const { return actor().policy().network(); }
  std::span<const float> recorded(const std::string& name) const {
    return floats_of(recorded_.at(name));
  }

  template <class ArrayOf>
  void fill(const std::string& name, const ArrayOf& array_of) {
    for_each_number(name, array_of, [](auto& own, float number) { own = number; });
  }

  template <class ArrayOf>
  double error_in(const std::string& name, const ArrayOf& array_of) {
    std::vector<float> ours;
    for_each_number(name, array_of, [&](float own, float /*number*/) { ours.push_back(own); });
    return largest_difference(ours, recorded(name));
  }

  /// Of the stored actions, replayed in one piece, and each summed over its dimensions.
  std::vector<float> log_probs(bool sums) {
    const std::vector<ActorBuffer*> agents = all_agents(rollout());
    const int count = static_cast<int>(agents.size());
    const int width = sums ? 1 : agents[0]->action_log_probs.width();
    std::vector<float> all(static_cast<size_t>(kSteps) * kEnvs * count * width);
    const std::vector<Sequence> chunks = for_whole_team(
        cut_into_chunks(1, kSteps, kEnvs, network().architecture().chunk_length), count);
    actor().evaluate_actions(
        {agents, {tracks_of(agents), chunks}},
        [&](const Step& step, std::span<const float> own, float /*entropy*/) {
          for (size_t i = 0; i < own.size(); ++i)
            all[((step.t * kEnvs + step.env) * count + step.track) * width + i % width] += own[i];
        });
    return all;
  }

  /// Against the recorded arrays of that scope, which must all have a parameter.
  double error_of(const at::Tensor& flat, const std::string& scope) const {
    double largest = 0;
    for (const ParameterSlot& slot : network().slots()) {
      const std::span<const float> own(flat.const_data_ptr<float>() + slot.offset, slot.size);
      largest = std::max(largest, largest_difference(own, recorded(scope + "." + slot.name)));
    }
    CHECK(std::ranges::count_if(recorded_, [&](const auto& array) {
            return array.first.starts_with(scope);
          }) == std::ssize(network().slots()));
    return largest;
  }

  /// Of the sum of one agent's log-probabilities, which must be the stored ones.
  at::Tensor gradient_of_log_probs() {
    const std::vector<ActorBuffer*> agents = all_agents(rollout());
    agents[0]->advantages.fill(1);
    agents[0]->factor.fill(1);
    const std::vector<Track> tracks = tracks_of(agents);
    const std::vector<Sequence> chunks = cut_into_chunks(1, kSteps, kEnvs, kSteps);
    const auto surrogate = unclipped_surrogate();
    network().backward({tracks, chunks}, SurrogateLoss(actor().policy(), actor().rules(),
                                                       {agents, {tracks, chunks}}, surrogate, 0));
    return network().gradient() * (-kSteps * kEnvs);
  }

 private:
  static EnvironmentFactory game(int agents, const Space& action) {
    ToyRules rules{
        .spec = {.rewards_are_shared = true},
        .observe = [](const ToyState&, int, const ObservationSlot&) {},
        .mask = [](const ToyState&, int, std::span<uint8_t> mask) { std::ranges::fill(mask, 1); }};
    for (int agent = 0; agent < agents; ++agent) {
      rules.spec.agents.push_back({std::to_string(agent), Space::unbounded(7), action,
                                   agents > 1 && action.mask_width() > 0});
    }
    return toy_factory(rules);
  }

  template <class ArrayOf, class Visit>
  void for_each_number(const std::string& name, const ArrayOf& array_of, const Visit& visit) {
    const std::span<const float> numbers = recorded(name);
    auto number = numbers.begin();
    for (int row = 0; number != numbers.end(); ++row) {
      for (ActorBuffer& agent : rollout().agents) {
        for (auto& own : array_of(agent).row(row / kEnvs, row % kEnvs)) visit(own, *number++);
      }
    }
  }

  StoredArrays recorded_;
};

const auto actions_of = [](ActorBuffer& agent) -> auto& { return agent.actions; };
const auto log_probs_of = [](ActorBuffer& agent) -> auto& { return agent.action_log_probs; };

void check_mat(const std::string& name, const std::string& flags, const Space& action) {
  INFO(name, " ", flags);
  Replay run(name, "use_agent_id=false ppo_epoch=3 lr=0.002 max_grad_norm=1 " + flags, 3, action);
  Trajectories& steps = run.rollout().trajectories;
  run.fill("rewards",
           [&](ActorBuffer& agent) -> auto& { return steps.agents[agent.agent_id].rewards; });
  run.fill("masks", [](ActorBuffer& agent) -> auto& { return agent.masks; });
  run.fill("active_masks", [](ActorBuffer& agent) -> auto& { return agent.active_masks; });
  if (action.mask_width() > 0)
    run.fill("available_actions",
             [](ActorBuffer& agent) -> auto& { return agent.available_actions; });

  Stepper::act_on_stored_steps(run.run.roster, run.rollout());
  const double of_greedy = run.error_in("greedy_actions", actions_of);
  run.fill("actions", actions_of);
  run.fill("action_log_probs", log_probs_of);
  const double of_log_probs =
      largest_difference(run.log_probs(false), run.recorded("action_log_probs"));
  run.run.teams[0].compute_values();
  const double of_values = run.error_in("value_preds", [&](ActorBuffer& agent) -> auto& {
    return run.estimator().buffers()[agent.agent_id].value_preds;
  });
  const Metrics metrics = run.train_actors();
  const double of_weights = run.error_of(run.network().weights(), "after");
  MESSAGE("errors of actions, log-probabilities, values and weights: ", of_greedy, " ",
          of_log_probs, " ", of_values, " ", of_weights);
  for (const double error : {of_greedy, of_log_probs, of_values, of_weights})
    CHECK(error < kTolerance);
  CHECK(run.error_of(run.network().weights(), "before") > 10 * kTolerance);
  for (const std::string metric : {"actor/0/policy_loss", "actor/0/dist_entropy",
                                   "actor/0/actor_grad_norm", "critic/value_loss"}) {
    CAPTURE(metric);
    CHECK(find_metric(metrics, metric).value() ==
          doctest::Approx(run.recorded("metrics." + split(metric, '/').back())[0])
              .epsilon(kTolerance));
  }
}

TEST_CASE("MAT's actions, log-probabilities, values and update are those of its authors' code") {
  for (const std::string backend : {" backend=fused", " backend=torch"}) {
    check_mat("mat_discrete", "algo=mat n_embd=16 n_block=2 n_head=2" + backend,
              Space::discrete(5));
    check_mat("mat_box", "algo=mat n_embd=20" + backend, Space::box(2, -1, 1));
    check_mat("mat_dec", "algo=mat_dec n_embd=16" + backend, Space::discrete(5));
  }
}

const std::string kOneLayer = "algo=ppo activation_func=tanh use_feature_normalization=false ";

TEST_CASE("the LSTM's states, outputs and gradient are those of torch.nn.LSTM") {
  for (const std::string backend : {"fused", "torch"}) {
    CAPTURE(backend);
    Replay run(
        "lstm",
        text("{}hidden_sizes=20 recurrent_cell=lstm recurrent_n=2 backend={}", kOneLayer, backend),
        1, Space::discrete(4));
    ActorBuffer& agent = run.rollout().agents[0];
    std::ranges::copy(run.recorded("first_state"), agent.rnn_states.all().begin());
    Stepper::act_on_stored_steps(run.run.roster, run.rollout());
    CHECK(largest_difference(agent.rnn_states.step(kSteps), run.recorded("last_state")) < 1e-5);
    run.fill("actions", actions_of);
    run.fill("action_log_probs", log_probs_of);
    CHECK(largest_difference(run.log_probs(true), run.recorded("action_log_probs")) < 1e-5);
    CHECK(run.error_of(run.gradient_of_log_probs(), "gradient") < kTolerance);
  }
}

TEST_CASE("gSDE's actions, log-probabilities and gradient are those of Stable-Baselines3") {
  for (const std::string kind : {"gaussian", "squashed"}) {
    CAPTURE(kind);
    Replay run(kind == "gaussian" ? "sde" : "sde_squashed",
               text("{}hidden_sizes=9 use_sde=true box_distribution={}", kOneLayer, kind), 1,
               Space::box(2, -1, 1));
    ActorBuffer& agent = run.rollout().agents[0];
    const int width = agent.noise.width() - 1;
    for (int env = 0; env < kEnvs; ++env) {
      // Noise that has served a step is kept.
      *std::ranges::copy(run.recorded("noise").subspan(env * width, width),
                         agent.noise.row(0, env).begin())
           .out = 1;
    }
    std::vector<RandomStream> random(kEnvs);
    for (int t = 0; t < kSteps; ++t) run.actor().get_actions(agent, t, {0, kEnvs}, random);
    CHECK(run.error_in("actions", actions_of) < 1e-5);
    run.fill("actions", actions_of);
    CHECK(largest_difference(run.log_probs(true), run.recorded("action_log_probs")) < kTolerance);
    const at::Tensor gradient = run.gradient_of_log_probs();
    CHECK(run.error_of(gradient, "gradient") < kTolerance * gradient.abs().max().item<double>());
  }
}

}  // namespace
}  // namespace harl::testing
