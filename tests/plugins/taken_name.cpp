#include "harl/agents/scripts.hpp"

namespace {

const harl::Registration<harl::Script> registration({.name = "Random"});

}  // namespace
