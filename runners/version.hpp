#pragma once

#include <string>

namespace harl {

std::string harl_version();

}  // namespace harl
