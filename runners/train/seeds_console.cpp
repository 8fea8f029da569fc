#include "runners/train/seeds_console.hpp"

#include <algorithm>

#include "harl/core/util/text.hpp"
#include "runners/train/seed_list.hpp"

namespace harl {

ThreadConsole::Listener SeedsConsole::listener_for(int64_t seed) {
  return [this, seed](Severity severity, const std::string& words) { hear(seed, severity, words); };
}

void SeedsConsole::hear(int64_t seed, Severity severity, const std::string& message) {
  const std::scoped_lock lock(mutex_);
  if (!is_holding_) return log_message(severity, text("seed {}: {}", seed, message));
  const auto same = std::ranges::find(held_, message, &Held::message);
  if (same == held_.end()) {
    held_.push_back({severity, message, {seed}});
  } else if (same->seeds.back() != seed) {
    same->seeds.push_back(seed);
  }
}

void SeedsConsole::release() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [severity, message, seeds] : held_) {
    log_message(severity,
                seeds.size() == seed_count_ ? message : describe_seeds(seeds) + ": " + message);
  }
  held_.clear();
  is_holding_ = false;
}

void SeedsConsole::begin(int64_t seed, const Course& course) {
  const std::scoped_lock lock(mutex_);
  courses_[seed] = course;
  restart_progress();
}

void SeedsConsole::advance(int64_t seed, const Course& course) {
  const std::scoped_lock lock(mutex_);
  courses_[seed] = course;
  const int64_t made = sum_of(&Course::steps);
  if (made == first_step_) return;     // There is no speed to show.
  const ThreadConsole usual(nullptr);  // The line is no message of this seed's.
  progress_->update(
      made, mean_of(&Course::train_return, "train") + mean_of(&Course::eval_return, "eval"));
}

void SeedsConsole::end(int64_t seed) {
  const std::scoped_lock lock(mutex_);
  const auto found = courses_.find(seed);
  if (found == courses_.end() || found->second.steps == found->second.total_steps) return;
  found->second.total_steps = found->second.steps;
  restart_progress();
}

int64_t SeedsConsole::sum_of(int64_t Course::* steps) const {
  int64_t sum = 0;
  for (const auto& [seed, course] : courses_) sum += course.*steps;
  return sum;
}

std::string SeedsConsole::mean_of(double Course::* value, std::string_view label) const {
  double sum = 0;
  int count = 0;
  for (const auto& [seed, course] : courses_) {
    if (std::isnan(course.*value)) continue;
    sum += course.*value;
    ++count;
  }
  return count == 0 ? "" : text("  {} {:.2f}", label, sum / count);
}

void SeedsConsole::restart_progress() {
  first_step_ = sum_of(&Course::steps);
  progress_.emplace(first_step_, sum_of(&Course::total_steps));
}

}  // namespace harl
