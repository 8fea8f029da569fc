// `harl report`.
#include <cmath>

#include "harl/core/errors.hpp"
#include "harl/core/text.hpp"
#include "runners/report/escape.hpp"
#include "runners/report/request.hpp"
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
  if (request.metric.empty()) throw ConfigError("--metric is empty");
  if (const auto episodes = arguments.flag("episodes")) request.episodes = episodes_from(*episodes);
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
              {"include_unfinished", "", "Count unfinished runs, as far as they got."},
              {"render", "", "Film a clip for each task and method, instead of taking saved ones."},
              {"title", "TEXT", "The page's title."}},
    .run = write_page,
    .takes_several_operands = true,
});

}  // namespace
}  // namespace harl::cli
