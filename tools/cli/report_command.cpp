// `harl report`.
#include <cmath>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/report/request.hpp"
#include "runners/report/write/escape.hpp"
#include "runners/setup/run_options.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

using report::Request;

int episodes_from(const std::string& word) {
  const double count = report::parse_number(word).value_or(-1);
  if (count >= 0 && count <= 1e9 && count == std::trunc(count)) return static_cast<int>(count);
  throw ConfigError(
      text("--episodes is {}; it must be an integer from 0 to a billion", in_quotes(word)));
}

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
  if (word) request.episodes = episodes_from(*word);
}

/// `typed` is a JSON object, or the path of a file with one.
std::map<std::string, std::string> labels_from(const std::string& typed) {
  const Json object = trimmed(typed).starts_with('{') ? parse_json(typed, "--labels")
                                                      : read_json(expand_home(typed));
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
  if (const auto labels = arguments.flag("labels")) request.labels = labels_from(*labels);
  if (const auto band = arguments.flag("band")) {
    // In the order of the enumeration.
    request.band =
        static_cast<report::Band>(require_name(*band, split("ci std range", ' '), "band"));
  }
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
              {"metric", "NAME", "The figure to compare, such as win_rate; return by default."},
              {"band", "KIND", "The shading of curves: ci (the default), std or range."},
              {"group_by", "KEYS", "More options that tell methods apart, as exp_name,backend."},
              {"labels", "JSON",
               R"(New names for tasks and methods, as {"HAPPO": "Ours"}, or a file of them.)"},
              {"include_unfinished", "", "Count unfinished runs, as far as they got."},
              {"render", "", "Film a clip for each task and method, instead of taking saved ones."},
              {"title", "TEXT", "The page's title."}},
    .run = write_page,
    .takes_several_operands = true,
});

}  // namespace
}  // namespace harl::cli
