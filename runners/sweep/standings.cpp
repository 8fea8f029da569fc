#include "runners/sweep/standings.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>

namespace harl::sweep {
namespace {

using Status = Standing::Status;

double mean_of(std::span<const double> values) {
  return values.empty() ? NAN : std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

std::span<const RunState::Point> points_within(const RunState& run, const Horizon& horizon) {
  return {run.curve.begin(), std::ranges::find_if(run.curve, [&](const RunState::Point& point) {
            return point.steps > horizon.steps || point.seconds > horizon.seconds;
          })};
}

double newest_figure(const Objective& objective, const RunState& run, const Horizon& horizon) {
  const auto points = points_within(run, horizon);
  std::vector<double> values;
  for (const auto& point : points.last(std::min<size_t>(points.size(), objective.last))) {
    values.push_back(point.value);
  }
  return mean_of(values);
}

/// A run pauses where it logs the figure anyway, since another evaluation could change which
/// weights are its best.
Horizon horizon_at(const Halving& halving, const Resolved& run, std::optional<int> rung) {
  if (!rung) return {};
  if (halving.in_seconds) return {.seconds = halving.rungs[*rung]};
  const int64_t steps = std::llround(halving.rungs[*rung] * run.total_steps);
  const int64_t logged = std::max<int64_t>(1, steps / run.figure_period) * run.figure_period;
  return logged < run.total_steps ? Horizon{.steps = logged} : Horizon{};
}

/// `kFinished` here means that every seed has reached the rung.
Standing assess(const Sweep& sweep, const Variant& variant, const RunStates& states,
                std::optional<int> rung) {
  Standing standing{.variant = &variant,
                    .rung = rung,
                    .horizon = horizon_at(sweep.halving, variant.resolved, rung)};
  std::vector<double> scores;
  std::vector<double> figures;
  int failed = 0;
  for (const int64_t seed : variant.seeds) {
    const RunState& run = states.at(Job{&variant, seed}.name());
    if (!standing.horizon.is_reached(run)) {
      failed += run.status == RunState::Status::kFailed ? 1 : 0;
      continue;
    }
    figures.push_back(newest_figure(sweep.objective, run, standing.horizon));
    const double score = run_score(sweep.objective, variant, run, standing.horizon);
    if (!std::isnan(score)) scores.push_back(score);
  }
  standing.seeds_done = static_cast<int>(figures.size());
  standing.seeds_scored = static_cast<int>(scores.size());
  standing.mean_figure = mean_of(figures);
  standing.mean = mean_of(scores);
  double squares = 0;
  for (const double score : scores) squares += (score - standing.mean) * (score - standing.mean);
  if (scores.size() > 1) standing.deviation = std::sqrt(squares / (scores.size() - 1));
  if (standing.seeds_done + failed == std::ssize(variant.seeds)) {
    standing.status = failed > 0 ? Status::kFailed : Status::kFinished;
  }
  return standing;
}

/// Less is better.
auto sort_key(const Objective& objective, const Standing& standing) {
  const auto or_worst = [](double value) { return std::isnan(value) ? HUGE_VAL : value; };
  const int rung = standing.status == Status::kStopped ? *standing.rung : 0;
  const double scored = 1.0 * standing.seeds_scored / standing.variant->seeds.size();
  return std::tuple(standing.status, -rung, -scored,
                    or_worst(objective.minimize ? standing.mean : -standing.mean),
                    objective.is_cost() ? or_worst(-standing.mean_figure) : 0);
}

}  // namespace

double run_score(const Objective& objective, const Variant& variant, const RunState& run,
                 const Horizon& horizon) {
  if (!objective.is_cost()) return newest_figure(objective, run, horizon);
  for (const RunState::Point& point : points_within(run, horizon)) {
    if (point.value < *variant.resolved.stop_return) continue;
    const bool in_steps = objective.kind == Objective::Kind::kStepsToStopReturn;
    return in_steps ? static_cast<double>(point.steps) : point.seconds;
  }
  return NAN;
}

bool ranks_before(const Objective& objective, const Standing& a, const Standing& b) {
  const auto first = sort_key(objective, a);
  const auto second = sort_key(objective, b);
  return first == second ? a.variant->name() < b.variant->name() : first < second;
}

std::vector<Standing> judge(const Sweep& sweep, const Contest& contest, const RunStates& states) {
  std::vector<Standing> standings;
  std::vector<Standing*> left;
  standings.reserve(contest.size());
  for (const Variant* variant : contest) left.push_back(&standings.emplace_back(variant));
  const auto assess_all = [&](std::optional<int> rung) {
    for (Standing* standing : left) *standing = assess(sweep, *standing->variant, states, rung);
  };
  const auto has = [](Status status) {
    return [status](const Standing* standing) { return standing->status == status; };
  };

  for (int rung = 0; rung < std::ssize(sweep.halving.rungs); ++rung) {
    const auto places =
        static_cast<size_t>(std::max(1.0, std::ceil(left.size() * sweep.halving.keep - 1e-9)));
    if (places >= left.size()) break;
    assess_all(rung);
    if (std::ranges::any_of(left, has(Status::kIncomplete))) {
      for (Standing* standing : left) {
        if (standing->status == Status::kFinished) standing->status = Status::kIncomplete;
      }
      return standings;
    }
    std::erase_if(left, has(Status::kFailed));
    // With nothing to go by, none is stopped.
    const auto is_blank = [](const Standing* one) { return std::isnan(one->mean_figure); };
    if (std::ranges::all_of(left, is_blank)) continue;
    std::ranges::sort(left, [&](const Standing* a, const Standing* b) {
      return ranks_before(sweep.objective, *a, *b);
    });
    for (; left.size() > places; left.pop_back()) left.back()->status = Status::kStopped;
  }
  assess_all(std::nullopt);
  return standings;
}

}  // namespace harl::sweep
