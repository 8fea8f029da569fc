#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/logging/console.hpp"
#include "tools/cli/program.hpp"

int main(int argc, char** argv) {
  try {
    return harl::cli::run_command_line({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    // LibTorch's messages go on with a stack trace.
    harl::log_error(harl::split(error.what(), '\n')[0]);
    return dynamic_cast<const harl::ConfigError*>(&error) != nullptr ? 2 : 1;
  }
}
