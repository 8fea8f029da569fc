#include "runners/storage/checkpoints.hpp"

#include <algorithm>

#include "harl/core/system/files.hpp"
#include "harl/core/util/text.hpp"
#include "runners/storage/safetensors.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

/// The number has a fixed width, so names sort as steps do.
std::string file_name(int64_t env_steps) { return text("step-{:016}.safetensors", env_steps); }

bool is_file_name(std::string name) {
  std::ranges::replace_if(name, [](char letter) { return letter >= '1' && letter <= '9'; }, '0');
  return name == file_name(0);
}

}  // namespace

std::vector<fs::path> Checkpoints::files() const {
  std::vector<fs::path> found;
  if (!fs::exists(folder_)) return found;
  for (const fs::path& file : fs::directory_iterator(folder_)) {
    if (is_file_name(file.filename())) found.push_back(file);
  }
  std::ranges::sort(found, std::greater{});
  return found;
}

void Checkpoints::save(int64_t env_steps, const StoredArrays& state, int kept) const {
  make_folders(folder_);
  const fs::path written = folder_ / file_name(env_steps);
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
