#include "runners/storage/past_weights.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/config/loose_values.hpp"
#include "harl/core/system/files.hpp"
#include "harl/core/util/text.hpp"
#include "runners/storage/checkpoints.hpp"
#include "runners/storage/model_folder.hpp"
#include "runners/storage/safetensors.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPool = "pool";
constexpr const char* kCheckpoints = "checkpoints";
/// What the names of the weights begin with in a checkpoint.
constexpr std::string_view kInCheckpoint = "weights.";

StoredArrays read_arrays(const fs::path& file) {
  const std::string bytes = read_file(file);
  try {
    return from_safetensors(bytes, Checksum::kRequired);
  } catch (const ConfigError& error) {
    throw ConfigError(text("cannot load {}: {}", in_quotes(file.string()), error.what()));
  }
}

ConfigError no_such_step(const fs::path& run, int64_t step) {
  std::set<int64_t> kept;
  for (const char* folder : {kPool, kCheckpoints})
    std::ranges::copy(steps_of_files(run / folder), std::inserter(kept, kept.end()));
  std::vector<std::string> steps(kept.size());
  std::ranges::transform(kept, steps.begin(), [](int64_t one) { return std::to_string(one); });
  return ConfigError(text("{} has no checkpoint or snapshot of step {}; it has {}",
                          in_quotes(run.string()), step,
                          steps.empty() ? "none at all" : "those of " + join(steps)));
}

}  // namespace

std::optional<int64_t> to_step(const Json& value) {
  const double step = to_number(value).value_or(-1);
  if (step >= 0 && step < 1e16 && step == std::trunc(step)) return static_cast<int64_t>(step);
  return std::nullopt;
}

WeightsAddress WeightsAddress::parse(const std::string& typed) {
  const fs::path path = expand_home(typed);
  std::error_code unreadable;
  if (fs::is_directory(path, unreadable)) return {typed};
  if (const std::optional<int64_t> step = step_of_file(path)) {
    return {fs::absolute(path).lexically_normal().parent_path().parent_path(), false, step};
  }
  const size_t mark = typed.rfind('@');
  if (mark == std::string::npos ||
      !fs::is_directory(expand_home(typed.substr(0, mark)), unreadable))
    return {typed};
  const Json which = typed.substr(mark + 1);
  WeightsAddress address{typed.substr(0, mark), is_word(which, {"best"}), to_step(which)};
  if (address.best || address.step || is_word(which, {"latest"})) return address;
  throw ConfigError(
      text("{} must have latest, best or a number of steps after the '@'; only a list of players, "
           "as in `harl match`, takes pool",
           in_quotes(typed)));
}

StoredArrays WeightsAddress::read() const {
  if (!step) return read_models(best ? find_models(run) / "best" : find_models(run));
  const fs::path folder = expand_home(run);
  if (best)
    throw ConfigError(
        text("both the best weights and those of step {} are asked for; choose one", *step));
  if (fs::exists(snapshot_file(folder, *step))) return read_arrays(snapshot_file(folder, *step));
  const fs::path checkpoint = folder / kCheckpoints / file_of_step(*step);
  if (!fs::exists(checkpoint)) throw no_such_step(folder, *step);
  StoredArrays weights;
  for (auto& [name, array] : read_arrays(checkpoint)) {
    if (name.starts_with(kInCheckpoint))
      weights[name.substr(kInCheckpoint.size())] = std::move(array);
  }
  return weights;
}

std::vector<int64_t> snapshot_steps(const fs::path& run) { return steps_of_files(run / kPool); }

fs::path snapshot_file(const fs::path& run, int64_t step) {
  return run / kPool / file_of_step(step);
}

}  // namespace harl
