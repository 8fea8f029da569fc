#pragma once

namespace harl {
struct Frame;
}

namespace harl::smax {

class Battle;

/// Units with their type and health, and the shots of the last step. The view follows the armies.
void draw_battle(const Battle& battle, Frame& frame);

}  // namespace harl::smax
