// harl's environments for other trainers. Arrays cross as `Space` lays them out.
#include <pybind11/stl.h>

#include "envs/vector_env.hpp"
#include "harl/core/system/thread_pool.hpp"
#include "harl/core/util/finite.hpp"
#include "python/bindings/arrays.hpp"
#include "python/bindings/bridge.hpp"
#include "python/bindings/specs.hpp"
#include "runners/logging/console.hpp"
#include "runners/plugins/plugins.hpp"
#include "runners/render/studio.hpp"
#include "runners/setup/program_options.hpp"

namespace harl::bindings {
namespace {

constexpr int kPictureWidth = 640;
/// Fewer are not worth waking a thread for.
constexpr int kCopiesForThread = 64;

EnvironmentFactory factory_of(const std::string& name, const std::string& options) {
  const Settings settings =
      with_plugins_loaded(program_settings({}, parse_json(options, "the options")));
  const EnvironmentFamily& family = Registry<EnvironmentFamily>::find(name);
  if (family.code_options) {
    throw ConfigError(text("{} is not native; use the Python environment itself", family.name));
  }
  const Config config(environment_options(family), settings, family.defaults);
  EnvironmentFactory make = make_factory(family, config);
  for (size_t index = 0; index < settings.size(); ++index) {
    if (config.used_setting(index)) continue;
    log_warning(text("{} has no effect on this environment", settings[index].key));
  }
  return make;
}

/// `rows` actions of one agent. Environments index their tables with them.
void require_actions(const AgentSpec& agent, const Array<float>& given, int rows) {
  const size_t width = agent.action.action_width();
  const std::span<const float> all(given.data(), given.size());
  if (all.size() != rows * width || first_non_finite(all)) {
    throw ConfigError(text("an action of {} must be {} finite numbers", agent.name, width));
  }
  for (int row = 0; row < rows; ++row) {
    const std::optional<float> stray = agent.action.stray_index(all.subspan(row * width, width));
    if (!stray) continue;
    throw ConfigError(text("{} was given {}, which is no action of {}", agent.name, *stray,
                           agent.action.describe()));
  }
}

/// One copy. It keeps Python's lock, since a step takes microseconds.
class Single {
 public:
  Single(const std::string& family, const std::string& options, bool is_drawn)
      : game_(in_harl([&] { return factory_of(family, options)(); })) {
    if (is_drawn) game_->prepare_to_draw();
  }

  const TaskSpec& spec() const { return game_->spec(); }

  void reset(uint64_t seed, uint64_t episode) {
    random_ = RandomStream(seed, Purpose::kEpisodes, 0, episode);
    game_->reset(random_);
    out_.assign(spec().agents.size(), 0);
    caption_ = {.title = spec().name};
  }

  /// Returns each agent's reward, termination and truncation, and the episode's statistics.
  py::tuple step(const std::vector<Array<float>>& given) {
    if (std::ranges::count(out_, 0) == 0) throw ConfigError("step() needs a reset() first");
    std::vector<std::vector<float>> kept;
    for (const AgentSpec& agent : spec().agents) {
      require_actions(agent, given.at(kept.size()), 1);
      kept.push_back(to_vector(given[kept.size()]));
      if (!spec().takes_unclipped_actions) agent.action.clip(kept.back());
    }
    const std::vector<std::span<const float>> actions(kept.begin(), kept.end());
    std::vector<float> rewards(out_.size());
    std::vector<uint8_t> terminated(out_.size());
    std::vector<uint8_t> truncated(out_.size());
    game_->step(actions, {rewards, terminated, truncated}, random_);
    ++caption_.step;
    for (size_t agent = 0; agent < out_.size(); ++agent) {
      out_[agent] = out_[agent] || terminated[agent] || truncated[agent];
      if (agent == 0 || !spec().rewards_are_shared) caption_.total_reward += rewards[agent];
    }
    std::vector<double> statistics;
    if (std::ranges::count(out_, 0) == 0) {
      statistics.resize(spec().statistics.size());
      game_->episode_statistics(statistics);
    }
    return py::make_tuple(rewards, terminated, truncated, statistics);
  }

  bool is_absent(int agent) const { return spec().may_lack_agents() && started().is_absent(agent); }

  /// The agent's values, pixels and available actions.
  py::tuple observe(int agent) const {
    const AgentSpec& own = started().spec().agents.at(agent);
    std::vector<float> values(own.observation.value_count());
    std::vector<uint8_t> pixels(own.observation.pixel_count());
    std::vector<uint8_t> mask(own.has_action_mask ? own.action.mask_width() : 0);
    game_->observe(agent, {values, pixels});
    if (own.has_action_mask) game_->available_actions(agent, mask);
    return py::make_tuple(to_array(values), to_array(pixels), to_array(mask));
  }

  /// Values and pixels: the first agent's view of the state, or the joined observations.
  py::tuple state() const {
    const Space space = started().spec().state_space();
    std::vector<float> values(space.value_count());
    std::vector<uint8_t> pixels(space.pixel_count());
    ObservationSlot rest{values, pixels};
    if (spec().state) game_->observe_state(0, rest);
    for (int agent = 0; !spec().state && agent < spec().agent_count(); ++agent) {
      const Space& own = spec().agents[agent].observation;
      game_->observe(agent,
                     {rest.values.first(own.value_count()), rest.pixels.first(own.pixel_count())});
      rest = {rest.values.subspan(own.value_count()), rest.pixels.subspan(own.pixel_count())};
    }
    return py::make_tuple(to_array(values), to_array(pixels));
  }

  /// The height, the width, and each pixel as a 32-bit 0xRRGGBB.
  py::tuple picture() const {
    const Frame frame = render::first_frame_of(started());
    // A camera belongs to one thread, and only one can be current, so none is kept.
    render::Studio studio(render::size_for(frame, kPictureWidth, {}));
    return py::make_tuple(studio.size().height, studio.size().width,
                          py::bytes(studio.develop(frame, caption_)));
  }

 private:
  Environment& started() const {
    if (out_.empty()) throw ConfigError("the environment needs a reset() first");
    return *game_;
  }

  std::unique_ptr<Environment> game_;
  RandomStream random_;
  std::vector<uint8_t> out_;
  render::Caption caption_;
};

/// Copies that reset themselves, as those of a run do.
class Many {
 public:
  Many(const std::string& family, const std::string& options, int count)
      : make_(in_harl([&] { return factory_of(family, options); })),
        spec_(make_()->spec()),
        steps_(spec_, 1, count),
        pool_(std::clamp(count / kCopiesForThread, 1, available_cores())) {}

  const TaskSpec& spec() const { return spec_; }

  void reset(uint64_t seed) {
    alone([&] {
      envs_.emplace(make_, steps_.envs, seed, Purpose::kEpisodes);
      in_parallel([&](Range envs) { envs_->reset(steps_, envs); });
    });
  }

  /// Returns the episodes that have ended, each as its copy, length, returns and statistics.
  py::list step(const std::vector<Array<float>>& given) {
    require_started();
    for (int agent = 0; agent < spec_.agent_count(); ++agent) {
      require_actions(spec_.agents[agent], given.at(agent), steps_.envs);
      std::copy_n(given[agent].data(), given[agent].size(),
                  steps_.agents[agent].actions.all().data());
    }
    alone([&] {
      in_parallel([&](Range envs) {
        envs_->step(steps_, 0, envs);
        steps_.carry_over(envs);
      });
    });
    py::list ended;
    for (int env = 0; env < steps_.envs; ++env) {
      for (const Episode& episode : std::exchange(envs_->finished_episodes(env), {})) {
        ended.append(py::make_tuple(env, episode.length, episode.returns, episode.statistics));
      }
    }
    return ended;
  }

  /// A copy of one of an agent's arrays, for all the copies.
  py::array field(const std::string& name, int agent) {
    require_started();
    AgentTrajectories& own = steps_.agents.at(agent);
    if (name == "values") return to_array(own.obs.values.step(0));
    if (name == "pixels") return to_array(own.obs.pixels.step(0));
    if (name == "final_values") return to_array(own.final_obs.values.step(0));
    if (name == "final_pixels") return to_array(own.final_obs.pixels.step(0));
    if (name == "state_values") return to_array(steps_.states[0].values.step(0));
    if (name == "state_pixels") return to_array(steps_.states[0].pixels.step(0));
    if (name == "available_actions") return to_array(own.available_actions.step(0));
    if (name == "rewards") return to_array(own.rewards.step(0));
    if (name == "active") return to_array(own.active_masks.step(0));
    return to_array((name == "masks" ? own.masks : own.bad_masks).step(1));
  }

 private:
  void require_idle() const {
    if (is_busy_) throw RunError("the environment is being stepped on another thread");
  }

  void require_started() const {
    require_idle();
    if (!envs_) throw ConfigError("the environment needs a reset() first");
  }

  /// Without Python's lock. After an error the copies are at different steps, and need a reset.
  void alone(FunctionRef<void()> work) {
    require_idle();
    is_busy_ = true;
    try {
      const py::gil_scoped_release unlocked;
      work();
    } catch (...) {
      envs_.reset();
      is_busy_ = false;
      throw;
    }
    is_busy_ = false;
  }

  void in_parallel(FunctionRef<void(Range)> work) {
    pool_.run(pool_.threads(),
              [&](int part) { work(even_part(steps_.envs, pool_.threads(), part)); });
  }

  EnvironmentFactory make_;
  TaskSpec spec_;
  Trajectories steps_;
  ThreadPool pool_;
  std::optional<VectorEnv> envs_;
  bool is_busy_ = false;
};

template <class Game>
std::string task_of(const Game& game) {
  return json_text(task_json(game.spec()));
}

}  // namespace

void bind_native_environments(py::module_& module) {
  py::class_<Single>(module, "Environment")
      .def(py::init<const std::string&, const std::string&, bool>())
      .def("task", task_of<Single>)
      .def("reset", &Single::reset)
      .def("step", &Single::step)
      .def("is_absent", &Single::is_absent)
      .def("observe", &Single::observe)
      .def("state", &Single::state)
      .def("picture", &Single::picture);
  py::class_<Many>(module, "Environments")
      .def(py::init<const std::string&, const std::string&, int>())
      .def("task", task_of<Many>)
      .def("reset", &Many::reset)
      .def("step", &Many::step)
      .def("field", &Many::field);
}

}  // namespace harl::bindings
