#include "envs/portable/kernels.hpp"

#include "envs/overcooked/rules.hpp"

template struct harl::portable::Kernels<harl::overcooked::Rules>;
