#include "runners/report/draw/figures.hpp"

#include <algorithm>

#include "harl/core/util/text.hpp"
#include "runners/report/statistics/scoring.hpp"

namespace harl::report {
namespace {

/// More than a panel's width can show.
constexpr size_t kMostPoints = 250;

void add_line(LinePlot& plot, Line line, std::span<const Curve> curves, Band band) {
  for (const double place : line.x) {
    line.y.push_back(across_seeds(curves, place, band));
    for (const Curve& curve : curves) plot.y_span.include(curve.at(place));
  }
  if (!line.x.empty()) plot.lines.push_back(std::move(line));
}

void add_group(LinePlot& plot, const Study& study, const Group& group, Against against) {
  const std::string& name = study.methods[group.method].label;
  const auto add_single = [&](const Curve& curve, double from, std::string_view what) {
    if (curve.x.empty() || curve.x.back() <= from) return;
    std::vector<double> places = curve.x;
    std::erase_if(places, [&](double place) { return place <= from; });
    if (from >= curve.x.front()) places.insert(places.begin(), from);
    add_line(plot,
             {group.method, text("{}, {}", name, what), thinned(places, kMostPoints), {}, true},
             {&curve, 1}, Band::kInterval);
  };
  const auto shown = [&](const Run& run) {
    return smoothed(curve_of(study.shown_curve(run), against), study.request.smoothing);
  };
  std::vector<Curve> curves;
  for (const Run* run : study.shown_runs(group)) {
    if (Curve curve = shown(*run); !curve.x.empty()) curves.push_back(std::move(curve));
  }
  const std::vector<double> grid = thinned(common_grid(curves), kMostPoints);
  add_line(plot, {group.method, name, grid}, curves, study.request.band);
  const double end = grid.empty() ? -1 : grid.back();
  // No two runs take quite the same time, and ends that barely stick out would only be clutter.
  const double slack = against == Against::kSteps ? 1 : 1.1;
  for (const Curve& curve : curves) {
    if (curve.x.back() > slack * end) add_single(curve, end, "one seed");
  }
  for (const Run& run : group.unfinished) {
    add_single(shown(run), -1, text("seed {}, unfinished", run.seed));
  }
}

/// Chooses a unit that keeps the numbers on the axis short.
void scale_axis(LinePlot& plot, Against against) {
  struct Unit {
    double from;
    double size;
    const char* label;
  };
  const std::vector<Unit> units =
      against == Against::kSteps ? std::vector<Unit>{{1e9, 1e9, "Environment steps (billions)"},
                                                     {1e6, 1e6, "Environment steps (millions)"},
                                                     {1e4, 1e3, "Environment steps (thousands)"},
                                                     {0, 1, "Environment steps"}}
                                 : std::vector<Unit>{{3 * 3600, 3600, "Wall-clock time (hours)"},
                                                     {3 * 60, 60, "Wall-clock time (minutes)"},
                                                     {0, 1, "Wall-clock time (seconds)"}};
  double last = 0;
  for (const Line& line : plot.lines) last = std::max(last, line.x.back());
  const Unit unit = *std::ranges::find_if(units, [&](const Unit& one) { return last >= one.from; });
  plot.x_label = unit.label;
  for (Line& line : plot.lines) {
    for (double& place : line.x) place /= unit.size;
  }
}

std::string_view describe(Band band) {
  if (band == Band::kInterval) return "its 95% interval by Student's t";
  return band == Band::kDeviation ? "one standard deviation" : "the lowest to the highest seed";
}

/// How the task's shown evaluations took their actions; empty if it shows none.
std::string shown_actions(const Study& study, int task) {
  const std::string& chosen = study.request.curve;
  std::vector<const Run*> evaluated;
  for (const Group& group : study.groups_of(task)) {
    for (const Run* run : study.shown_runs(group)) {
      if (chosen.empty() ? !run->curve_is_training : chosen.starts_with("eval/")) {
        evaluated.push_back(run);
      }
    }
  }
  return logged_actions(evaluated);
}

/// "Team return (sampled, smoothed)".
std::string curve_label(const Study& study, int task) {
  const std::string actions = shown_actions(study, task);
  const auto has_runs = [&](const Group& group) { return !study.shown_runs(group).empty(); };
  const std::map<std::string, std::string>& labels = study.request.labels;
  std::string label = study.request.curve;
  if (!label.empty() && labels.contains(label)) label = labels.at(label);
  if (label.empty()) {
    label = study.metric_label(study.tasks[task]);
    if (actions.empty() && std::ranges::any_of(study.groups_of(task), has_runs)) {
      label += " in training";
    }
  }
  std::vector<std::string> remarks;
  if (actions == "sampled") remarks.push_back(actions);
  if (study.request.smoothing > 1) remarks.emplace_back("smoothed");
  return remarks.empty() ? label : text("{} ({})", label, join(remarks));
}

}  // namespace

Figure curves_figure(const Study& study, Against against) {
  const Request& request = study.request;
  Figure figure{
      against == Against::kSteps ? "curves-steps" : "curves-time",
      text("The mean over seeds of {} logged in training, {}. The shading is {}.",
           request.curve.empty() ? "the evaluations" : request.curve + " as",
           request.smoothing > 1
               ? text("after a centred moving average of {} points on each seed", request.smoothing)
               : "not smoothed",
           describe(request.band))};
  if (against == Against::kSeconds) {
    figure.caption += " Times include evaluating and saving. A mean ends with its fastest seed.";
  }
  bool has_thin_lines = false;
  bool has_cut_band = false;
  std::vector<std::string> mixed;
  for (int task = 0; task < std::ssize(study.tasks); ++task) {
    LinePlot plot{.title = study.tasks[task].label, .y_label = curve_label(study, task)};
    for (const Group& group : study.groups_of(task)) add_group(plot, study, group, against);
    if (plot.lines.empty()) continue;
    if (shown_actions(study, task) == kBothKinds) mixed.push_back(plot.title);
    has_thin_lines = has_thin_lines || std::ranges::any_of(plot.lines, &Line::is_thin);
    scale_axis(plot, against);
    has_cut_band = has_cut_band || draw(plot).frame.has_value();
    figure.plots.emplace_back(std::move(plot));
  }
  if (!mixed.empty()) {
    figure.note = text("On {}, some curves are of greedy actions and others of sampled ones.",
                       some_of(mixed));
  }
  if (has_cut_band) {
    figure.caption += " Where a panel says so, the shading goes on beyond the frame.";
  }
  if (has_thin_lines) figure.caption += " Thin lines are single runs, outside the mean.";
  return figure;
}

Figure final_figure(const Study& study) {
  Figure figure{"final",
                "Rings are seeds, the stroke is their mean, and the bar is its 95% interval by "
                "Student's t."};
  figure.note = scoring_note(study);
  for (int task = 0; task < std::ssize(study.tasks); ++task) {
    IntervalPlot plot{study.tasks[task].label, study.metric_label(study.tasks[task])};
    const std::string& changes = study.tasks[task].played_with;
    if (!changes.empty()) plot.x_label += " with " + changes;
    if (scored_actions(study.groups_of(task)) == "sampled") plot.x_label += " (sampled)";
    for (const Group& group : study.groups) {
      const std::vector<double> scores = group.scores();
      if (group.task != task || scores.empty()) continue;
      std::string label = study.methods[group.method].label;
      if (is_marked(study, group)) label += text(" {}", kMark);
      plot.rows.push_back({group.method, label, estimate_mean(scores), scores});
    }
    if (!plot.rows.empty()) figure.plots.emplace_back(std::move(plot));
  }
  return figure;
}

Figure aggregates_figure(const Study& study, const Comparison& comparison) {
  Figure figure{"aggregates",
                text("Bars are 95% intervals from a stratified bootstrap, which draws each task's "
                     "runs anew {} times. The interquartile mean is that of the middle half of all "
                     "runs. The median and the mean are of the tasks' means. The optimality gap is "
                     "the mean shortfall from 1.",
                     kAggregateResamples)};
  figure.note = scoring_note(study);
  if (comparison.standings.empty()) return figure;
  const auto add = [&](const char* title, const char* x_label, Estimate Aggregates::* which) {
    IntervalPlot plot{title, x_label};
    for (const Standing& standing : comparison.standings) {
      plot.rows.push_back(
          {standing.method, study.methods[standing.method].label, standing.aggregates.*which});
    }
    figure.plots.emplace_back(std::move(plot));
  };
  add("Interquartile mean", "Normalised score", &Aggregates::interquartile_mean);
  add("Median", "Normalised score", &Aggregates::median);
  add("Mean", "Normalised score", &Aggregates::mean);
  add("Optimality gap", "Shortfall (lower is better)", &Aggregates::optimality_gap);
  return figure;
}

Figure improvement_figure(const Study& study, const Comparison& comparison) {
  Figure figure{"improvement",
                "The chance that a run of X scores above a run of Y on a task drawn at random, "
                "however small the margin; a tie counts half. Bars are 95% stratified bootstrap "
                "intervals."};
  figure.note = scoring_note(study);
  const size_t methods = comparison.standings.size();
  const bool only_leader = 2 * comparison.improvements.size() + methods < methods * methods;
  IntervalPlot plot{"Probability of improvement", "P(X > Y)", {}, Span{0, 1}, 0.5};
  if (only_leader) {
    figure.caption += " Of so many methods, only the leader is compared with the rest.";
    plot.x_label = text("P({} > Y)", study.methods[comparison.standings[0].method].label);
  }
  for (const Improvement& pair : comparison.improvements) {
    const std::string& rival = study.methods[pair.rival].label;
    plot.rows.push_back(
        {only_leader ? pair.rival : pair.method,
         only_leader ? rival : text("{} > {}", study.methods[pair.method].label, rival),
         pair.probability});
  }
  if (!plot.rows.empty()) figure.plots.emplace_back(std::move(plot));
  return figure;
}

Figure profile_figure(const Study& study, const Comparison& comparison) {
  Figure figure{"profiles",
                "The share of runs that score above each threshold, with pointwise 95% stratified "
                "bootstrap intervals. A higher curve is better."};
  figure.note = scoring_note(study);
  LinePlot plot{"Performance profiles", "Normalised score τ", "Share of runs above τ", {}, {0, 1}};
  if (comparison.standings.empty()) return figure;
  // Trained runs crowd near 1, so the axis starts at the last tenth that all of them are above.
  const std::vector<double>& thresholds = comparison.thresholds;
  const auto tenth = std::ssize(thresholds) / 10;
  auto first = 9 * tenth;
  for (const Standing& standing : comparison.standings) {
    while (first > 0 && standing.profile[first].value < 1) first -= tenth;
  }
  plot.x_start = thresholds[first];
  for (const Standing& standing : comparison.standings) {
    plot.lines.push_back({standing.method,
                          study.methods[standing.method].label,
                          {thresholds.begin() + first, thresholds.end()},
                          {standing.profile.begin() + first, standing.profile.end()}});
  }
  figure.plots.emplace_back(std::move(plot));
  return figure;
}

}  // namespace harl::report
