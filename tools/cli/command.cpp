#include "tools/cli/command.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <utility>

#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <nlohmann/json.hpp>

#include "harl/core/config/loose_values.hpp"
#include "harl/core/config/yaml.hpp"
#include "harl/core/util/errors.hpp"

namespace harl::cli {
namespace {

namespace po = boost::program_options;

std::ostream* results = &std::cout;

const Flag* find_flag(const Command& command, std::string name) {
  std::ranges::replace(name, '-', '_');
  const auto found = std::ranges::find(command.flags, lower_case(name), &Flag::name);
  return found == command.flags.end() ? nullptr : &*found;
}

bool is_key(const std::string& word) { return word.size() > 2 && word.starts_with("--"); }

/// The keys are not known until the environment and the algorithm are, so each one that was typed
/// is declared as taking a value, and the config checks it later. There are no short options, which
/// leaves "-5" a value.
std::vector<po::option> split_words(const Command& command, const std::vector<std::string>& typed) {
  po::options_description declared;
  std::vector<std::string> words;
  for (size_t index = 0; index < typed.size(); ++index) {
    words.push_back(typed[index]);
    if (!is_key(typed[index])) continue;
    const size_t equals = typed[index].find('=');
    const std::string name = typed[index].substr(2, equals - 2);
    const Flag* flag = find_flag(command, name);
    const bool is_switch = flag != nullptr && flag->value.empty();
    const bool lacks_value = equals == std::string::npos && !is_switch &&
                             (index + 1 == typed.size() || is_key(typed[index + 1]));
    if (lacks_value || name.empty() || name.find_first_of(",*") != std::string::npos) {
      throw ConfigError(text("{} is not a flag of `harl {}`, nor followed by a value; see --help",
                             in_quotes(typed[index]), command.name));
    }
    if (equals + 1 == typed[index].size()) {  // The parser refuses "--key=", but not `--key ""`.
      words.back().pop_back();
      words.emplace_back();
    }
    if (declared.find_nothrow(name, false) != nullptr) continue;
    declared.add_options()(name.c_str(),
                           is_switch ? po::value<bool>()->zero_tokens()
                                     : static_cast<po::value_semantic*>(po::value<std::string>()));
  }
  namespace style = po::command_line_style;
  try {
    return po::command_line_parser(words)
        .options(declared)
        .style(style::allow_long | style::long_allow_adjacent | style::long_allow_next)
        .run()
        .options;
  } catch (const po::error& error) {
    throw ConfigError(error.what());
  }
}

}  // namespace

std::optional<std::string> Arguments::flag(const std::string& name) const {
  return has(name) ? std::optional(flags.at(name)) : std::nullopt;
}

const std::string& Arguments::require_operand(std::string_view what) const {
  if (!operand) throw ConfigError(text("{} is missing; see --help", what));
  return *operand;
}

Arguments parse_arguments(const Command& command, const std::vector<std::string>& words) {
  Arguments arguments;
  for (const po::option& option : split_words(command, words)) {
    const std::string value = option.value.empty() ? "" : option.value.front();
    if (option.string_key.empty()) {
      // HARL keeps a run's options in two YAML files.
      const bool is_config = find_flag(command, "load_config") != nullptr && is_yaml(value);
      if (arguments.operand && !command.takes_several_operands && !is_config) {
        throw ConfigError(
            text("unexpected {}; options are --KEY VALUE, and a list has no spaces, "
                 "as [64,64]",
                 in_quotes(value)));
      }
      arguments.operands.push_back(value);
      arguments.operand = arguments.operands.front();
    } else if (const Flag* flag = find_flag(command, option.string_key)) {
      if (!arguments.flags.emplace(flag->name, value).second) {
        throw ConfigError(text("--{} is given twice", flag->name));
      }
    } else {
      arguments.settings.push_back(Setting::typed(option.string_key, value));
    }
  }
  return arguments;
}

int count_from(const std::string& word, std::string_view flag, int least, int most) {
  const double count = to_number(word).value_or(-1);
  if (count >= least && count <= most && count == std::trunc(count)) return static_cast<int>(count);
  throw ConfigError(
      text("--{} is {}; it must be an integer from {} to {}", flag, in_quotes(word), least, most));
}

Settings config_and_settings(const Arguments& arguments) {
  const std::string loaded = arguments.flag("load_config").value_or("");
  if (arguments.operand && !loaded.empty() && !is_yaml(*arguments.operand)) {
    throw ConfigError(text("two configs are given, {} and {}; one can name the other in `extends`",
                           in_quotes(*arguments.operand), in_quotes(loaded)));
  }
  std::vector<std::filesystem::path> files(arguments.operands.begin(), arguments.operands.end());
  if (!loaded.empty()) files.emplace(files.begin(), loaded);
  Settings settings = read_config_files(files);
  settings.insert(settings.end(), arguments.settings.begin(), arguments.settings.end());
  return settings;
}

void print(const std::string& result) {
  if (!(*results << result << '\n' << std::flush))
    throw RunError("cannot write to standard output");
}

std::ostream& print_to(std::ostream& output) { return *std::exchange(results, &output); }

}  // namespace harl::cli
