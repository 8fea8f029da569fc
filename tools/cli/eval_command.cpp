// `harl eval`.
#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "runners/evaluate/evaluation.hpp"
#include "runners/setup/run_options.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

constexpr int kDefaultEpisodes = 100;

std::string table(const Json& result) {
  const auto word = [&](const char* key) { return result[key].get<std::string>(); };
  size_t width = 0;
  for (const auto& [name, figure] : result["figures"].items()) width = std::max(width, name.size());
  std::string page =
      text("{}: {} episodes, {} weights, {} actions\nthe return is {}\n\n", word("task"),
           result["episodes"].get<int>(), word("weights"), word("actions"), word("return_is"));
  page += text("{:<{}}{:>12}{:>12}   95% interval of the mean", "", width, "mean", "std");
  for (const auto& [name, figure] : result["figures"].items()) {
    const Json& ends = figure["ci95"];
    page += text("\n{:<{}}{:>12.3f}{:>12.3f}   {}", name, width, figure["mean"].get<double>(),
                 figure["std"].get<double>(),
                 ends.is_null()
                     ? "-"
                     : text("{:.3f} to {:.3f}", ends[0].get<double>(), ends[1].get<double>()));
  }
  return page;
}

/// Checked before playing, so that no episodes are played for nothing.
std::filesystem::path file_to_record(const std::string& typed) {
  namespace fs = std::filesystem;
  fs::path file = expand_home(typed);
  const auto refusal = [&](std::string_view reason) {
    return ConfigError(text("cannot record to {}: {}", in_quotes(typed), reason));
  };
  std::error_code ignored;
  if (!file.has_filename()) throw refusal("it is not a file's name");
  if (fs::exists(fs::symlink_status(file, ignored))) throw refusal("it exists already");
  if (!fs::is_directory(fs::absolute(file).parent_path(), ignored)) {
    throw refusal("its folder is missing");
  }
  return file;
}

int evaluate(const Arguments& arguments) {
  std::optional<std::filesystem::path> record;
  if (const auto typed = arguments.flag("record")) record = file_to_record(*typed);
  Settings overrides = {
      Setting::written(run::kEvalEpisodes.path(), kDefaultEpisodes, "the default")};
  if (const auto episodes = arguments.flag("episodes")) {
    overrides.push_back(Setting::typed(run::kEvalEpisodes.name(), *episodes));
  }
  overrides.insert(overrides.end(), arguments.settings.begin(), arguments.settings.end());
  StoredArrays steps;
  const Json result =
      evaluate_run(arguments.require_operand("the run folder"), overrides,
                   {.best = arguments.has("best"), .sampled = arguments.has("sampled")},
                   record ? &steps : nullptr);
  if (record) write_safetensors(*record, steps);
  print(arguments.has("json") ? json_text(result, 2) : table(result));
  return 0;
}

const Registration<Command> registration({
    .name = "eval",
    .usage = "RUN [--episodes N] [--best] [--sampled] [--json] [--record FILE] [--KEY VALUE]...",
    .help = "Plays new episodes with a run's weights, ours or HARL's. RUN@STEP is a kept "
            "checkpoint or snapshot. KEY overrides its config.",
    .flags = {{"episodes", "N", text("The number of episodes; {} by default.", kDefaultEpisodes)},
              {"best", "", "Use the weights of the best evaluation instead of the latest."},
              {"sampled", "", "Sample actions instead of taking the most likely."},
              {"json", "", "Print JSON instead of a table."},
              {"record", "FILE", "Also write every step to this new file, as safetensors."}},
    .run = evaluate,
    .memory_advice = "lower --episodes or n_eval_rollout_threads, or leave out --record",
});

}  // namespace
}  // namespace harl::cli
