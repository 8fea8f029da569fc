#include "tools/cli/program.hpp"

#include <algorithm>
#include <csignal>

#include "harl/core/util/errors.hpp"
#include "runners/plugins/plugins.hpp"
#include "runners/setup/code_consent.hpp"
#include "runners/version.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/option_reference.hpp"

namespace harl::cli {
namespace {

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

std::string overview() {
  std::string page = "harl trains multi-agent policies with on-policy algorithms.\n\n";
  for (const Command& command : Registry<Command>::entries()) {
    page += text("  harl {} {}\n      {}\n", command.name, command.usage, command.help);
  }
  return page + "\nEvery command takes --plugin FILE.so. `harl COMMAND --help` says more.";
}

std::string help_for(const Command& command) {
  std::string page = text("usage: harl {} {}\n\n{}\n", command.name, command.usage, command.help);
  for (const Flag& flag : command.flags) {
    page += text("\n  {:<22}{}", "--" + flag.name + " " + flag.value, flag.help);
  }
  page += text("\n  {:<22}{}", "--plugin FILE", "Load a plugin first; it may be repeated.");
  if (command.name != "train") return page;
  return page + "\n\nKEY is an option's bare name or its dotted path.\n\n" + option_reference();
}

/// Loads each `--plugin FILE`, wherever it stands, and returns the other words.
std::vector<std::string> load_plugins(const std::vector<std::string>& words) {
  std::vector<std::string> others;
  for (size_t index = 0; index < words.size(); ++index) {
    const size_t equals = words[index].find('=');
    if (!equal_ignoring_case(words[index].substr(0, equals), "--plugin")) {
      others.push_back(words[index]);
      continue;
    }
    std::string file;
    if (equals != std::string::npos) {
      file = words[index].substr(equals + 1);
    } else if (index + 1 < words.size() && !words[index + 1].starts_with("--")) {
      file = words[++index];
    }
    if (file.empty()) throw ConfigError("--plugin must be followed by a file");
    load_plugin(file);
  }
  return others;
}

/// Training passes a failure on as text, and LibTorch's allocator has no exception of its own.
bool is_lack_of_memory(std::string_view message) {
  return message.find("std::bad_alloc") != std::string_view::npos ||
         message.find("DefaultCPUAllocator") != std::string_view::npos;
}

int run_command(const Command& command, const Arguments& arguments) {
  try {
    return command.run(arguments);
  } catch (const ConfigError&) {
    throw;
  } catch (const std::exception& error) {
    if (!is_lack_of_memory(error.what())) throw;
    throw RunError(command.memory_advice.empty() ? "out of memory"
                                                 : "out of memory; " + command.memory_advice);
  }
}

int run(const std::vector<std::string>& words) {
  if (words.empty()) {
    throw ConfigError(text("a command is missing; choose from {}, or see --help",
                           join(Registry<Command>::names())));
  }
  if (asks_for_help(words[0]) || words[0] == "help" || words[0] == "--version") {
    print(words[0] == "--version" ? "harl " + harl_version() : overview());
    return 0;
  }
  const Command& command = Registry<Command>::find(words[0]);
  if (std::ranges::any_of(words, asks_for_help)) {
    print(help_for(command));
    return 0;
  }
  const Arguments arguments = parse_arguments(command, {words.begin() + 1, words.end()});
  extend_trust(arguments.settings);
  return run_command(command, arguments);
}

}  // namespace

int run_command_line(const std::vector<std::string>& words) {
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` then fails, with a message.
  require_no_clash({});
  return run(load_plugins(words));
}

}  // namespace harl::cli
