#pragma once

#include <string>

namespace harl::cli {

/// Every option with its default, its allowed values and its help, for a terminal.
std::string option_reference();

/// The same, as the page docs/options.md.
std::string option_page();

}  // namespace harl::cli
