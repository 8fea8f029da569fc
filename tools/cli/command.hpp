#pragma once

#include <functional>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/config/registry.hpp"
#include "harl/core/config/settings.hpp"

namespace harl::cli {

struct Flag {
  std::string name;
  /// What stands for its value in the help, as "DIR"; empty for a switch.
  std::string value;
  std::string help;
};

struct Arguments {
  std::optional<std::string> flag(const std::string& name) const;
  bool has(const std::string& name) const { return flags.contains(name); }
  /// The operand. Without one, a ConfigError says that `what` is missing.
  const std::string& require_operand(std::string_view what) const;

  /// The first of `operands`.
  std::optional<std::string> operand;
  std::vector<std::string> operands;
  std::map<std::string, std::string> flags;
  /// Every `--KEY VALUE` that is not one of the command's flags.
  Settings settings;
};

/// A subcommand. A file registers one with `const Registration<Command> registration({...});`.
struct Command {
  static constexpr std::string_view kKind = "command";

  std::string name;
  /// What follows the name in the help.
  std::string usage;
  std::string help;
  std::vector<Flag> flags;
  /// Returns the exit status.
  std::function<int(const Arguments&)> run;
  /// Otherwise a second operand is bad usage, unless it is a YAML file after a config.
  bool takes_several_operands = false;
  /// What to do when it runs out of memory, as "lower --episodes".
  std::string memory_advice{};
};

/// `words` are those after the command's name. Bad usage is a ConfigError.
Arguments parse_arguments(const Command& command, const std::vector<std::string>& words);

/// A flag's value, which must be an integer within these bounds.
int count_from(const std::string& word, std::string_view flag, int least, int most);

/// The settings of the configs that the operands or --load_config name, then the command line's.
Settings config_and_settings(const Arguments& arguments);

/// Writes a result, and a newline, to standard output.
void print(const std::string& result);
/// Has `print` write there instead, and returns where it wrote before.
std::ostream& print_to(std::ostream& output);

}  // namespace harl::cli
