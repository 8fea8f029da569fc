#include "runners/collect/device_vector_env.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "harl/core/util/text.hpp"
#include "harl/device/gpu/platform.hpp"

namespace harl {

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
      slots_(divide_up(horizon, std::min(kernels_.shortest_episode(), episode_limit))),
      views_(agents_),
      progress_(envs_),
      games_(envs_ * kernels_.game_bytes()),
      rewards_(envs_ * agents_),
      returns_(envs_ * agents_),
      finished_(envs_ * slots_),
      finished_returns_(envs_ * slots_ * agents_),
      taken_(envs_),
      endings_(envs_),
      episodes_(envs_) {
  const auto finals = [&](const Observations& array) {
    ComputeDevice::of(array.values).place(array.values, std::min(slots_, out.steps));
    return view_of(array.values);
  };
  std::ranges::transform(out.agents, views_.host().begin(), [&](const AgentTrajectories& agent) {
    return AgentViews{view_of(agent.obs.values), finals(agent.final_obs),
                      view_of(agent.actions),    view_of(agent.rewards),
                      view_of(agent.masks),      view_of(agent.active_masks),
                      view_of(agent.bad_masks)};
  });
  const int bytes = kernels_.game_bytes();
  const int agents = static_cast<int>(agents_);
  for (size_t env = 0; env < envs_; ++env) kernels_.pack(games_.host().subspan(env * bytes, bytes));
  copies_ = {.agents = views_.on_device(),
             .states = view_of(out.states[0].values),
             .final_states = finals(out.final_states[0]),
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
             .finished_returns = {finished_returns_.device(), out.envs, agents},
             .episode_limit = episode_limit};
  HostTransfer().add(views_).add(games_).upload();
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

void DeviceVectorEnv::require_no_fault(int env) {
  const CopyProgress& progress = progress_.host()[env];
  const Fault& fault = progress.fault;
  if (fault.kind == Fault::kNone) return;
  constexpr std::array kNames = {"", "action", "reward", "observation"};
  throw NonFiniteError(text("the {} of {} is {}{} at step {} of episode {} in environment {}",
                            kNames.at(fault.kind), model_->spec().agents[fault.agent].name,
                            fault.value,
                            fault.element < 0 ? "" : text(" in element {}", fault.element),
                            progress.length, progress.episode, copies_.first_index + env));
}

void DeviceVectorEnv::read_episodes() {
  HostTransfer().add(progress_).add(finished_).add(finished_returns_).download();
  for (int env = 0; env < out_.envs; ++env) {
    require_no_fault(env);
    endings_[env].clear();
    for (; taken_[env] < progress_.host()[env].finished; ++taken_[env]) {
      const size_t row = taken_[env] % slots_ * envs_ + env;
      const std::span<double> returns = finished_returns_.host().subspan(row * agents_, agents_);
      endings_[env].push_back(finished_.host()[row]);
      episodes_[env].push_back({endings_[env].back().length, {returns.begin(), returns.end()}});
    }
  }
}

void DeviceVectorEnv::write_host_masks() {
  for (AgentTrajectories& agent : out_.agents) {
    for (StepArray<float>* masks : {&agent.masks, &agent.active_masks, &agent.bad_masks}) {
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
  std::vector<uint8_t> out(agents_);
  HostTransfer().add(progress_).add(games_).add(returns_).around(archive, [&] {
    for (size_t env = 0; env < envs_; ++env) {
      const Archive scope = archive.scope(std::to_string(copies_.first_index + env));
      CopyProgress& progress = progress_.host()[env];
      scope.field("episode", progress.episode);
      scope.bounded_field("length", progress.length, 0, std::numeric_limits<int>::max() - 1);
      scope.field("returns", returns_.host().subspan(env * agents_, agents_));
      scope.field("out", out);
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
