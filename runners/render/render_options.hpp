// The options of clips, and HARL's for rendering instead of training.
#pragma once

#include "harl/core/config/config.hpp"

namespace harl::render {

inline OptionGroup options("algo_args.render", Applies::kToTheRun);
inline const Option<bool> kUseRender(
    options, "use_render", false,
    "As in HARL, `harl train` does not train, but writes a clip of the weights in `model_dir`.");
inline const Option<int> kRenderEpisodes(options, "render_episodes", 10,
                                         "The episodes that `use_render` plays.", at_least(1));
inline const Option<bool> kSaveClips(
    options, "save_clips", false, "Write a clip to the run's `clips` folder at each evaluation.");
inline const Option<int> kClipEpisodes(options, "clip_episodes", 1, "The episodes in such a clip.",
                                       at_least(1));
inline const Option<std::string> kClipFormat(options, "clip_format", "mp4",
                                             "The format of `save_clips` and `use_render`.",
                                             one_of({"mp4", "gif"}));
inline const Option<std::vector<int>> kClipSize(
    options, "clip_size", {640}, "A clip's width in pixels, or its width and height.",
    between(64, 4096));
inline const Option<int> kClipFps(options, "clip_fps", 25,
                                  "A clip's frames a second; at most 50 in a GIF.",
                                  between(1, 120));
inline const Option<double> kClipSpeed(options, "clip_speed", 1,
                                       "How many times faster than usual the game runs in a clip.",
                                       between(0.01, 1000));

}  // namespace harl::render
