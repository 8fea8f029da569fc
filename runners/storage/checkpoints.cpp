#include "runners/storage/checkpoints.hpp"

#include <algorithm>

#include "harl/core/system/files.hpp"
#include "harl/core/util/text.hpp"
#include "runners/storage/safetensors.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

bool is_file_name(std::string name) {
  std::ranges::replace_if(name, [](char letter) { return letter >= '1' && letter <= '9'; }, '0');
  return name == file_of_step(0);
}

}  // namespace

// The number has a fixed width, so names sort as steps do.
std::string file_of_step(int64_t env_steps) { return text("step-{:016}.safetensors", env_steps); }

std::optional<int64_t> step_of_file(const fs::path& file) {
  const std::string name = file.filename();
  if (!is_file_name(name)) return std::nullopt;
  return std::stoll(name.substr(name.find('-') + 1));
}

std::vector<int64_t> steps_of_files(const fs::path& folder) {
  std::vector<int64_t> steps;
  if (!fs::exists(folder)) return steps;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (const std::optional<int64_t> step = step_of_file(file)) steps.push_back(*step);
  }
  std::ranges::sort(steps);
  return steps;
}

std::vector<fs::path> Checkpoints::files() const {
  std::vector<fs::path> found;
  for (const int64_t step : steps_of_files(folder_))
    found.insert(found.begin(), folder_ / file_of_step(step));
  return found;
}

void Checkpoints::save(int64_t env_steps, const StoredArrays& state, int kept) const {
  make_folders(folder_);
  const fs::path written = folder_ / file_of_step(env_steps);
  write_safetensors(written, state);
  // A file with a later step was passed over as damaged, and does not count among those kept.
  for (const fs::path& file : files()) {
    if (file <= written && kept-- <= 0) fs::remove(file);
  }
  for (const fs::path& file : fs::directory_iterator(folder_)) {
    if (file.extension() == ".partial" && is_file_name(file.stem())) fs::remove(file);
  }
}

std::optional<LoadedCheckpoint> Checkpoints::load_newest() const {
  std::vector<std::string> damage;
  for (const fs::path& file : files()) {
    try {
      return LoadedCheckpoint{file, from_safetensors(read_file(file), Checksum::kRequired), damage};
    } catch (const NewerFormatError& error) {
      throw ConfigError(text("cannot load {}: {}", in_quotes(file.string()), error.what()));
    } catch (const ConfigError& error) {
      damage.push_back(text("{} is damaged: {}", in_quotes(file.string()), error.what()));
    }
  }
  if (damage.empty()) return std::nullopt;
  throw ConfigError("no checkpoint can be read; " + join(damage, "; "));
}

}  // namespace harl
