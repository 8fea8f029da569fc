#include "runners/report/write/output.hpp"

#include <fstream>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/config/json.hpp"
#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::report {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kListName = "contents.json";
/// `write_file_atomically` adds it to a name until the file is whole.
constexpr std::string_view kPartial = ".partial";
constexpr int kReportFormat = 1;

ConfigError in_the_way(const fs::path& path, std::string_view reason) {
  return ConfigError(
      text("{} {}; remove it, or choose another --out", in_quotes(path.string()), reason));
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool is_report_page(const fs::path& page) {
  std::error_code ignored;
  if (!fs::is_regular_file(page, ignored)) return false;
  std::string start(1024, '\0');
  std::ifstream(page).read(start.data(), std::ssize(start));
  return start.find(kPageMark) != std::string::npos;
}

/// The files that an earlier report left in the folder.
std::set<std::string> earlier_files(const fs::path& folder) {
  std::error_code ignored;
  if (!is_there(folder) || is_unused_folder(folder)) return {};
  const Json list = fs::is_regular_file(folder / kListName, ignored)
                        ? Json::parse(read_file(folder / kListName), nullptr, false)
                        : Json();
  if (!list.contains("format_version") || !list.contains("files")) {
    throw in_the_way(folder, "exists, and is not a report's folder");
  }
  if (list["format_version"] != kReportFormat) throw in_the_way(folder, "is in another format");
  std::set<std::string> names;
  for (const Json& name : list["files"]) {
    if (name.is_string()) names.insert(name.get<std::string>());
  }
  return names;
}

}  // namespace

fs::path folder_beside(const fs::path& page) {
  return page.parent_path() / (page.stem().string() + "_files");
}

void check_output(const fs::path& page) {
  const std::string extension = lower_case(page.extension().string());
  if (extension != ".html" && extension != ".htm") {
    throw ConfigError(text("--out is {}; it must end in .html", in_quotes(page.string())));
  }
  if (is_there(page) && !is_report_page(page)) throw in_the_way(page, "exists, and is no report");
  earlier_files(folder_beside(page));
}

void write_output(const fs::path& page, const std::string& html, const Files& files) {
  check_output(page);
  const fs::path folder = folder_beside(page);
  const std::set<std::string> earlier = earlier_files(folder);
  Json list = {{"format_version", kReportFormat}, {"files", Json::array()}};
  for (const auto& [name, content] : files) {
    if (!earlier.contains(name) && is_there(folder / name)) {
      throw in_the_way(folder / name, "exists, and no report wrote it");
    }
    list["files"].push_back(name);
  }
  make_folders(folder);
  // Only what is in the folder itself goes, whatever paths the list has come to hold.
  std::vector<fs::path> stale;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const std::string name = file.filename().string();
    const bool is_leftover = file.extension() == kPartial && earlier.contains(file.stem().string());
    if (is_leftover || (earlier.contains(name) && !files.contains(name))) stale.push_back(file);
  }
  for (const fs::path& file : stale) fs::remove(file);
  // The list comes first, so that a report that is stopped halfway can be written again.
  write_file_atomically(folder / kListName, json_text(list, 2) + "\n");
  for (const auto& [name, content] : files) write_file_atomically(folder / name, content);
  write_file_atomically(page, html);
}

}  // namespace harl::report
