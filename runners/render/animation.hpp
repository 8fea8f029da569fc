#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "envs/frame.hpp"

namespace harl::render {

/// How an episode stands after a step.
struct Score {
  int step = 0;
  double total_reward = 0;
};

/// The frame that lies `phase` of the way through the step from `before` to `after`, with shots as
/// shapes. What cannot glide, such as words and pictures, changes halfway.
Frame blend(const Frame& before, const Frame& after, double phase);

/// Turns an episode's frames, one for each step, into frames at even times. It skips steps that are
/// shorter than that and fills in longer ones, and rests a little at the start and at the end.
class Animation {
 public:
  /// Takes each frame of the clip, and the number of times that it is shown.
  using Screen = std::function<void(const Frame&, const Score&, int repeats)>;

  Animation(int fps, double speed, Screen screen);

  /// The first is the frame before any step.
  void add(Frame frame, Score score);
  /// Shows the last frame, whatever its time.
  void finish();

 private:
  void show(Frame frame, const Score& score, double rest_seconds = 0);
  void add_trails(Frame& frame);

  int fps_;
  double speed_;
  Screen screen_;

  std::optional<Frame> last_;
  Score last_score_;
  /// When `last_` is due, and when the next frame of the clip is, in frames from the first.
  double time_ = 0;
  int64_t next_ = 1;
  /// It widens as the frames' own does, but closes in slowly.
  std::optional<Frame::Area> view_;
  /// Where each shape that trails has been, by its index, oldest first.
  std::map<size_t, std::deque<Frame::Point>> paths_;
};

}  // namespace harl::render
