#include "runners/version.hpp"

namespace harl {

std::string harl_version() { return HARL_VERSION; }

}  // namespace harl
