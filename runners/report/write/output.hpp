// Where a report goes: the page x.html and the folder x_files.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace harl::report {

/// Contents by name.
using Files = std::map<std::string, std::string>;

/// It stands near the start of every page, which is how one is known again.
constexpr std::string_view kPageMark = R"(<meta name="generator" content="harl report">)";

std::filesystem::path folder_beside(const std::filesystem::path& page);

/// A ConfigError unless the page and its folder are new or an earlier report's.
void check_output(const std::filesystem::path& page);

/// Replaces an earlier report's files, and leaves any others in the folder alone.
void write_output(const std::filesystem::path& page, const std::string& html, const Files& files);

}  // namespace harl::report
