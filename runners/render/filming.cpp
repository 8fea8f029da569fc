#include "runners/render/filming.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "harl/agents/roster.hpp"
#include "harl/agents/seating.hpp"
#include "harl/device/torch_scope.hpp"
#include "runners/collect/stepper.hpp"
#include "runners/logging/console.hpp"
#include "runners/render/animation.hpp"
#include "runners/render/encoder.hpp"
#include "runners/render/studio.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/train/interrupts.hpp"

namespace harl::render {
namespace {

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
      studio_.emplace(size_for(frame, shoot_.style.width, shoot_.style.height));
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
  Studio(size_for(frame, style.width, style.height)).develop(frame, {});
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
  std::optional<Seating> seating;
  if (Seating::is_needed(roster, shoot.guests))
    seating.emplace(roster, shoot.guests, count).prepare();
  for (int env = 0; env < count; ++env) {
    const Range alone = {env, env + 1};
    streams[env] = RandomStream(experiment.seed(), Purpose::kEvaluationActions, env, 0);
    envs.reset(rollout.trajectories, alone);
    std::vector<Episode>& finished = envs.finished_episodes(env);
    for (int episode = 0; episode < even_part(shoot.episodes, count, env).size(); ++episode) {
      while (std::ssize(finished) == episode) {
        seating ? seating->act(rollout, 0, alone, streams, shoot.deterministic)
                : roster.act(rollout, 0, alone, streams, shoot.deterministic);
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
