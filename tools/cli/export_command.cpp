// `harl export`.
#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "runners/export/export.hpp"
#include "runners/logging/console.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

int export_run(const Arguments& arguments) {
  const std::string& run = arguments.require_operand("the run folder");
  if (!arguments.has("out")) throw ConfigError("--out DIR is missing; see --help");
  const std::filesystem::path folder = expand_home(*arguments.flag("out"));
  check_can_export_to(folder);
  using Weights = SavedPolicy::Weights;
  SavedPolicy policy(run, arguments.has("best") ? Weights::kBest : Weights::kLatest,
                     arguments.settings);
  const Json manifest = export_policy(policy, folder);
  for (const Json& obstacle : manifest["harl"]["obstacles"]) {
    log_warning("only ONNX is written: " + obstacle.get<std::string>());
  }
  for (const Json& note : manifest["harl"]["notes"]) log_warning(note.get<std::string>());
  print(json_text(manifest, 2));
  return 0;
}

const Registration<Command> registration({
    .name = "export",
    .usage = "RUN --out DIR [--best] [--KEY VALUE]...",
    .help = "Writes a run's actors as ONNX, and its weights and config for HARL.",
    .flags = {{"out", "DIR", "The folder to write, which must be missing or empty."},
              {"best", "", "Use the weights of the best evaluation instead of the latest."}},
    .run = export_run,
});

}  // namespace
}  // namespace harl::cli
