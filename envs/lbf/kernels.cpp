#include "envs/portable/kernels.hpp"

#include "envs/lbf/rules.hpp"

template struct harl::portable::Kernels<harl::lbf::Rules>;
