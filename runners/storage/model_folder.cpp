#include "runners/storage/model_folder.hpp"

#include <algorithm>
#include <cstdio>

#include <fcntl.h>

#include "harl/core/system/files.hpp"
#include "harl/core/util/text.hpp"
#include "runners/storage/safetensors.hpp"
#include "runners/storage/state_dict.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

void write_files(const fs::path& folder, const StoredArrays& weights) {
  std::map<std::string, StoredArrays> files;
  for (const auto& [name, array] : weights) {
    const size_t dot = name.find('.');
    files[name.substr(0, dot)][name.substr(dot + 1)] = array;
  }
  make_folders(folder);
  for (const auto& [stem, arrays] : files) {
    OutputFile file(folder / (stem + ".safetensors"));
    file.append(to_safetensors(arrays));
    file.sync();
  }
}

std::vector<fs::path> weight_files(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files;
  std::error_code unreadable;
  for (const fs::path& file : fs::directory_iterator(folder, unreadable)) {
    const std::string stem = file.stem();
    if (file.extension() == extension &&
        (stem.starts_with("actor_agent") || stem.starts_with("critic_agent") ||
         stem.starts_with("value_normalizer"))) {
      files.push_back(file);
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

void write_models(const fs::path& path, const StoredArrays& latest, const StoredArrays& best) {
  const fs::path folder = fs::weakly_canonical(path);  // It may lead to a larger disk.
  const fs::path partial = folder.string() + ".partial";
  std::error_code ignored;
  fs::remove_all(partial, ignored);
  try {
    write_files(partial, latest);
    if (!best.empty()) write_files(partial / "best", best);
  } catch (const RunError&) {
    fs::remove_all(partial, ignored);
    throw;
  }
  // Whatever else the user keeps in the folder moves along.
  if (fs::exists(folder)) {
    using Options = fs::copy_options;
    fs::copy(folder, partial, Options::recursive | Options::skip_existing | Options::copy_symlinks);
  }
  if (renameat2(AT_FDCWD, partial.c_str(), AT_FDCWD, folder.c_str(), RENAME_EXCHANGE) != 0) {
    // There is no folder yet, or the file system cannot swap two. The checkpoint covers the gap.
    fs::remove_all(folder);
    fs::rename(partial, folder);
  }
  fs::remove_all(partial, ignored);
}

fs::path find_models(const fs::path& path) {
  std::error_code ignored;
  const fs::path folder = expand_home(path);
  return fs::is_directory(folder / "models", ignored) ? folder / "models" : folder;
}

bool holds_harl_models(const fs::path& folder) {
  return weight_files(folder, ".safetensors").empty() && !weight_files(folder, ".pt").empty();
}

StoredArrays read_models(const fs::path& folder) {
  const bool from_harl = holds_harl_models(folder);
  const std::vector<fs::path> files = weight_files(folder, from_harl ? ".pt" : ".safetensors");
  if (files.empty()) {
    throw ConfigError(
        text("{} is not a folder with weights, such as actor_agent0.safetensors or "
             "actor_agent0.pt",
             in_quotes(folder.string())));
  }
  StoredArrays weights;
  for (const fs::path& file : files) {
    const std::string bytes = read_file(file);
    try {
      for (auto& [name, array] :
           from_harl ? from_state_dict(bytes) : from_safetensors(bytes, Checksum::kIfPresent)) {
        weights[file.stem().string() + "." + name] = std::move(array);
      }
    } catch (const ConfigError& error) {
      throw ConfigError(text("cannot load {}: {}", in_quotes(file.string()), error.what()));
    }
  }
  return weights;
}

}  // namespace harl
