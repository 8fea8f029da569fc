#include <algorithm>
#include <new>

#include "harl/core/errors.hpp"
#include "runners/logging/console.hpp"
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
  return page + "\n`harl COMMAND --help` says more.";
}

std::string help_for(const Command& command) {
  std::string page = text("usage: harl {} {}\n\n{}\n", command.name, command.usage, command.help);
  for (const Flag& flag : command.flags) {
    page += text("\n  {:<22}{}", "--" + flag.name + " " + flag.value, flag.help);
  }
  if (command.name != "train") return page;
  return page + "\n\nKEY is an option's bare name or its dotted path.\n\n" + option_reference();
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
  return command.run(parse_arguments(command, {words.begin() + 1, words.end()}));
}

/// LibTorch's messages go on with a stack trace.
std::string first_line(const std::exception& error) { return split(error.what(), '\n')[0]; }

}  // namespace
}  // namespace harl::cli

int main(int argc, char** argv) {
  try {
    return harl::cli::run({argv + 1, argv + argc});
  } catch (const harl::ConfigError& error) {
    harl::log_error(harl::cli::first_line(error));
    return 2;
  } catch (const std::bad_alloc&) {
    harl::log_error("out of memory; lower n_rollout_threads, episode_length or hidden_sizes");
    return 1;
  } catch (const std::exception& error) {
    harl::log_error(harl::cli::first_line(error));
    return 1;
  }
}
