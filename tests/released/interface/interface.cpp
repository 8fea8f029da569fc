// A plugin that uses what the headers of release 0.1 offer, by their paths and names there. A
// promise that is not kept throws, and so fails the run. What needs a GPU is compiled and linked.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include <nlohmann/json.hpp>
#include <torch/nn/modules/linear.h>
#include <torch/types.h>

#include "envs/environment.hpp"
#include "envs/frame.hpp"
#include "envs/gym/task.hpp"
#include "harl/algorithms/actor.hpp"
#include "harl/algorithms/actor_steps.hpp"
#include "harl/algorithms/algorithm.hpp"
#include "harl/algorithms/callback.hpp"
#include "harl/algorithms/collected_batch.hpp"
#include "harl/algorithms/dual.hpp"
#include "harl/algorithms/mean_kl.hpp"
#include "harl/algorithms/on_policy_base.hpp"
#include "harl/algorithms/optimizer.hpp"
#include "harl/algorithms/own_modules.hpp"
#include "harl/algorithms/roster.hpp"
#include "harl/algorithms/scripts.hpp"
#include "harl/algorithms/surrogate.hpp"
#include "harl/algorithms/surrogate_loss.hpp"
#include "harl/algorithms/team_setup.hpp"
#include "harl/algorithms/tensor_loss.hpp"
#include "harl/buffers/batch.hpp"
#include "harl/buffers/rollout.hpp"
#include "harl/core/archive.hpp"
#include "harl/core/config.hpp"
#include "harl/core/errors.hpp"
#include "harl/core/figures.hpp"
#include "harl/core/function_ref.hpp"
#include "harl/core/json.hpp"
#include "harl/core/launch.hpp"
#include "harl/core/options.hpp"
#include "harl/core/portable.hpp"
#include "harl/core/random.hpp"
#include "harl/core/range.hpp"
#include "harl/core/ranks.hpp"
#include "harl/core/registry.hpp"
#include "harl/core/settings.hpp"
#include "harl/core/space.hpp"
#include "harl/core/step_array.hpp"
#include "harl/core/step_view.hpp"
#include "harl/core/task_spec.hpp"
#include "harl/core/text.hpp"
#include "harl/core/thread_pool.hpp"
#include "harl/core/trajectories.hpp"
#include "harl/device/copy_kernels.hpp"
#include "harl/device/gpu.hpp"
#include "harl/device/mirror.hpp"
#include "harl/device/transfer.hpp"
#include "harl/device/twin.hpp"
#include "harl/extend.hpp"
#include "harl/kernels/layer_norm.hpp"
#include "harl/kernels/matrix.hpp"
#include "harl/kernels/scratch.hpp"
#include "harl/models/architecture.hpp"
#include "harl/models/compute.hpp"
#include "harl/models/custom_network.hpp"
#include "harl/models/encoding.hpp"
#include "harl/models/heads/action_head.hpp"
#include "harl/models/heads/distributions.hpp"
#include "harl/models/input_encoder.hpp"
#include "harl/models/loss.hpp"
#include "harl/models/network.hpp"
#include "harl/models/network_kind.hpp"
#include "harl/models/parameters.hpp"
#include "harl/models/running_moments.hpp"
#include "harl/models/stochastic_policy.hpp"
#include "runners/api.hpp"
#include "runners/plugins/plugins.hpp"

namespace {

using namespace harl;
using torch::Tensor;

void require(bool kept, std::string_view promise) {
  if (!kept) throw RunError(text("a released promise is broken: {}", promise));
}

bool near(double a, double b) { return std::abs(a - b) <= 1e-4 * (1 + std::abs(b)); }

template <class Error>
bool throws(FunctionRef<void()> call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

double figure(const Figures& figures, std::string_view name) {
  const std::optional<double> value = find_figure(figures, name);
  require(value && std::isfinite(*value), text("there is a figure {}", name));
  return *value;
}

// Environments and a script.

struct Push {
  HARL_PORTABLE void operator()(int64_t index) const { places[index] += 0.1F * forces[index]; }

  float* places;
  const float* forces;
};

/// A point in a plane, to be pushed to the origin.
class Drift : public gym::SingleAgentTask {
 public:
  static constexpr const char* kName = "Drift-v0";

  Drift() : SingleAgentTask(kName, Space::unbounded(2), Space::box(2, -1, 1), 7) {}

  void observe(int /*agent*/, const ObservationSlot& slot) const override {
    std::ranges::copy(place_, slot.values.begin());
  }

 private:
  void start(RandomStream& random) override {
    for (float& part : place_) part = static_cast<float>(random.uniform(-1, 1));
  }

  Result advance(std::span<const float> action) override {
    launch(Queue{}, 2, Push{place_.data(), action.data()});
    return {.reward = -std::hypot(place_[0], place_[1]), .terminated = false};
  }

  void serialize_state(const Archive& archive) override { archive.field("place", place_); }

  std::array<float, 2> place_{};
};

const Registration<gym::TaskEntry> drift(gym::entry_of<Drift>());

OptionGroup echo_options("env_args");
const Option<int> kCalls(echo_options, "echo_calls", 6, "An episode's steps.", between(1, 100));

/// Two agents earn 1 each for repeating a cue. One of the wrong answers is masked.
class Echo : public Environment {
 public:
  explicit Echo(int calls) : calls_(calls) {
    const AgentSpec agent{.name = "left",
                          .observation = Space::box(3, 0, 1),
                          .action = Space::discrete(3),
                          .has_action_mask = true,
                          .team = "team"};
    spec_ = {.name = "echo",
             .agents = {agent, agent},
             .state = Space::unbounded(2),
             .state_per_agent = false,
             .rewards_are_shared = false,
             .statistics = {"calls"}};
    spec_.agents[1].name = "right";
  }

  const TaskSpec& spec() const override { return spec_; }

  void reset(RandomStream& random) override {
    cue_ = random.below(3);
    steps_ = 0;
  }

  void step(Actions actions, const Outcome& outcome, RandomStream& random) override {
    ++steps_;
    for (int agent = 0; agent < 2; ++agent) {
      outcome.rewards[agent] = static_cast<int>(actions[agent][0]) == cue_ ? 1 : 0;
      outcome.terminated[agent] = 0;
      outcome.truncated[agent] = steps_ >= calls_;
    }
    cue_ = random.below(3);
  }

  void observe(int /*agent*/, const ObservationSlot& slot) const override {
    for (int i = 0; i < 3; ++i) slot.values[i] = i == cue_ ? 1 : 0;
  }

  void observe_state(int /*agent*/, const ObservationSlot& slot) const override {
    slot.values[0] = static_cast<float>(cue_);
    slot.values[1] = static_cast<float>(steps_);
  }

  void available_actions(int /*agent*/, std::span<uint8_t> mask) const override {
    for (int i = 0; i < 3; ++i) mask[i] = i != (cue_ + 1) % 3;
  }

  void episode_statistics(std::span<double> values) const override { values[0] = steps_; }

  void serialize(const Archive& archive) override {
    archive.bounded_field("cue", cue_, 0, 2);
    archive.field("steps", steps_);
  }

  void draw(Frame& frame) override {
    frame.view = Frame::Area{{0, 0}, {3, 3}};
    frame.background = Frame::kPaper;
    frame.step_seconds = 0.2;
    frame.grid(frame.view, 1);
    frame.rectangle({0, 0}, {3, 1}, Frame::kMist).outlined(Frame::kInk, 0.02);
    frame.polygon({{0, 1}, {1, 1}, {0, 2}}, Frame::rgb(0x336699).faded(0.5));
    frame.line({{0, 2}, {3, 2}}, 0.05, Frame::kGrey);
    frame.circle({cue_ + 0.5, 0.5}, 0.4, Frame::palette(cue_)).trails = true;
    frame.label(Frame::Point{1.5, 2.5}, 0.4, text("{}", steps_));
    frame.shots.push_back(Frame::Shot{{0, 0}, {1, 1}, 0.02, Frame::kWhite});
    require(!frame.empty() && !frame.fault() && !frame.picture && !frame.pose, "Frame");
  }

  void prepare_to_draw() override {}
  bool is_remote() const override { return false; }
  void join_neighbours(int /*index*/, int /*count*/) override {}
  void begin_reset(const RandomStream& /*random*/) override {}
  void begin_step(Actions /*actions*/) override {}
  bool is_absent(int /*agent*/) const override { return false; }
  bool lost_episode() const override { return false; }

 private:
  int calls_;
  TaskSpec spec_;
  int cue_ = 0;
  int steps_ = 0;
};

const Registration<EnvironmentFamily> echo({
    .name = "echo",
    .help = "Two agents repeat a cue.",
    .options = {&echo_options},
    .configure = [](const Config& config) -> EnvironmentFactory {
      return [calls = config[kCalls]] { return std::make_unique<Echo>(calls); };
    },
    .tasks = []() -> std::vector<std::string> { return {"{}"}; },
    .code_options = nullptr,
});

const Registration<Script> parrot({
    .name = "parrot",
    .help = "Plays echo without a fault.",
    .make = [](const AgentSpec& agent) -> ScriptFunction {
      if (!agent.has_action_mask) throw ConfigError("parrot plays echo");
      return [](const ScriptInput& input, std::span<float> action) {
        const auto cue = std::ranges::max_element(input.observation) - input.observation.begin();
        require(input.available_actions[cue] != 0 && input.pixels.empty() && input.step >= 0 &&
                    input.random.uniform() < 1,
                "ScriptInput");
        action[0] = static_cast<float>(cue);
      };
    },
});

// A network with a memory of its own.

struct TraceImpl : torch::nn::Module {
  explicit TraceImpl(int inputs) : layer(register_module("layer", torch::nn::Linear(inputs, 6))) {}

  std::tuple<Tensor, Tensor> forward(const NetworkInput& input) {
    require(input.images.empty(), "NetworkInput");
    const Tensor next = torch::tanh(layer(input.values) + 0.5 * input.state);
    return {next, next};
  }

  torch::nn::Linear layer;
};
TORCH_MODULE(Trace);

const Registration<NetworkKind> trace({
    .name = "trace",
    .help = "One layer that adds half of its last output.",
    .make =
        [](const NetworkSetup& setup) {
          require(has_custom_network(setup.config, setup.role) && !setup.owner.empty(),
                  "NetworkSetup");
          return NetworkModule(Trace(setup.input.width()), 6);
        },
    .options = {},
});

// Actors.

/// It overrides every hook, and checks the replays against what was stored while acting.
class ProbingActor : public OnPolicyBase {
 public:
  explicit ProbingActor(const ActorSetup& setup)
      : OnPolicyBase(setup, setup.config[kPpoEpochs]), clip_(setup.config[kClipParam]) {
    require(setup.agent_count >= 1 && setup.agent.action.holds_actions(), "ActorSetup");
  }

  bool stays_on_gpu() const override { return false; }
  ActorWidths widths() const override { return OnPolicyBase::widths(); }

  void act(ActorBuffer& agent, int t, Range envs, std::span<RandomStream> random,
           bool deterministic) const override {
    OnPolicyBase::act(agent, t, envs, random, deterministic);
    if (!deterministic) sampled_ += envs.size();
  }

  void lr_decay(Progress progress) override {
    OnPolicyBase::lr_decay(progress);
    progress_ = progress;
  }

  void prep_training() override { training_ = true; }
  void prep_rollout() override { training_ = false; }

  Figures train(std::span<ActorBuffer* const> agents, RandomStream& random) override {
    require(training_, "prep_training comes before train");
    for (ActorBuffer* agent : agents) check_replays(*agent);
    Figures figures = OnPolicyBase::train(agents, random);
    append_figures(figures, "own_",
                   {{"sampled", static_cast<double>(sampled_.exchange(0))},
                    {"iteration", static_cast<double>(progress_.iteration)},
                    {"fraction", progress_.fraction()},
                    {"minibatches", static_cast<double>(minibatches_)}});
    return figures;
  }

  Figures update(const ActorBatch& sample) override {
    ++minibatches_;
    const auto gain = [clip = clip_](const auto& ratio, const auto& advantage) {
      return minimum(ratio * advantage, clamp(ratio, 1 - clip, 1 + clip) * advantage);
    };
    const Figures figures = ascend(sample, SurrogateFormula(gain, clip_));
    for (const char* name :
         {"policy_loss", "dist_entropy", "kl", "ratio", "clip_fraction", "actor_grad_norm"}) {
      figure(figures, name);
    }
    return figures;
  }

 protected:
  void serialize(const Archive& archive) override { archive.field("minibatches", minibatches_); }

 private:
  void check_replays(ActorBuffer& agent) const {
    const StepArray<float> replayed = replay_log_probs(agent);
    require(std::ranges::equal(replayed.all(), agent.action_log_probs.all(), near),
            "replay_log_probs gives the stored log-probabilities");
    StepArray<float> again(agent.steps(), agent.envs(), widths().log_probs);
    replay_log_probs(agent, again);
    require(std::ranges::equal(again.all(), replayed.all(), near), "both replays agree");

    const std::array agents = {&agent};
    const std::vector<Track> tracks = tracks_of(agents);
    const std::vector<Sequence> chunks = cut_into_chunks(1, agent.steps(), agent.envs(), 1);
    const ActorBatch whole{agents, Batch{tracks, chunks}};
    std::atomic<int> visited = 0;
    evaluate_actions(whole, [&](const Step& step, std::span<const float> log_probs, float entropy) {
      const float ratio =
          rules().ratio(log_probs.data(), agent.action_log_probs.row(step.t, step.env));
      visited += rules().counts(agents, step) && near(ratio, 1) && std::isfinite(entropy);
    });
    require(visited == rules().count(whole) && visited == agent.steps() * agent.envs(),
            "evaluate_actions visits each step");
    require(std::isfinite(agent.advantages(0, 0)) && agent.factor(0, 0) > 0, "ActorBuffer");
  }

  double clip_;
  mutable std::atomic<int> sampled_ = 0;
  Progress progress_;
  bool training_ = false;
  int64_t minibatches_ = 0;
};

const Registration<Algorithm> probing({
    .name = "probing",
    .help = "HAPPO, with every hook overridden.",
    .actor = actor_like_ppo<ProbingActor>(),
    .order = UpdateOrder::kSequential,
    .critic = CriticKind::kCentral,
});

OptionGroup noisy_options("algo_args.algo");
const Option<int> kLossSkips(noisy_options, "loss_skips", 0,
                             "The numbers that the loss draws and leaves unused.", at_least(0));

/// Its loss draws from LibTorch's generator, and trains a parameter of its own.
class NoisyActor : public OnPolicyBase {
 public:
  explicit NoisyActor(const ActorSetup& setup)
      : OnPolicyBase(setup, setup.config[kPpoEpochs]),
        skips_(setup.config[kLossSkips]),
        on_gpu_(setup.compute.on_gpu()),
        level_(modules().add_parameter("level", torch::rand({1}))) {
    modules().add_optimizer("level", {level_}, 1e-2);
  }

  bool stays_on_gpu() const override { return true; }

  Figures update(const ActorBatch& sample) override {
    double loss_value = 0;
    Figures figures = descend(sample, [&](const ActorSteps& steps) {
      const int64_t rows = std::ssize(steps.steps);
      for (const Tensor& part :
           {steps.ratio, steps.log_probs, steps.entropy, steps.outputs, steps.old_log_probs,
            steps.advantages, steps.factor, steps.observations(), steps.actions()}) {
        require(part.size(0) == rows, "ActorSteps has a row for each step");
      }
      require(steps.available_actions().defined() != steps.agents[0]->available_actions.empty(),
              "ActorSteps::available_actions");
      const auto like = steps.advantages.options();
      for (int skip = 0; skip < skips_; ++skip) torch::rand({1}, like);
      const Tensor gain = torch::rand({rows}, like) * steps.factor * steps.ratio * steps.advantages;
      const Tensor loss = -(gain + entropy_coef() * steps.entropy).mean() +
                          1e-3 * steps.outputs.square().mean() +
                          (level_ - steps.log_probs).square().mean() * 1e-2;
      loss_value = loss.item<double>();
      return loss;
    });
    if (on_gpu_) return figures;
    require(near(figure(figures, "policy_loss"), loss_value), "descend returns the loss");
    figures.push_back(
        Figure{.name = "twice_norm", .value = 2 * figure(figures, "actor_grad_norm")});
    return figures;
  }

 private:
  int skips_;
  bool on_gpu_;
  Tensor level_;
};

const Registration<Algorithm> noisy({
    .name = "noisy",
    .help = "A policy gradient whose steps have random weights.",
    .actor = actor_like_ppo<NoisyActor>({&noisy_options}),
    .order = UpdateOrder::kSimultaneous,
    .critic = CriticKind::kLocal,
    .defaults = R"({"ppo_epoch": 2})",
});

/// It steps along the gradient, as far as a KL of `kRadius` to second order.
class TrustingActor : public OnPolicyBase {
 public:
  static constexpr double kRadius = 1e-4;

  explicit TrustingActor(const ActorSetup& setup) : OnPolicyBase(setup) {}

  bool stays_on_gpu() const override { return true; }

  Figures update(const ActorBatch& sample) override {
    Figures figures = differentiate(sample, unclipped_surrogate(), 0);
    Network& network = policy().network();
    const Tensor direction = -network.gradient();
    require(near(gpu::read(direction.norm())[0], figure(figures, "actor_grad_norm")),
            "differentiate leaves the gradient");
    MeanKl mean_kl(policy(), rules(), sample, KlForm::kExact);
    const Tensor product = network.curvature_product(sample.batch, mean_kl, direction);
    const double curvature = gpu::read(direction.dot(product))[0];
    const PolicyChange before = mean_kl.remember();
    network.weights().add_(direction, std::sqrt(2 * kRadius / curvature));
    network.weights_changed();
    const PolicyChange after = mean_kl.measure();
    append_figures(figures, "step_",
                   {{"kl_share", after.kl / kRadius},
                    {"gain", after.surrogate - before.surrogate},
                    {"entropy", after.entropy},
                    {"ratio", after.ratio}});
    return figures;
  }
};

const Registration<Algorithm> trusting({
    .name = "trusting",
    .help = "Gradient steps of a fixed KL.",
    .actor = ActorKind{[](const ActorSetup& setup) {
                         return std::make_unique<TrustingActor>(setup);
                       },
                       {}},
    .order = UpdateOrder::kSequential,
});

/// Half the squared distance of the first output from 1, summed over the steps.
class PullToOne : public Loss {
 public:
  int figure_count() const override { return 1; }
  bool needs_whole_batch() const override { return false; }

  void differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                     std::span<double> sums) const override {
    for (int row = 0; row < std::ssize(steps); ++row) {
      gradient[row][0] = outputs[row][0] - 1;
      sums[0] += gradient[row][0] * gradient[row][0] / 2;
    }
  }

  Tensor evaluate(std::span<const Step> /*steps*/, const Tensor& outputs,
                  const Tensor& sums) const override {
    const Tensor loss = (outputs.select(1, 0) - 1).square().sum() / 2;
    sums.add_(loss.detach());
    return loss;
  }
};

/// It has its own minibatches, Loss and Optimizer.
class PullingActor : public OnPolicyBase {
 public:
  explicit PullingActor(const ActorSetup& setup)
      : OnPolicyBase(setup), optimizer_(setup.config, policy().network(), 1e-2) {}

  void lr_decay(Progress progress) override { optimizer_.lr_decay(progress); }

  Figures train(std::span<ActorBuffer* const> agents, RandomStream& random) override {
    const Ranks& ranks = policy().network().compute().ranks;
    standardize_advantages(agents, ranks);
    const std::vector<Track> tracks = tracks_of(agents);
    MinibatchSampler sampler(static_cast<int>(agents.size()), agents[0]->steps(),
                             ranks.shard_with(agents[0]->envs()), 1, 2);
    sampler.shuffle(random);
    MeanOfFigures mean;
    for (int part = 0; part < sampler.parts(); ++part) {
      mean.add(update({agents, {tracks, sampler.part(part)}}));
    }
    return mean.mean();
  }

  Figures update(const ActorBatch& sample) override {
    Network& network = policy().network();
    const auto surrogate = unclipped_surrogate();
    const SurrogateLoss standard(policy(), rules(), sample, surrogate, 0);
    require(standard.has_steps(), "SurrogateLoss::has_steps");
    Figures figures = standard.figures(network.backward(sample.batch, standard));

    const double distance = network.backward(sample.batch, PullToOne())[0];
    optimizer_.step(checked_gradient_norm(network, distance, "the pulling actor"));
    figures.push_back({"distance", distance});
    return figures;
  }

 protected:
  void serialize(const Archive& archive) override { optimizer_.serialize(archive.scope("adam")); }

 private:
  Optimizer optimizer_;
};

const Registration<Algorithm> pulling({
    .name = "pulling",
    .help = "Pulls the first output to 1, whatever the rewards.",
    .actor = {.make = [](const ActorSetup& setup) { return std::make_unique<PullingActor>(setup); },
              .options = {}},
    .order = UpdateOrder::kSingleAgent,
    .critic = CriticKind::kNone,
});

const Registration<Algorithm> borrowed({
    .name = "borrowed",
    .help = "The built-in trust-region actor, with all agents updating together.",
    .actor = trust_region_actor(),
    .order = UpdateOrder::kSimultaneous,
});

// Callbacks.

OptionGroup noise_options("algo_args.noise");
const Option<int> kNoiseSkips(noise_options, "noise_skips", 0,
                              "The numbers that are drawn and left unused.", at_least(0));
const Option<std::optional<int>> kStopAfter(noise_options, "stop_after", std::nullopt,
                                            "If set, the updates after which the run stops.");

/// It adds random rewards, and fits a module of its own to the rewards.
class Noise : public Callback {
 public:
  explicit Noise(const CallbackSetup& setup)
      : Callback(setup),
        skips_(setup.config[kNoiseSkips]),
        stop_after_(setup.config[kStopAfter]),
        model_(modules().add(
            "model", torch::nn::Linear(setup.task.agents[0].observation.value_count(), 1))) {
    modules().add_optimizer("model", model_->parameters(), 1e-2);
  }

  Figures on_batch(CollectedBatch& batch, const RunProgress& /*progress*/) override {
    const Tensor rewards = batch.rewards(0);
    for (int skip = 0; skip < skips_; ++skip) torch::rand({1}, rewards.options());
    const Tensor bonus = torch::rand(rewards.sizes(), rewards.options());
    batch.add_rewards(0, bonus);
    require(torch::allclose(batch.rewards(0), rewards + bonus), "add_rewards");
    const Tensor error = (model_(batch.observations(0)).squeeze(2) - rewards).square().mean();
    require_scalar_loss(error, "the callback noise");
    modules().minimize(error);
    draws_.push_back(bonus.mean().item<double>());
    return {{"draw", draws_.back()},
            {"batches", static_cast<double>(draws_.size())},
            {"error", error.item<double>()}};
  }

  Verdict on_evaluation(const Figures& figures, const RunProgress& progress) override {
    figure(figures, "return");
    return stop_after_ && progress.updates >= *stop_after_ ? Verdict::kStop : Verdict::kContinue;
  }

  void serialize(const Archive& archive) override { archive.resizable_field("draws", draws_); }

 private:
  int skips_;
  std::optional<int> stop_after_;
  torch::nn::Linear model_;
  std::vector<double> draws_;
};

const Registration<CallbackKind> noise({
    .name = "noise",
    .help = "Adds random rewards.",
    .make = [](const CallbackSetup& setup) { return std::make_unique<Noise>(setup); },
    .options = {&noise_options},
});

OptionGroup inspect_options("algo_args.inspect", Applies::kWhereListed);
const Option<bool> kFlag(inspect_options, "inspect_flag", true, "A flag.");
const Option<int64_t> kCount(inspect_options, "inspect_count", 5'000'000'000, "A large number.");
const Option<double> kShare(inspect_options, "inspect_share", 0.5, "A number.", above(0));
const Option<std::string> kWord(inspect_options, "inspect_word", "a", "A word.",
                                one_of({"a", "b"}));
const Option<std::vector<int>> kSizes(inspect_options, "inspect_sizes", {2, 3}, "A list.");
const Option<Json> kAny(inspect_options, "inspect_any", JsonText{R"({"a": 1})"}, "Any JSON.");

void check_configs() {
  Settings settings = settings_from_json(
      parse_json(R"({"algo_args": {"inspect": {"inspect_word": "b",}}})", "a text"), "a text");
  settings.push_back(Setting::typed("inspect_share", "0.25"));
  const Config config({&inspect_options}, settings, R"({"inspect_flag": false})");
  require(!config[kFlag] && config[kCount] == 5'000'000'000 && config[kShare] == 0.25 &&
              config[kWord] == "b" && list_text(config[kSizes]) == "[2, 3]" &&
              json_text(config[kAny]) == R"({"a":1})",
          "options of each type");
  require(config.has(kFlag) && config.used_setting(1) && settings[1].names(kShare) &&
              config.to_json()["algo_args"]["inspect"]["inspect_word"] == "b",
          "Config");
  require(kShare.path() == "algo_args.inspect.inspect_share" && kShare.default_value() == 0.5 &&
              kShare.type() == OptionBase::Type::kNumber &&
              throws<ConfigError>([] { kShare.accept(0); }),
          "OptionBase");
  require(Registry<Algorithm>::find("HAPPO").order == UpdateOrder::kSequential &&
              find_name("random", Registry<Script>::names()) &&
              registration_log().taken_names.empty() && loaded_plugins().size() >= 1,
          "the registries");
  require(unclipped_actor().make &&
              std::ranges::count(clipped_actor().options, gradient_step_options()) == 1,
          "the shared kinds of actor");

  const EnvironmentFamily& family = Registry<EnvironmentFamily>::find("echo");
  const Config of_family(environment_options(family), {});
  const std::unique_ptr<Environment> game = make_factory(family, of_family)();
  require(join(game->spec().agent_names()) == "left, right" && !of_family[kPadAgents] &&
              game->spec().state_space().describe() == "Box(2)" &&
              state_type(of_family) == StateType::kEnvironmentProvided,
          "make_factory");
  Frame frame;
  game->draw(frame);
}

void check_utilities() {
  require(join(split(lower_case(trimmed(" A,b ")), ','), "+") == "a+b" && in_quotes("a") == "'a'" &&
              equal_ignoring_case("a", "A"),
          "text");
  const Space both = Space::dict({{"keys", Space::multi_discrete({2, 3})},
                                  {"flags", Space::multi_binary(2)},
                                  {"view", Space::image(ImageShape{4, 4, 3})}});
  require(both.kind() == Space::Kind::kDict && both.value_count() == 7 &&
              both.pixel_count() == 48 && both.parts().size() == 3 && both.same_shape(both),
          "Space");
  require(even_part(10, 3, 2).size() == 4 && divide_up(10, 3) == 4, "Range");
  const Dual square = maximum(Dual(3, 1) * Dual(3, 1), Dual(0.0));
  require(square.value == 9 && square.slope == 6, "Dual");

  MeanOfFigures mean;
  mean.add({{"a", 1}});
  mean.add({{"a", 3}, {"b", 5}});
  require(figure(mean.mean(), "a") == 2 && figure(mean.mean(), "b") == 5 &&
              !find_figure(mean.mean(), "c"),
          "MeanOfFigures");

  RunningMoments moments(1);
  for (const float value : {1.0F, 3.0F}) moments.add(std::array{value});
  StoredArrays stored;
  moments.serialize(Archive::saving_to(stored).scope("moments"));
  RunningMoments restored(1);
  restored.serialize(Archive::restoring_from(stored).scope("moments"));
  require(stored.at("moments.count").type == stored_type<double>() && restored.count() == 2 &&
              restored.mean(0) == 2 && restored.variance(0) == 1,
          "Archive and RunningMoments");
  require(Standardizer{2, 0.5F}(4) == 1, "Standardizer");

  Scratch scratch;
  const Matrix rows = scratch.zeros(1, 2);
  rows[0][0] = 2;
  RowMoments row_moments{};
  activate_and_normalize(rows, NormalizedRows{Activation::kRelu, rows, &row_moments});
  require(near(rows[0][0], 1) && near(rows.row(0)[1], -1) && rows.stride >= padded(2),
          "activate_and_normalize");

  StepArray<float> places(1, 2, 1);
  const StepView<float> view = host_view(places);
  const std::array forces = {10.0F, 20.0F};
  const Queue simulated{.cuda_device = -1,
                        .simulate = [](int64_t count, FunctionRef<void(int64_t)> kernel) {
                          while (count > 0) kernel(--count);
                        }};
  launch(simulated, 2, Push{view.at(0, 0), forces.data()});
  require(near(places(0, 0), 1) && near(view(0, 1), 2), "launch");

  std::vector<ParameterSlot> slots;
  add_slot(slots, "first", {2});
  add_slot(slots, "second", {2, 3});
  const Parameters parameters(slots, "cpu");
  require(Parameters::view(parameters.weights(), parameters.slots()[1]).size(1) == 3, "Parameters");
}

/// It checks what a callback can reach of a run on the CPU, and changes nothing.
class Inspect : public Callback {
 public:
  explicit Inspect(const CallbackSetup& setup)
      : Callback(setup), roster_(setup.roster), compute_(setup.compute) {
    check_configs();
    check_utilities();
    require(setup.name == "inspect" && setup.config[kFlag], "CallbackSetup");
    require(!compute_.on_gpu() && compute_.device == "cpu" && !compute_.bfloat16 &&
                compute_.ranks.size() == 1 && compute_.ranks.sum(2) == 2 &&
                Ranks::alone().shard_of(3).own.size() == 3 && !torch_version().empty(),
            "Compute");
    std::atomic<int> sum = 0;
    compute_.pool.run(4, [&](int task) { sum += task; });
    require(sum == 6 && compute_.pool.threads() >= 1 && available_cores() >= 1, "ThreadPool");

    const TeamSetup& team = roster_.teams()[roster_.lead_team()];
    const ActorGroup& group = roster_.groups(roster_.lead_team()).front();
    const int agent = group.agents.front();
    require(&roster_.team_of(agent) == &team && &roster_.actor(agent) == group.actor.get() &&
                roster_.policy(agent) == &group.actor->policy() && !roster_.on_gpu(),
            "Roster");
    require(team.setup_of(agent).algorithm == team.algorithm && !team.setup_of(agent).frozen &&
                select_agents(team.name, setup.task, roster_.teams(), "a key") == team.agents &&
                !rewarded_agents(setup.task, team).empty(),
            "TeamSetup");
  }

  Figures on_batch(CollectedBatch& batch, const RunProgress& /*progress*/) override {
    Rollout& rollout = batch.rollout();
    const Trajectories& steps = rollout.trajectories;
    require(!rollout.on_gpu() && rollout.mirrors.empty() && !steps.states.empty(), "Rollout");
    for (int agent = 0; agent < batch.agent_count(); ++agent) {
      const AgentTrajectories& own = steps.agents[agent];
      require(batch.observations(agent)[1][0][0].item<float>() == own.obs.values.row(1, 0)[0] &&
                  batch.actions(agent)[1][0][0].item<float>() == own.actions.row(1, 0)[0] &&
                  batch.rewards(agent)[1][0].item<float>() == own.rewards(1, 0) &&
                  batch.next_observations(agent).size(0) == steps.steps &&
                  batch.has_next(agent).size(1) == steps.envs &&
                  batch.active(agent).all().item<bool>() && !gpu::has_mirror(own.actions),
              "CollectedBatch holds the rollout");
      if (roster_.policy(agent) != nullptr) check_policy(agent, rollout.agents[agent]);
    }
    return {{"steps", 1.0 * steps.steps * steps.envs}};
  }

  Figures on_update(const Figures& figures, const RunProgress& progress) override {
    const std::string name = roster_.task().agents[0].name;
    return {{"seen_loss", figure(figures, text("actor/{}/policy_loss", name))},
            {"updates", static_cast<double>(progress.updates)},
            {"total_updates", static_cast<double>(progress.total_updates)},
            {"env_steps", static_cast<double>(progress.env_steps)}};
  }

 private:
  /// Acts on the rollout's first step in a rollout of its own, in three ways that must agree.
  void check_policy(int agent, ActorBuffer& played) const {
    const StochasticPolicy& policy = *roster_.policy(agent);
    const ActionHead& head = policy.head();
    Network& network = policy.network();
    const Architecture& layout = network.architecture();
    require(layout.parameter_count() == network.weights().numel() &&
                layout.input.width() == played.obs.values.width() &&
                layout.rnn_state_width() == policy.widths().rnn_state &&
                network.backend() != Backend::kAutomatic,
            "Architecture");

    Rollout copy = roster_.make_rollout(1, 1);
    ActorBuffer& buffer = copy.agents[agent];
    std::ranges::copy(played.obs.values.row(0, 0), buffer.obs.slot(0, 0).values.begin());
    buffer.available_actions.fill(1);
    std::array streams = {RandomStream(7, Purpose::kActions)};
    roster_.actor(agent).get_actions(buffer, 0, Range{0, 1}, streams);

    const std::array agents = {&buffer};
    const std::array tracks = {buffer.track()};
    const std::array steps = {Step{.track = 0, .t = 0, .env = 0, .padding = false}};
    Scratch scratch;
    const ConstMatrix outputs = network.step(tracks[0], 0, {0, 1}, scratch);
    const Matrix distributions = policy.distribute(agents, steps, outputs, scratch);
    std::vector<float> action(buffer.actions.width());
    RandomStream stream(7, Purpose::kActions);
    head.sample(distributions[0], stream, action.data());
    std::vector<float> log_probs(head.log_prob_width());
    head.log_probs(distributions[0], action.data(), log_probs.data());
    require(std::ranges::equal(action, buffer.actions.row(0, 0), near) &&
                std::ranges::equal(log_probs, buffer.action_log_probs.row(0, 0), near),
            "get_actions samples from the head");
    const Distributions rows = head.distributions();
    require(std::holds_alternative<Normals>(rows) == played.available_actions.empty() &&
                !std::holds_alternative<Coins>(rows) &&
                near(head.kl(distributions[0], distributions[0], KlForm::kExact), 0),
            "ActionHead");

    const std::array sequences = {Sequence{.track = 0, .env = 0, .start = 0, .length = 1}};
    const float first = outputs[0][0];
    bool agrees = false;
    network.forward({tracks, sequences}, false, [&](std::span<const Step>, ConstMatrix again) {
      agrees = near(again[0][0], first);
    });
    require(agrees && !network.reads_mirrors(tracks), "Network::forward");
    StoredArrays stored;
    network.serialize(Archive::saving_to(stored));
    require(stored.contains(network.slots().front().name), "Network::serialize");
  }

  const Roster& roster_;
  Compute& compute_;
};

const Registration<CallbackKind> inspect({
    .name = "inspect",
    .help = "Checks what a callback can reach.",
    .make = [](const CallbackSetup& setup) { return std::make_unique<Inspect>(setup); },
    .options = {&inspect_options},
});

}  // namespace

// Nothing calls the rest. It has external linkage, so all that it names must link.
namespace released {

void use_a_gpu(OnPolicyBase& actor, Optimizer& optimizer, Rollout& rollout,
               const ActorBatch& sample, const Loss& loss, const Archive& archive) {
  if (!gpu::obstacle().empty()) return;
  gpu::substitute(gpu::device(), gpu::queue());
  const gpu::Traffic before = gpu::traffic();

  ActorBuffer& agent = rollout.agents[0];
  StepArray<float> array(agent.steps(), agent.envs(), 1);
  gpu::Mirrors mirrors;
  mirrors.add(array, 1);
  rollout.mirrors.add(array);
  gpu::reserve(array, array.steps());
  gpu::fill(array, 1);
  gpu::multiply(array, 2);
  gpu::copy(array, agent.factor);
  const std::array arrays = {gpu::AnyArray(array)};
  gpu::carry_over(arrays);
  gpu::Twin<float> twin(array.size());
  launch(gpu::queue(), std::ssize(twin.host()), Push{gpu::view(array).data, twin.device()});
  launch(gpu::queue(), 1, Push{gpu::pointer<float>(gpu::mirror(array)), twin.on_device().data()});

  const std::shared_ptr<void> memory = gpu::allocate(arrays[0].step_bytes());
  auto* bytes = static_cast<std::byte*>(memory.get());
  const std::array copies = {gpu::Copy{.from = bytes, .to = bytes + 1, .bytes = 1}};
  gpu::launch_copies(gpu::queue(), copies);
  const gpu::StepList steps{.rows = 1, .listed = nullptr, .t = 0, .envs = 1};
  const std::array sources = {bytes};
  const gpu::RowCopy rows{steps, sources, 1, 1, sizeof(float), bytes};
  gpu::launch_gather(gpu::queue(), rows);
  gpu::launch_scatter(gpu::queue(), rows);

  gpu::Transfer transfer;
  transfer.add(array).add(agent.actions, Range{0, 1}).add(twin);
  transfer.download();
  {
    const gpu::HostSide host_side;
    array.fill(gpu::has_mirror(array) ? 1 : 0);
  }
  transfer.upload();
  transfer.around(archive, [&] { archive.field("array", array.all()); });

  Network& network = actor.policy().network();
  const std::array encoded = {network.encoder().on_gpu(agent.track())};
  launch_encoding(gpu::queue(), steps, encoded, 1, 1, twin.device());
  MeanOfFigures late;
  gpu::Readings readings;
  actor.put_off_figures(&late);
  if (actor.stays_on_gpu() && network.reads_mirrors(sample.batch.tracks)) {
    optimizer.step_unseen(network.backward_unseen(sample.batch, loss), "an actor",
                          [](std::span<const double> sums, double /*norm*/) { return sums[0]; });
  }
  gpu::read_later(gpu::upload(gpu::download(network.weights())),
                  [&](std::span<const double> values) { late.add({{"first", values[0]}}); });
  readings.finish();
  actor.put_off_figures(nullptr);
  require((gpu::traffic() - before).downloads > 0, "Traffic");
}

void assemble_a_run(const Config& config, const TaskSpec& task, const ActorBatch& sample,
                    const Archive& archive) {
  keep_torch_on_this_thread();
  seed_torch(1);
  Compute compute(config);
  const TeamSetup team{"team", {0}, &Registry<Algorithm>::find("ppo"), config, {}};
  Roster roster(task, {team}, compute, 1);
  roster.serialize_weights(archive);
  roster.groups(0)[0].actor->serialize_training(archive);
  const std::array widths = {make_scripted_actor("random", task.agents[0])->widths()};
  Rollout rollout(task, widths, 1, roster.acts_row_by_row() ? 2 : 1);
  rollout.carry_over({0, 1});
  rollout.serialize(archive);
  CollectedBatch(roster, rollout, at::Device(compute.device)).hand_back();

  const StochasticPolicy policy(config, task.agents[0], 1, compute, RandomStream());
  policy.act(rollout.agents[0], 0, {0, 1}, {});
  policy.for_each_distribution(sample, [](const Step&, const float*) {});
  const std::unique_ptr<ActionHead> head = ActionHead::make(task.agents[0].action, config);
  const std::array heads = {make_categorical_head(Space::discrete(2), 1), make_bernoulli_head(2, 1),
                            make_gaussian_head(2, 1, 1, 0.5)};
  const NetworkSetup setup{config, NetworkRole::kCritic, "a critic", {task.state_space()}, {}};
  const std::unique_ptr<Network> network =
      Network::make(setup, {OutputBlock{.name = "value", .width = 1}}, compute, RandomStream());
  network->encoder().observe(rollout.trajectories.states[0], nullptr);
  network->for_each_window(sample.batch, [&](const Tile& tile, bool /*begins*/) {
    Scratch scratch;
    network->encoder().write_values(tile, scratch.matrix(tile.rows(), setup.input.width()));
  });
  sum_over_ranks(network->gradient(), compute.ranks);
  serialize_tensor(archive, "gradient", network->gradient());
  serialize_by_environment(archive, "factor", rollout.agents[0].factor.all(), 1, 1, compute.ranks);

  OwnModules modules(config, compute, "a program");
  modules.check();
  const StepRules rules(config, *head, compute.ranks);
  const auto function = [](const ActorSteps& steps) { return steps.ratio.mean(); };
  const TensorLoss loss(policy, rules, sample, function, modules, "a program");
  figure(TensorLoss::figures(policy.network().backward(sample.batch, loss)), "policy_loss");
  modules.step();
  modules.lr_decay(Progress{.iteration = 1, .iterations = 2});
  modules.serialize(archive);
  gather_available(sample.agents, {}, network->weights());
}

Json drive_runs(const std::filesystem::path& file) try {
  load_plugin(file);
  load_typed_plugins(read_settings(file));
  const Config config = Config::of_some({&trust_options}, with_plugins_loaded({}));
  require_no_clash(OptionGroup::all(Applies::kToTheRun));
  const Json summary = train(TrainRequest{.config = file,
                                          .options = {{kPlugin.name(), read_json(file)}},
                                          .run_dir = "run",
                                          .dry_run = config[kTrustCode],
                                          .catch_signals = true});
  resume(ResumeRequest{.run_dir = summary["run_dir"], .options = {}, .catch_signals = false});
  return evaluate(EvaluateRequest{
      .run_dir = "run", .episodes = 1, .best = true, .sampled = true, .options = {}});
} catch (const NonFiniteError& error) {
  return error.what();
} catch (const EnvironmentFailure& error) {
  return error.what();
}

/// A file may use LibTorch's namespace beside harl's, and LibTorch's names then stay its own.
namespace beside_libtorch {

using namespace at;

Tensor moved(const Tensor& tensor, Device device, ScalarType type) {
  return tensor.to(device, type);
}

}  // namespace beside_libtorch

}  // namespace released
