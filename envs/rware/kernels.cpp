#include "envs/portable/kernels.hpp"

#include "envs/rware/rules.hpp"

template struct harl::portable::Kernels<harl::rware::Rules>;
