#pragma once

#include "envs/frame.hpp"
#include "envs/overcooked/rules.hpp"

namespace harl::overcooked {

void draw_kitchen(const Rules& rules, const Rules::State& state, Frame& frame);

}  // namespace harl::overcooked
