// `harl new`.
#include <algorithm>
#include <map>

#include <boost/algorithm/string/replace.hpp>

#include "envs/environment.hpp"
#include "harl/algorithms/algorithm.hpp"
#include "harl/core/system/files.hpp"
#include "runners/logging/console.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

namespace fs = std::filesystem;

/// The files below tools/templates, by their paths there. `@NAME@` stands for the project's name.
const std::map<std::string, std::string>& templates() {
  static const std::map<std::string, std::string> all = {
#include "templates.inc"
  };
  return all;
}

void check_name(const std::string& name, const std::vector<std::string>& taken) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz0123456789_";
  if (name.empty() || name.size() > 64 || name[0] < 'a' ||
      name.find_first_not_of(kLetters) != std::string::npos) {
    throw ConfigError(
        text("the name {} must be up to 64 small letters, digits and '_', and start with a letter",
             in_quotes(name)));
  }
  if (find_name(name, taken)) {
    throw ConfigError(text("the name {} is taken; `harl list` shows all", in_quotes(name)));
  }
}

void write_project(const std::string& kind, const std::string& name) {
  for (const auto& [source, content] : templates()) {
    const fs::path path = source;
    if (path.parent_path() != kind && path.parent_path() != "common") continue;
    const std::string file = path.stem() == "plugin.cpp" ? name + ".cpp" : path.stem().string();
    write_file_atomically(fs::path(name) / file, boost::replace_all_copy(content, "@NAME@", name));
  }
}

int start_project(const Arguments& arguments) {
  if (arguments.operands.size() != 2 || !arguments.settings.empty()) {
    throw ConfigError("new takes a kind and a name, as `harl new env maze`");
  }
  const std::vector<std::string> kinds = {"agent", "env"};
  const std::string& kind = kinds[require_name(arguments.operands[0], kinds, "kind of project")];
  const std::string& name = arguments.operands[1];
  check_name(name,
             kind == "agent" ? Registry<Algorithm>::names() : Registry<EnvironmentFamily>::names());
  std::error_code error;
  if (!fs::create_directory(name, error)) {
    throw ConfigError(text("cannot create the folder {}: {}", in_quotes(name),
                           error ? error.message() : "it exists"));
  }
  try {
    write_project(kind, name);
  } catch (const RunError&) {
    fs::remove_all(name, error);
    throw;
  }
  print(fs::absolute(name).string());
  log_info(text("next: `harl build {0}`, then `harl train {0}/config.json`", name));
  return 0;
}

const Registration<Command> registration({
    .name = "new",
    .usage = "agent|env NAME",
    .help = "Writes a plugin's project, ready to build and train, in the new folder NAME.",
    .run = start_project,
    .takes_several_operands = true,
});

}  // namespace
}  // namespace harl::cli
