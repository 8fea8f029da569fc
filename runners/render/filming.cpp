#include "runners/render/filming.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "harl/agents/roster.hpp"
#include "harl/device/torch_scope.hpp"
#include "runners/collect/stepper.hpp"
#include "runners/logging/console.hpp"
#include "runners/render/animation.hpp"
#include "runners/render/encoder.hpp"
#include "runners/render/robot_camera.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/train/interrupts.hpp"

namespace harl::render {
namespace {

constexpr int kTallest = 4096;

Frame frame_of(Environment& environment) {
  Frame frame;
  environment.draw(frame);
  if (const auto fault = frame.fault()) {
    throw RunError(
        text("cannot draw a frame of {}: {}", in_quotes(environment.spec().name), *fault));
  }
  return frame;
}

Frame first_frame_of(Environment& environment) {
  Frame frame = frame_of(environment);
  if (!frame.empty()) return frame;
  throw ConfigError(text("the environment {} draws nothing, so it cannot be rendered; it needs {}",
                         in_quotes(environment.spec().name),
                         environment.is_remote()
                             ? R"(a render() that returns a picture in the render_mode "rgb_array")"
                             : "to override Environment::draw"));
}

Size size_for(const Frame& first, const ClipStyle& style) {
  if (style.height) return {style.width, *style.height};
  const auto [low, high] = first.view;
  const double tallness = first.picture ? 1.0 * first.picture->height / first.picture->width
                                        : (high.y - low.y) / (high.x - low.x);
  const double height = style.width * tallness + bar_height({style.width, kTallest});
  return {style.width,
          2 * static_cast<int>(std::round(std::clamp<double>(height, 64, kTallest) / 2))};
}

/// Turns frames of any kind into pixels.
class Studio {
 public:
  explicit Studio(Size size) : size_(size), painter_(make_painter(size)) {}

  Size size() const { return size_; }

  std::string_view develop(const Frame& frame, const Caption& caption) {
    if (!frame.pose) return painter_->paint(frame, caption);
    if (frame.pose->model != model_) {
      camera_.reset();  // Only one can be current.
      camera_ = make_robot_camera(*frame.pose, {size_.width, size_.height - bar_height(size_)});
      model_ = frame.pose->model;
    }
    Frame shot = frame;
    shot.picture = camera_->shoot(*frame.pose);
    return painter_->paint(shot, caption);
  }

 private:
  Size size_;
  std::unique_ptr<Painter> painter_;
  std::shared_ptr<const mjModel_> model_;
  std::unique_ptr<RobotCamera> camera_;
};

/// Watches episodes, one at a time, and writes their clip.
class Recorder {
 public:
  Recorder(const Roster& roster, Shoot shoot, std::filesystem::path file)
      : task_(roster.task().name),
        scorers_(rewarded_agents(roster.task(), roster.teams()[roster.lead_team()])),
        shoot_(shoot),
        file_(std::move(file)) {}

  void watch(Environment& environment, int steps, std::span<const double> returns) {
    if (pending_interrupt() != 0) throw RunError("it was interrupted");
    Score score = {steps};
    for (const int agent : scorers_) score.total_reward += returns[agent];
    Frame frame = studio_ ? frame_of(environment) : first_frame_of(environment);
    if (!studio_) {
      studio_.emplace(size_for(frame, shoot_.style));
      encoder_.emplace(file_, shoot_.style.format, studio_->size(), shoot_.style.fps);
    }
    if (steps == 0) {
      animation_.emplace(shoot_.style.fps, shoot_.style.speed,
                         [this](const Frame& shown, const Score& now, int repeats) {
                           record(shown, now, repeats);
                         });
    }
    animation_->add(std::move(frame), score);
  }

  void end_episode(Episode episode) {
    animation_->finish();
    clip_.episodes.push_back(std::move(episode));
  }

  Clip finish() {
    encoder_->finish();
    clip_.width = studio_->size().width;
    clip_.height = studio_->size().height;
    return clip_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void record(const Frame& frame, const Score& score, int repeats) {
    const size_t episode = clip_.episodes.size() + 1;
    const std::string title =
        shoot_.episodes == 1 ? task_ : text("{}  {}/{}", task_, episode, shoot_.episodes);
    const std::string_view pixels =
        studio_->develop(frame, {title, score.step, score.total_reward});
    for (int repeat = 0; repeat < repeats; ++repeat) encoder_->add(pixels);
    clip_.frames += repeats;
    if (shoot_.shows_progress && Clock::now() - reported_ > std::chrono::seconds(5)) {
      log_info(text("episode {} of {}, step {}", episode, shoot_.episodes, score.step));
      reported_ = Clock::now();
    }
  }

  std::string task_;
  /// The agents whose rewards add up to the return.
  std::vector<int> scorers_;
  Shoot shoot_;
  std::filesystem::path file_;
  /// The first frame decides their size.
  std::optional<Studio> studio_;
  std::optional<Encoder> encoder_;
  std::optional<Animation> animation_;
  Clip clip_;
  Clock::time_point reported_ = Clock::now();
};

}  // namespace

void require_filmable(const EnvironmentFactory& make, const ClipStyle& style) {
  find_ffmpeg();
  const std::unique_ptr<Environment> environment = make();
  RandomStream random(0, Purpose::kEvaluationEpisodes);
  environment->prepare_to_draw();
  environment->reset(random);
  const Frame frame = first_frame_of(*environment);
  Studio(size_for(frame, style)).develop(frame, {});
}

Clip film(const Experiment& experiment, const Roster& roster, const EnvironmentFactory& make,
          const Shoot& shoot, const std::filesystem::path& file) {
  const TorchScope scope(roster.compute());
  Recorder recorder(roster, shoot, file);
  // The environments and streams are those of `Stepper::play` in round 0.
  const int count = std::min(experiment.config()[run::kEvalEnvs], shoot.episodes);
  VectorEnv envs(make, count, experiment.seed(), Purpose::kEvaluationEpisodes);
  const int limit = experiment.config()[run::kEvalEpisodeLimit];
  envs.limit_episodes(limit);
  envs.admit(std::bind_front(&Recorder::watch, &recorder));
  Rollout rollout = roster.make_rollout(1, count);
  std::vector<RandomStream> streams(count);
  for (int env = 0; env < count; ++env) {
    const Range alone = {env, env + 1};
    streams[env] = RandomStream(experiment.seed(), Purpose::kEvaluationActions, env, 0);
    envs.reset(rollout.trajectories, alone);
    std::vector<Episode>& finished = envs.finished_episodes(env);
    for (int episode = 0; episode < even_part(shoot.episodes, count, env).size(); ++episode) {
      while (std::ssize(finished) == episode) {
        roster.act(rollout, 0, alone, streams, shoot.deterministic);
        envs.step(rollout.trajectories, 0, alone);
        rollout.carry_over(alone);
      }
      recorder.end_episode(finished.back());
    }
  }
  Clip clip = recorder.finish();
  warn_of_cut_episodes(clip.episodes, limit);
  return clip;
}

}  // namespace harl::render
