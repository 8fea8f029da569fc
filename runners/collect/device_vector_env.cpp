#include "runners/collect/device_vector_env.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "harl/core/util/text.hpp"
#include "harl/device/gpu/platform.hpp"

namespace harl {
namespace {

/// How many episodes of at least `shortest` steps can end in so many steps.
int most_endings(int steps, int shortest) { return divide_up(steps, std::min(shortest, steps)); }

/// The `counts` of each masked agent's action space, one after another.
std::vector<int> masked_action_counts(const TaskSpec& spec) {
  std::vector<int> counts;
  for (const AgentSpec& agent : spec.agents) {
    if (!agent.has_action_mask) continue;
    counts.insert(counts.end(), agent.action.counts().begin(), agent.action.counts().end());
  }
  return counts;
}

}  // namespace

std::unique_ptr<DeviceVectorEnv> DeviceVectorEnv::make(const EnvironmentFactory& make,
                                                       Trajectories& out, int first, uint64_t seed,
                                                       Purpose purpose, int horizon,
                                                       int episode_limit) {
  std::unique_ptr<Environment> model = make();
  if (dynamic_cast<DeviceEnvironment*>(model.get()) == nullptr) return nullptr;
  std::unique_ptr<DeviceVectorEnv> copies(
      new DeviceVectorEnv(std::move(model), out, first, seed, purpose, horizon, episode_limit));
  try {
    copies->reset(0);
  } catch (const std::logic_error&) {
    return nullptr;  // nvcc has not compiled its kernels, as in a plugin; the host steps it.
  }
  return copies;
}

DeviceVectorEnv::DeviceVectorEnv(std::unique_ptr<Environment> model, Trajectories& out, int first,
                                 uint64_t seed, Purpose purpose, int horizon, int episode_limit)
    : model_(std::move(model)),
      kernels_(dynamic_cast<DeviceEnvironment&>(*model_)),
      out_(out),
      envs_(out.envs),
      agents_(out.agents.size()),
      slots_(most_endings(horizon, std::min(kernels_.shortest_episode(), episode_limit))),
      return_count_(kernels_.rewards_are_equal() ? 1 : static_cast<int>(agents_)),
      statistic_count_(static_cast<int>(model_->spec().statistics.size())),
      out_bytes_(divide_up(static_cast<int>(agents_), 8)),
      views_(agents_),
      action_counts_(masked_action_counts(model_->spec())),
      progress_(envs_),
      games_(envs_ * kernels_.game_bytes()),
      rewards_(envs_ * agents_),
      returns_(envs_ * agents_),
      finished_(envs_ * slots_),
      finished_returns_(envs_ * slots_ * return_count_),
      finished_statistics_(envs_ * slots_ * statistic_count_),
      agents_out_(envs_ * agents_),
      out_bits_(envs_ * (out.steps + 1) * out_bytes_),
      taken_(envs_),
      endings_(envs_),
      episodes_(envs_) {
  lay_out_agents(most_endings(out.steps, std::min(kernels_.shortest_cut_episode(), episode_limit)));
  const int bytes = kernels_.game_bytes();
  const int agents = static_cast<int>(agents_);
  for (size_t env = 0; env < envs_; ++env) kernels_.pack(games_.host().subspan(env * bytes, bytes));
  copies_ = {.agents = views_.on_device(),
             .states = view_of(out.states[0].values),
             .final_states = view_of(out.final_states[0].values),
             .count = out.envs,
             .seed = seed,
             .purpose = purpose,
             .first_index = first,
             .progress = progress_.device(),
             .games = {games_.device(), out.envs, bytes},
             .rewards = {rewards_.device(), out.envs, agents},
             .returns = {returns_.device(), out.envs, agents},
             .slots = slots_,
             .finished = {finished_.device(), out.envs, 1},
             .finished_returns = {finished_returns_.device(), out.envs, return_count_},
             .episode_limit = episode_limit,
             .finished_statistics = {finished_statistics_.device(), out.envs, statistic_count_},
             .out = {agents_out_.device(), out.envs, agents},
             .out_bits = {out_bits_.device(), out.envs, out_bytes_}};
  HostTransfer().add(views_).add(action_counts_).add(games_).upload();
}

void DeviceVectorEnv::lay_out_agents(int final_rows) {
  const auto finals = [&](const Observations& array) {
    ComputeDevice::of(array.values).place(array.values, final_rows);
    return view_of(array.values);
  };
  finals(out_.final_states[0]);
  const TaskSpec& spec = model_->spec();
  std::span<const int> counts = action_counts_.on_device();
  for (size_t index = 0; index < agents_; ++index) {
    const AgentTrajectories& agent = out_.agents[index];
    AgentViews& views = views_.host()[index];
    views = {view_of(agent.obs.values), finals(agent.final_obs),
             view_of(agent.actions),    view_of(agent.rewards),
             view_of(agent.masks),      view_of(agent.active_masks),
             view_of(agent.bad_masks),  view_of(agent.available_actions)};
    if (spec.agents[index].has_action_mask) {
      views.action_counts = counts.first(spec.agents[index].action.counts().size());
      counts = counts.subspan(views.action_counts.size());
    }
    if (spec.state && index < out_.states.size()) {
      views.state = view_of(out_.states[index].values);
      views.final_state = finals(out_.final_states[index]);
    }
  }
}

void DeviceVectorEnv::reset(int64_t episode) {
  kernels_.launch_reset(gpu::queue(), copies_, episode);
  std::ranges::fill(taken_, 0);
  for (std::vector<Episode>& episodes : episodes_) episodes.clear();
  for (AgentTrajectories& agent : out_.agents) {
    std::ranges::fill(agent.masks.step(0), 0);
    std::ranges::fill(agent.active_masks.step(0), 1);
    std::ranges::fill(agent.bad_masks.step(0), 1);
  }
}

void DeviceVectorEnv::step(int t) { kernels_.launch_step(gpu::queue(), copies_, t); }

bool DeviceVectorEnv::roll_out(const GpuActors& actors) {
  return kernels_.launch_rollout(gpu::queue(), copies_, actors, out_.steps);
}

void DeviceVectorEnv::require_no_fault(int env) {
  const CopyProgress& progress = progress_.host()[env];
  const Fault& fault = progress.fault;
  if (fault.kind == Fault::kNone) return;
  const TaskSpec& spec = model_->spec();
  const std::string& agent = spec.agents[fault.agent].name;
  const std::string place = text("step {} of episode {} in environment {}", progress.length,
                                 progress.episode, copies_.first_index + env);
  if (fault.kind == Fault::kNoAvailableAction) {
    throw RunError(text("{} is alive but has no available action at {}", agent, place));
  }
  constexpr std::array kNames = {"", "action", "reward", "observation", "state"};
  const bool is_of_all = fault.kind == Fault::kState && !spec.state_per_agent;
  throw NonFiniteError(text("the {}{} is {}{} at {}", kNames.at(fault.kind),
                            is_of_all ? "" : " of " + agent, fault.value,
                            fault.element < 0 ? "" : text(" in element {}", fault.element), place));
}

Episode DeviceVectorEnv::episode_in(size_t row) {
  const auto returns = finished_returns_.host().subspan(row * return_count_, return_count_);
  const auto statistics =
      finished_statistics_.host().subspan(row * statistic_count_, statistic_count_);
  Episode episode{finished_.host()[row].length,
                  {returns.begin(), returns.end()},
                  {statistics.begin(), statistics.end()}};
  episode.returns.resize(agents_, returns[0]);
  return episode;
}

void DeviceVectorEnv::read_episodes() {
  HostTransfer()
      .add(progress_)
      .add(finished_)
      .add(finished_returns_)
      .add(finished_statistics_)
      .add(out_bits_)
      .download();
  for (int env = 0; env < out_.envs; ++env) {
    require_no_fault(env);
    endings_[env].clear();
    for (; taken_[env] < progress_.host()[env].finished; ++taken_[env]) {
      const size_t row = taken_[env] % slots_ * envs_ + env;
      endings_[env].push_back(finished_.host()[row]);
      episodes_[env].push_back(episode_in(row));
    }
  }
}

void DeviceVectorEnv::write_host_active_masks() {
  const std::span<const uint8_t> bits = out_bits_.host();
  for (int agent = 0; agent < std::ssize(out_.agents); ++agent) {
    const std::span<float> active = out_.agents[agent].active_masks.all();
    for (size_t row = envs_; row < active.size(); ++row) {
      active[row] = static_cast<float>((bits[row * out_bytes_ + agent / 8] & out_bit(agent)) == 0);
    }
  }
}

void DeviceVectorEnv::write_host_masks() {
  write_host_active_masks();
  for (AgentTrajectories& agent : out_.agents) {
    for (StepArray<float>* masks : {&agent.masks, &agent.bad_masks}) {
      std::ranges::fill(masks->all().subspan(envs_), 1);
    }
    for (int env = 0; env < out_.envs; ++env) {
      for (const FinishedEpisode& ending : endings_[env]) {
        agent.masks(ending.next_step, env) = 0;
        agent.bad_masks(ending.next_step, env) = ending.was_cut != 0 ? 0 : 1;
      }
    }
  }
}

void DeviceVectorEnv::serialize(const Archive& archive) {
  const size_t bytes = kernels_.game_bytes();
  HostTransfer().add(progress_).add(games_).add(returns_).add(agents_out_).around(archive, [&] {
    for (size_t env = 0; env < envs_; ++env) {
      const Archive scope = archive.scope(std::to_string(copies_.first_index + env));
      CopyProgress& progress = progress_.host()[env];
      scope.field("episode", progress.episode);
      scope.bounded_field("length", progress.length, 0, std::numeric_limits<int>::max() - 1);
      scope.field("returns", returns_.host().subspan(env * agents_, agents_));
      scope.field("out", agents_out_.host().subspan(env * agents_, agents_));
      scope.field("random", progress.random.state());
      const std::span<std::byte> game = games_.host().subspan(env * bytes, bytes);
      kernels_.unpack(game);
      model_->serialize(scope.scope("game"));
      kernels_.pack(game);
      if (archive.restoring()) progress.fault = {};
      taken_[env] = progress.finished;
    }
  });
}

}  // namespace harl
