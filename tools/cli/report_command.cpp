// `harl report`.
#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "harl/core/config/loose_values.hpp"
#include "harl/core/config/yaml.hpp"
#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/report/request.hpp"
#include "runners/setup/run_options.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

using report::Request;

/// Takes out of the overrides what would make the page untrue: `eval_episodes` is `--episodes`.
void take_episodes(const Arguments& arguments, Request& request) {
  std::optional<std::string> word = arguments.flag("episodes");
  for (const Setting& setting : request.overrides) {
    if (setting.names(run::kModelDir)) {
      throw ConfigError("--model_dir would give every run the same weights");
    }
    if (!setting.names(run::kEvalEpisodes)) continue;
    if (word) throw ConfigError("--eval_episodes means --episodes here; give only one of them");
    word = setting.value->get<std::string>();
  }
  std::erase_if(request.overrides,
                [](const Setting& one) { return one.names(run::kEvalEpisodes); });
  if (word) request.episodes = count_from(*word, "episodes", 0, 1'000'000'000);
}

/// `--sampled` is short for `--eval_actions sampled`.
void take_actions(const Arguments& arguments, Request& request) {
  const auto chooses = [](const Setting& setting) { return setting.names(run::kEvalActions); };
  if (std::ranges::any_of(request.overrides, chooses)) {
    request.sampled =
        run::evaluates_by_sampling(Config::of_some({&run::eval_options}, request.overrides));
    std::erase_if(request.overrides, chooses);
  }
  if (arguments.has("sampled")) {
    if (!request.sampled.value_or(true)) {
      throw ConfigError("--sampled contradicts --eval_actions greedy; give only one of them");
    }
    request.sampled = true;
  }
  if (request.sampled && request.episodes == 0 && !request.render) {
    throw ConfigError(
        "--sampled and --eval_actions need fresh episodes; with --episodes 0, scores are as the "
        "runs logged them");
  }
}

/// "3.25", "6.75x2in" or "84x60mm".
report::FigureSize size_from(const std::string& typed) {
  static const std::map<std::string, double> units_per_inch = {
      {"in", 1}, {"cm", 2.54}, {"mm", 25.4}, {"pt", 72}};
  const auto refusal = [&] {
    return ConfigError(
        text("--figure_size is {}; it must be WIDTH or WIDTHxHEIGHT, from 0.5 to 100 inches, as "
             "6.75x2, or end in cm, mm or pt",
             in_quotes(typed)));
  };
  std::vector<std::string> sides = split(lower_case(typed), 'x');
  if (sides.size() > 2) throw refusal();
  // A side without a unit has that of the one after it.
  double unit = 1;
  std::vector<double> inches(sides.size());
  for (size_t index = sides.size(); index-- > 0;) {
    std::string_view side = trimmed(sides[index]);
    for (const auto& [name, per_inch] : units_per_inch) {
      if (!side.ends_with(name)) continue;
      side.remove_suffix(name.size());
      unit = per_inch;
      break;
    }
    inches[index] = to_number(std::string(side)).value_or(0) / unit;
    if (std::isnan(inches[index]) || inches[index] < 0.5 || inches[index] > 100) throw refusal();
  }
  return {inches[0], inches.size() == 2 ? std::optional(inches[1]) : std::nullopt};
}

void take_figure_flags(const Arguments& arguments, Request& request) {
  if (const auto band = arguments.flag("band")) {
    // In the order of the enumeration.
    request.band =
        static_cast<report::Band>(require_name(*band, split("ci std range", ' '), "band"));
  }
  if (const auto curve = arguments.flag("curve")) {
    const std::string name(trimmed(*curve));
    if (name.empty()) throw ConfigError("--curve is empty");
    const size_t slash = name.find('/');
    request.curve = slash == std::string::npos
                        ? "eval/" + name
                        : lower_case(name.substr(0, slash)) + name.substr(slash);
  }
  if (const auto points = arguments.flag("smooth")) {
    request.smoothing = count_from(*points, "smooth", 1, 10'000);
  }
  if (const auto size = arguments.flag("figure_size")) request.figure_size = size_from(*size);
  if (const auto formats = arguments.flag("formats")) {
    for (const Json& format : split_list(*formats)) {
      request.formats.emplace_back(trimmed(format.get_ref<const std::string&>()));
    }
  }
  if (const auto source = arguments.flag("task_names")) {
    request.names_from_sweeps =
        require_name(*source, split("sweep environment", ' '), "source of task names") == 0;
  }
}

/// `typed` is a JSON object, or the path of a file with one.
std::map<std::string, std::string> labels_from(const std::string& typed) {
  const Json object = trimmed(typed).starts_with('{') ? parse_json(typed, "--labels")
                                                      : read_json_or_yaml(expand_home(typed));
  if (!object.is_object()) {
    throw ConfigError(
        R"(--labels must be a JSON object, as {"HAPPO": "Ours"}, or a file with one)");
  }
  std::map<std::string, std::string> labels;
  for (const auto& [original, name] : object.items()) {
    if (name.is_string()) labels[original] = name.get<std::string>();
    if (!trimmed(labels[original]).empty()) continue;
    throw ConfigError(text("--labels must give {} a text that is not empty", in_quotes(original)));
  }
  return labels;
}

Request request_from(const Arguments& arguments) {
  arguments.require_operand("a run folder, or a folder of runs,");
  if (!arguments.has("out")) throw ConfigError("--out FILE.html is missing; see --help");
  Request request{.places = {arguments.operands.begin(), arguments.operands.end()},
                  .page = *arguments.flag("out"),
                  .include_unfinished = arguments.has("include_unfinished"),
                  .render = arguments.has("render"),
                  .overrides = arguments.settings};
  request.title = arguments.flag("title").value_or(request.title);
  request.metric = arguments.flag("metric").value_or(request.metric);
  if (request.metric.starts_with("eval/")) request.metric.erase(0, request.metric.find('/') + 1);
  if (request.metric.empty()) throw ConfigError("--metric is empty");
  take_episodes(arguments, request);
  request.match = arguments.has("match");
  if (request.match && request.episodes == 0)
    throw ConfigError("--match needs fresh episodes, but --episodes is 0");
  take_actions(arguments, request);
  take_figure_flags(arguments, request);
  if (const auto labels = arguments.flag("labels")) request.labels = labels_from(*labels);
  if (const auto keys = arguments.flag("group_by")) request.group_by = split(*keys, ',');
  if (request.episodes == 0 && !request.render && !request.overrides.empty()) {
    throw ConfigError(
        text("{} is not a flag of `harl report`, and with --episodes 0 no policy plays "
             "that it could be an option of",
             in_quotes("--" + request.overrides[0].key)));
  }
  return request;
}

int write_page(const Arguments& arguments) {
  const Request request = request_from(arguments);
  report::write_report(request);
  print(request.page.string());
  return 0;
}

const Registration<Command> registration({
    .name = "report",
    .usage = "RUNS... --out FILE.html [--episodes N] [--metric NAME] [--KEY VALUE]...",
    .help = "Compares the runs in some folders, ours or HARL's, on one page. KEY overrides their "
            "configs when their weights play.",
    .flags = {{"out", "FILE", "The page. Figures, tables and data go in a folder beside it."},
              {"episodes", "N",
               text("Fresh episodes for each final score; {} by default. With 0, scores come from "
                    "the logs.",
                    Request().episodes)},
              {"sampled", "",
               "Score by sampled actions; by default, as the runs' eval_actions say."},
              {"metric", "NAME", "The figure to compare, such as win_rate; return by default."},
              {"curve", "NAME", "Any logged metric to draw as the curves, as critic/value_loss."},
              {"smooth", "N", "Average each seed's curve over N points, in the figures."},
              {"figure_size", "W[xH]", "The size of each figure's file, in inches, or as 84x60mm."},
              {"formats", "LIST", "Of the figures' files; svg,pdf,png by default."},
              {"task_names", "FROM", "sweep (the default), where it names a task, or environment."},
              {"band", "KIND", "The shading of curves: ci (the default), std or range."},
              {"group_by", "KEYS", "More options that tell methods apart, as exp_name,backend."},
              {"labels", "JSON",
               R"(New names for tasks and methods, as {"HAPPO": "Ours"}, or a file of them.)"},
              {"include_unfinished", "", "Count unfinished runs, as far as they got."},
              {"render", "", "Film a clip for each task and method, instead of taking saved ones."},
              {"match", "",
               "Add a heat map of each task's runs in every pairing, as `harl match` plays them."},
              {"title", "TEXT", "The page's title."}},
    .run = write_page,
    .takes_several_operands = true,
});

}  // namespace
}  // namespace harl::cli
