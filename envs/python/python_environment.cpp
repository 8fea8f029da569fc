// An environment that lives in a Python worker.
//
// Python objects are never stored: a pickle could run code, and many environments pickle only their
// arguments. An episode is saved as its seed and its actions, and restored by playing them again.
// A digest of every step shows whether the environment has repeated itself.
#include "envs/python/python_environment.hpp"

#include <algorithm>
#include <utility>

#include <nlohmann/json.hpp>

#include "envs/frame.hpp"
#include "envs/python/adapter_options.hpp"
#include "envs/python/slot_environment.hpp"
#include "envs/python/worker_pool.hpp"
#include "harl/core/system/installation.hpp"
#include "harl/core/system/thread_pool.hpp"
#include "harl/core/util/text.hpp"

namespace harl::python {
namespace {

constexpr const char* kDefaultInterpreter = "python3";
/// An episode with more steps is not kept for replay.
constexpr size_t kLongestReplay = 100'000;
constexpr int kMostWorkers = 4096;

OptionGroup options("env_args");
const Option<std::string> kPython(
    options, "python", kDefaultInterpreter,
    "The Python interpreter, which needs NumPy and the environment's own packages. Under pyharl, "
    "the default stands for the one that is running.");
const Option<std::optional<int>> kWorkers(
    options, "workers", std::nullopt,
    "The most Python processes; with null, one for each core. Results do not depend on it. A copy "
    "of football that draws has a process to itself.",
    between(1, kMostWorkers));
const Option<double> kStepTimeout(options, "step_timeout", 300,
                                  "The seconds after which a step or a reset counts as hung.",
                                  between(0.1, 1e9));
const Option<double> kStartTimeout(
    options, "start_timeout", 600,
    "The same for importing an environment, making it and resetting it for the first time.",
    between(0.1, 1e9));
const Option<std::string> kGlobalState(
    options, "global_state", "auto",
    "`auto` gives the critic the environment's state if it has one, `joined` always the joined "
    "observations.",
    one_of({"auto", "joined"}));
const Option<std::string> kTeamReward(
    options, "team_reward", "auto",
    "`sum` adds up the agents' rewards, `shared` says that each is already the team's. `auto` is "
    "`sum` for PettingZoo's and Gymnasium's APIs, and `shared` for the others.",
    one_of({"auto", "sum", "shared"}));
const Option<int> kImageStride(options, "image_stride", 1,
                               "Keep every n-th row and column of each image.", between(1, 1024));
const Option<Json> kInfoKeys(
    options, "info_keys", {"null"},
    R"(The numeric infos to log, as ["won"]. With null, those seen in a trial episode.)");

/// What the copies of one factory share.
struct Hosting {
  Hosting(WorkerSettings settings, Json orders, Sharing sharing)
      : spec(read_spec(orders.at("description"))), layout(spec) {
    orders["layout"] = layout.to_json();
    if (sharing != Sharing::kNever) {
      shared_pool = std::make_unique<WorkerPool>(settings, orders, layout.size);
    }
    if (sharing != Sharing::kAlways) {
      settings.workers = kMostWorkers;
      lone_pool = std::make_unique<WorkerPool>(settings, orders, layout.size);
    }
  }

  TaskSpec spec;
  SlotLayout layout;
  /// One of them may be null. In the second, each slot has a worker to itself.
  std::unique_ptr<WorkerPool> shared_pool;
  std::unique_ptr<WorkerPool> lone_pool;
};

class PythonEnvironment : public SlotEnvironment {
 public:
  explicit PythonEnvironment(std::shared_ptr<const Hosting> hosting)
      : SlotEnvironment(hosting->layout),
        hosting_(std::move(hosting)),
        pool_(hosting_->shared_pool ? hosting_->shared_pool.get() : hosting_->lone_pool.get()),
        slot_(pool_->acquire()) {}
  ~PythonEnvironment() override { pool_->release(slot_); }
  PythonEnvironment(const PythonEnvironment&) = delete;
  PythonEnvironment& operator=(const PythonEnvironment&) = delete;

  const TaskSpec& spec() const override { return hosting_->spec; }
  void join_neighbours(int index, int count) override {
    if (pool_ == hosting_->shared_pool.get()) slot_.worker = pool_->worker_for(index, count);
  }

  void begin_reset(const RandomStream& random) override {
    seed_ = seed_from(random);
    actions_.clear();
    digests_.clear();
    lost_ = false;
    pending_ = pool_->post(slot_, drawn_ ? Operation::kResetToDraw : Operation::kReset, seed_);
  }

  void reset(RandomStream& random) override {
    if (!pending_) begin_reset(random);
    finish();
    digests_.push_back(digest());
  }

  void begin_step(Actions actions) override {
    const std::span<const float> joined = write_actions(actions);
    if (is_kept()) actions_.insert(actions_.end(), joined.begin(), joined.end());
    pending_ = pool_->post(slot_, Operation::kStep);
  }

  void step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) override {
    if (!pending_) begin_step(actions);
    finish();
    if (is_kept()) digests_.push_back(digest());
    read_outcome(outcome);
  }

  void prepare_to_draw() override {
    drawn_ = true;
    WorkerPool* const lone = hosting_->lone_pool.get();
    if (lone == nullptr || lone == pool_) return;
    pool_->release(std::exchange(slot_, lone->acquire()));
    pool_ = lone;
  }

  /// The answer is nothing, or a header and the pixels.
  void draw(Frame& frame) override {
    const std::string answer = pool_->wait(slot_, pool_->post(slot_, Operation::kFrame));
    struct {
      int32_t height;
      int32_t width;
      double step_seconds;
    } header{};
    if (answer.size() < sizeof header) return;
    std::copy_n(answer.begin(), sizeof header, reinterpret_cast<char*>(&header));
    frame.picture = {header.width, header.height, {answer.begin() + sizeof header, answer.end()}};
    if (header.step_seconds > 0) frame.step_seconds = header.step_seconds;
  }

  void serialize(const Archive& archive) override {
    // A failure leaves the copies at different steps of a rollout that is then dropped.
    if (pool_->failed() || !is_kept()) {
      actions_.clear();
      digests_.clear();
    }
    archive.field("seed", seed_);
    archive.resizable_field("actions", actions_);
    archive.resizable_field("digests", digests_);
    if (archive.restoring()) lost_ = !replay();
  }

  bool lost_episode() const override { return lost_; }

 protected:
  std::byte* slot_bytes() const override { return slot_.block.bytes.data(); }

 private:
  /// Of all that the worker has written but the statistics, which may be timings.
  uint64_t digest() const {
    const std::span<char> bytes =
        array<char>({layout_.rewards.offset, layout_.size - layout_.rewards.offset});
    return std::hash<std::string_view>{}({bytes.data(), bytes.size()});
  }

  bool is_kept() const { return !digests_.empty() && digests_.size() <= kLongestReplay; }

  void finish() { pool_->wait(slot_, std::exchange(pending_, 0)); }

  /// It stops at the first step that differs, after which the actions may not even be legal.
  bool replay() {
    const size_t width = layout_.actions.count;
    if (actions_.size() + width != digests_.size() * width) return false;
    for (size_t step = 0; step < digests_.size(); ++step) {
      if (step > 0) {
        std::ranges::copy(std::span(actions_).subspan((step - 1) * width, width),
                          array<float>(layout_.actions).begin());
      }
      pool_->wait(slot_,
                  pool_->post(slot_, step == 0 ? Operation::kReset : Operation::kStep, seed_));
      if (digest() != digests_[step]) return false;
    }
    return true;
  }

  std::shared_ptr<const Hosting> hosting_;
  WorkerPool* pool_;
  WorkerPool::Slot slot_;
  /// The request that has been announced, or 0.
  WorkerPool::Ticket pending_ = 0;
  bool drawn_ = false;

  /// The episode so far: its seed, each step's joined actions, and a digest of the reset and of
  /// each step. There are no digests if it cannot be replayed.
  int32_t seed_ = 0;
  std::vector<float> actions_;
  std::vector<uint64_t> digests_;
  bool lost_ = false;
};

Json checked_kwargs(const Config& config) {
  const Json kwargs = config[kKwargs];
  if (kwargs.is_object() || kwargs.is_null()) return kwargs.is_null() ? Json::object() : kwargs;
  throw ConfigError(text(R"({} is {}; it must be an object, as {{"size": 5}})", kKwargs.path(),
                         in_quotes(json_text(kwargs))));
}

Json checked_info_keys(const Config& config) {
  Json keys = config[kInfoKeys];
  if (keys.is_null() || (keys.is_array() && std::ranges::all_of(keys, &Json::is_string))) {
    return keys;
  }
  throw ConfigError(text(R"({} is {}; it must be null or a list of names, as ["won"])",
                         kInfoKeys.path(), in_quotes(json_text(keys))));
}

bool has_images(const TaskSpec& spec) {
  const auto sees_one = [](const AgentSpec& agent) { return agent.observation.pixel_count() > 0; };
  return std::ranges::any_of(spec.agents, sees_one) ||
         (spec.state && spec.state->pixel_count() > 0);
}

/// In a process of its own, so that no worker has seen more than another.
Json describe(const WorkerSettings& settings, const Json& orders) {
  WorkerPool pool(settings, orders, 1);
  const WorkerPool::Slot slot = pool.acquire();
  return Json::parse(pool.wait(slot, pool.post(slot, Operation::kDescribe)));
}

}  // namespace

const Option<Json> kKwargs(options, "kwargs", {"{}"},
                           "The keyword arguments that the environment is made with.");

OptionGroups options_with(OptionGroups own) {
  own.insert(own.end(), {&options, &adapter_options, &trust_options});
  return own;
}

std::vector<const OptionBase*> common_code_options(const Config& config) {
  if (config[kPython] == kDefaultInterpreter) return {};
  return {&kPython};
}

Json reading_orders(const Config& config) {
  return {{"kwargs", checked_kwargs(config)},
          {"team_reward", config[kTeamReward]},
          {"info_keys", checked_info_keys(config)}};
}

EnvironmentFactory host_in_workers(const Config& config, std::string_view source,
                                   const Json& arguments, Sharing sharing) {
  const bool is_chosen = config[kPython] != kDefaultInterpreter;
  const WorkerSettings settings{.interpreter = is_chosen ? config[kPython] : host_program().python,
                                .workers = config[kWorkers].value_or(available_cores()),
                                .step_timeout = config[kStepTimeout],
                                .start_timeout = config[kStartTimeout]};
  Json orders = {{"source", source},
                 {"arguments", arguments},
                 {"use_state", config[kGlobalState] == "auto"},
                 {"state_per_agent", state_type(config) == StateType::kFeaturePruned},
                 {"image_stride", config[kImageStride]}};
  orders.update(reading_orders(config));
  orders.update(adapter_orders(config));
  Json description = describe(settings, orders);
  orders["description"] = std::move(description);
  const auto hosting = std::make_shared<const Hosting>(settings, std::move(orders), sharing);
  if (!has_images(hosting->spec)) config.forget_read(kImageStride);
  return [hosting] { return std::make_unique<PythonEnvironment>(hosting); };
}

}  // namespace harl::python
