// `harl render`, and `harl train --use_render true`.
#include "tools/cli/render_command.hpp"

#include <algorithm>
#include <cstring>

#include <nlohmann/json.hpp>
#include <unistd.h>

#include "harl/core/system/files.hpp"
#include "runners/evaluate/saved_policy.hpp"
#include "runners/logging/console.hpp"
#include "runners/render/filming.hpp"
#include "runners/render/render_options.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/setup/weights.hpp"
#include "runners/storage/model_folder.hpp"
#include "runners/train/device_choice.hpp"

namespace harl::cli {
namespace {

namespace fs = std::filesystem;

Json report(const Roster& roster, const render::Shoot& shoot, const render::Clip& clip,
            const fs::path& file) {
  Json episodes = Json::array();
  for (const Episode& episode : clip.episodes) {
    EpisodeStatistics one(roster);
    one.add({episode});
    episodes.push_back(Json::object());
    for (const auto& [name, value] : one.means()) episodes.back()[name] = value;
  }
  EpisodeStatistics all(roster);
  all.add(clip.episodes);
  return {{"file", file.string()},
          {"width", clip.width},
          {"height", clip.height},
          {"frames", clip.frames},
          {"fps", shoot.style.fps},
          {"task", roster.task().name},
          {"return_is", describe_return(roster)},
          {"return_mean", all.mean(0)},
          {"episodes", episodes}};
}

std::string lines(const Json& result) {
  std::string page;
  int number = 0;
  for (const Json& episode : result["episodes"]) {
    page += text("episode {}: return {:.3f} in {:.0f} steps\n", ++number,
                 episode["return"].get<double>(), episode["episode_length"].get<double>());
  }
  return page + text("mean return {:.3f}, {}\nwrote {}: {} x {}, {:.1f} s",
                     result["return_mean"].get<double>(), result["return_is"].get<std::string>(),
                     result["file"].get<std::string>(), result["width"].get<int>(),
                     result["height"].get<int>(),
                     result["frames"].get<double>() / result["fps"].get<int>());
}

Json film(const Experiment& experiment, const Roster& roster, render::Shoot shoot,
          const fs::path& file) {
  if (run::evaluates_by_sampling(experiment.config())) shoot.deterministic = false;
  return report(roster, shoot,
                render::film(experiment, roster, experiment.environment(), shoot, file), file);
}

void check_and_warn(const Experiment& experiment, const render::Shoot& shoot) {
  render::require_filmable(experiment.environment(), shoot.style);
  // They have their effects later.
  experiment.config()[run::kEvalEnvs];
  experiment.config()[run::kEvalActions];
  experiment.config()[run::kEvalEpisodeLimit];
  for (const std::string& warning : experiment.unused_settings(true)) log_warning(warning);
}

fs::path checked_output(const Arguments& arguments) {
  if (!arguments.has("out"))
    throw ConfigError("--out FILE.gif or --out FILE.mp4 is missing; see --help");
  fs::path file = expand_home(*arguments.flag("out"));
  const auto refuse = [&](std::string_view reason) {
    throw ConfigError(text("cannot write {}: {}", in_quotes(file.string()), reason));
  };
  const std::string extension = lower_case(file.extension().string());
  if (extension != ".gif" && extension != ".mp4") refuse("its name must end in .gif or .mp4");
  if (access((file.parent_path() / ".").c_str(), W_OK | X_OK) != 0) refuse(std::strerror(errno));
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  if (!fs::status_known(status)) refuse(error.message());
  if (fs::exists(status) && !fs::is_regular_file(status)) refuse("it exists, and is not a file");
  return file;
}

/// The flags stand for the options `clip_...`. Those of the run's config are for its own clips.
render::Shoot shoot_of(const Arguments& arguments, const fs::path& file) {
  Settings settings = {Setting::typed("clip_format", file.extension().string().substr(1))};
  for (const std::string name : {"episodes", "size", "fps", "speed"}) {
    std::optional<std::string> value = arguments.flag(name);
    if (value && name == "size" && value->find('x') != std::string::npos) {
      value = "[" + join(split(*value, 'x'), ",") + "]";
    }
    if (value) settings.push_back(Setting::typed("clip_" + name, *value));
  }
  const Config config = Config::of_some({&render::options}, settings);
  return {render::ClipStyle(config), config[render::kClipEpisodes], !arguments.has("sampled"),
          true};
}

int render_run(const Arguments& arguments) {
  const std::string& run = arguments.require_operand("the run folder");
  const fs::path file = checked_output(arguments);
  const render::Shoot shoot = shoot_of(arguments, file);
  using Weights = SavedPolicy::Weights;
  const SavedPolicy policy(run, arguments.has("best") ? Weights::kBest : Weights::kLatest,
                           arguments.settings);
  check_and_warn(policy.experiment(), shoot);
  const Json result = film(policy.experiment(), policy.roster(), shoot, file);
  print(arguments.has("json") ? json_text(result, 2) : lines(result));
  return 0;
}

/// `<task>-<algo>` in `folder`, with a number if that is taken.
fs::path unused_clip_name(const fs::path& folder, const Experiment& experiment,
                          const render::ClipStyle& style) {
  std::string stem = text("{}-{}", experiment.task().name, experiment.config()[run::kAlgo]);
  std::ranges::replace(stem, '/', '_');
  fs::path file = folder / (stem + style.extension());
  for (int number = 2; fs::exists(file); ++number) {
    file = folder / text("{}-{}{}", stem, number, style.extension());
  }
  return file;
}

const Registration<Command> registration({
    .name = "render",
    .usage = "RUN --out FILE.gif|FILE.mp4 [--episodes N] [--best] [--sampled] [--size W[xH]] "
             "[--fps N] [--speed X] [--json] [--KEY VALUE]...",
    .help = "Films the episodes that `harl eval` plays, with no display. KEY overrides the run's "
            "config, as --seed 2.",
    .flags = {{"out", "FILE", "The clip to write or replace, whose name ends in .gif or .mp4."},
              {"episodes", "N", "The number of episodes; 1 by default."},
              {"best", "", "Film the weights of the best evaluation instead of the latest."},
              {"sampled", "", "Film sampled actions instead of the most likely."},
              {"size", "W[xH]", "The width in pixels, and the height if given; 640 by default."},
              {"fps", "N", "The frames a second; 25 by default. The pace stays the same."},
              {"speed", "X", "Play this many times as fast; 0.5 is slow motion."},
              {"json", "", "Print JSON instead of lines."}},
    .run = render_run,
});

}  // namespace

std::optional<int> render_instead_of_training(const Settings& settings,
                                              const Arguments& arguments) {
  if (!Config::of_some({&render::options}, settings)[render::kUseRender]) return std::nullopt;
  const Experiment experiment(settings);
  const Config& config = experiment.config();
  const render::Shoot shoot = {render::ClipStyle(config), config[render::kRenderEpisodes], true,
                               true};
  config[render::kUseRender];  // It has had its effect.
  Compute compute(config, Ranks::alone(), device_to_play_on(experiment));
  Roster roster(experiment.task(), experiment.teams(), compute, experiment.seed());
  if (const std::string models = config[run::kModelDir].value_or(""); !models.empty()) {
    load_weights(find_models(models), roster);
  } else {
    log_warning("use_render is true but model_dir is not set, so the policy is an untrained one");
  }
  const fs::path folder =
      expand_home(arguments.has("run_dir") ? *arguments.flag("run_dir") : config[run::kLogDir]) /
      "clips";
  check_and_warn(experiment, shoot);
  if (arguments.has("dry_run")) {
    print(json_text(experiment.resolved(), 2));
    return 0;
  }
  make_folders(folder);
  print(lines(film(experiment, roster, shoot, unused_clip_name(folder, experiment, shoot.style))));
  return 0;
}

}  // namespace harl::cli
