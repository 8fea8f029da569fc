// The command line as a whole, for `main` and for the Python package.
#pragma once

#include <string>
#include <vector>

namespace harl::cli {

/// `words` are those after the program's name. Returns the exit status, or throws.
int run_command_line(const std::vector<std::string>& words);

}  // namespace harl::cli
