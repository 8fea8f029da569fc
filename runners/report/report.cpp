// From run folders to a page: the order of the work, and of the page's parts.
#include <algorithm>
#include <set>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/logging/console.hpp"
#include "runners/report/request.hpp"
#include "runners/report/statistics/scoring.hpp"
#include "runners/report/write/escape.hpp"
#include "runners/report/write/figure_files.hpp"
#include "runners/report/write/marl_eval.hpp"
#include "runners/report/write/match_page.hpp"
#include "runners/report/write/page.hpp"
#include "runners/report/write/result_tables.hpp"

namespace harl::report {
namespace {

void require_curve(const std::vector<Run>& runs, const std::string& curve) {
  const auto has_it = [](const Run& run) { return !run.chosen_curve.empty(); };
  if (curve.empty() || std::ranges::any_of(runs, has_it)) return;
  std::set<std::string> keys;
  for (const Run& run : runs) keys.insert(run.logged_keys.begin(), run.logged_keys.end());
  const std::vector<std::string> known(keys.begin(), keys.end());
  // A name without its section is likelier than a slip of the pen.
  const std::string ending = "/" + curve.substr(curve.rfind('/') + 1);
  const auto namesake =
      std::ranges::find_if(known, [&](const std::string& key) { return key.ends_with(ending); });
  const std::string hint = namesake != known.end() ? *namesake : nearest(curve, known);
  throw ConfigError(text("--curve means {}, which no run has logged{}", in_quotes(curve),
                         hint.empty() ? "" : "; the nearest is " + in_quotes(hint)));
}

std::vector<Run> load_runs(const Request& request, std::vector<std::string>& notes) {
  std::vector<Run> runs = find_runs(request.places, notes);
  for (Run& run : runs) read_run(run, request);
  require_curve(runs, request.curve);
  int number = 0;
  for (Run& run : runs) {
    ++number;
    if (!run.readable || !run.counts(request)) continue;
    if (request.episodes > 0) {
      log_info(text("evaluating {} of {}: {}", number, runs.size(), in_quotes(run.name)));
    }
    score_run(run, request);
  }
  // Only now, since scoring loads any plugins that declare options.
  for (Run& run : runs) {
    if (run.readable) resolve_options(run);
  }
  level_idle_rules(runs);
  score_alike(runs, request);
  return runs;
}

std::string summary_of(const Study& study) {
  int64_t counting = 0;
  int64_t others = std::ssize(study.left_out);
  std::set<int> methods;
  std::set<int> tasks;
  for (const Group& group : study.groups) {
    if (!group.runs.empty()) {
      methods.insert(group.method);
      tasks.insert(group.task);
    }
    counting += std::ssize(group.runs);
    others += std::ssize(group.unfinished);
  }
  return text("{} of {} on {}{}.", counted(counting, "run"), counted(std::ssize(methods), "method"),
              counted(std::ssize(tasks), "task"),
              others > 0 ? text(", and {} not counted", others) : "");
}

void add_results(Page& page, const Study& study) {
  for (const Against against : {Against::kSteps, Against::kSeconds}) {
    const Figure curves = curves_figure(study, against);
    if (curves.plots.empty()) continue;
    page.section(against == Against::kSteps ? "Learning curves" : "Wall-clock time");
    page.add({curves});
  }
  const Table scores = final_table(study);
  if (scores.rows.empty()) return;
  page.section("Final scores");
  page.paragraph(scoring_sentence(study));
  page.add({final_figure(study)});
  page.add(scores);
}

void add_comparison(Page& page, const Study& study, const Comparison& comparison) {
  if (comparison.standings.empty()) return;
  std::vector<std::string> tasks(comparison.tasks.size());
  std::ranges::transform(comparison.tasks, tasks.begin(),
                         [&](int task) { return study.tasks[task].label; });
  page.section("Across tasks");
  page.paragraph(text(
      "Over {}: {}. On each task, final scores are normalised so that 0 is the lowest and 1 the "
      "highest result of any counted run of the methods below, among its final score and its "
      "logged evaluations of the same task. They therefore change with the runs that are compared.",
      counted(std::ssize(tasks), "task"), join(tasks)));
  page.add({aggregates_figure(study, comparison)});
  page.add(aggregates_table(study, comparison));
  page.add({improvement_figure(study, comparison), profile_figure(study, comparison)});
  page.add(improvement_table(study, comparison));
}

void add_clips(Page& page, const Study& study, const std::vector<Clip>& clips) {
  if (clips.empty()) return;
  page.section("Clips");
  page.paragraph("Each is from the seed with the median score, among those that have a clip.");
  if (study.request.render) page.paragraph("A task's clips all start from the same states.");
  for (int task = 0; task < std::ssize(study.tasks); ++task) {
    page.add(study.tasks[task].label, std::ranges::equal_range(clips, task, {}, &Clip::task));
  }
}

/// What the figures and tables do not say by themselves, for those who get only the folder.
std::string notes_file(const Study& study, const std::string& relabelled,
                       const std::vector<std::string>& notes) {
  std::vector<std::string> lines = {summary_of(study), scoring_sentence(study)};
  if (!relabelled.empty()) lines.push_back(relabelled);
  lines.insert(lines.end(), notes.begin(), notes.end());
  for (std::string& line : lines) line = to_bytes(characters(line));
  return join(lines, "\n") + "\n";
}

void add_setup(Page& page, const Study& study, const std::string& relabelled) {
  page.section("Tasks");
  if (!relabelled.empty()) page.paragraph(relabelled);
  page.add(tasks_table(study));
  page.section("Options");
  const Table options = options_table(study);
  if (options.rows.empty()) page.paragraph("No option but the seed differs between the runs.");
  page.add(options);
  page.section("Runs");
  page.add(runs_table(study));
}

}  // namespace

void write_report(const Request& request) {
  check_output(request.page);
  figure_formats(request);  // A bad one is refused before any run plays.
  std::vector<std::string> notes;
  Study study = make_study(load_runs(request, notes), request);
  const std::vector<std::string> labels = relabel(study, notes);
  const std::string relabelled = labels.empty() ? "" : text("Labels: {}.", join(labels, "; "));
  if (const std::string note = scoring_note(study); !note.empty()) notes.push_back(note);
  std::ranges::move(caveats(study), std::back_inserter(notes));
  check_letters(study, notes);
  const Comparison comparison = compare(study, notes);
  const std::vector<Clip> clips = gather_clips(study, notes);
  const std::vector<MatchPart> matches = play_matches(study, notes);
  const std::string marl_eval = marl_eval_json(study, notes);

  std::vector<std::string> methods(study.methods.size());
  std::ranges::transform(study.methods, methods.begin(), &Method::label);
  Page page(methods, request);
  if (!notes.empty()) {
    page.section("Caveats");
    page.list(notes);
  }
  add_results(page, study);
  add_comparison(page, study, comparison);
  add_clips(page, study, clips);
  if (!matches.empty()) page.section("Matches");
  for (size_t index = 0; index < matches.size(); ++index)
    add_match(page, matches[index], text("match-{}", index + 1));
  add_setup(page, study, relabelled);
  if (!page.scaled_figures().empty()) {
    notes.push_back(text("To fit --figure_size, figures are scaled down with their text: {}.",
                         join(page.scaled_figures())));
  }

  page.section("Data");
  const Table wide = final_wide_table(study);
  page.attach("Final scores with a column for each method",
              {{"final-wide.csv", wide.csv()}, {"final-wide.tex", wide.latex()}});
  page.attach("Every seed's curve", {{"curves.csv", curves_table(study).csv()}});
  page.attach("The performance profiles",
              {{"profiles.csv", profile_table(study, comparison).csv()}});
  page.attach("For marl-eval", {{"marl-eval.json", marl_eval}});
  page.attach("How runs were scored, and the caveats",
              {{"notes.txt", notes_file(study, relabelled, notes)}});

  write_output(request.page, page.html(request.title, summary_of(study)), page.files());
  for (const std::string& note : notes) log_warning(to_bytes(characters(note)));
  log_info(summary_of(study));
}

}  // namespace harl::report
