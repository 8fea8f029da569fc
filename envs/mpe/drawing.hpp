#pragma once

#include <string_view>

namespace harl {
struct Frame;
}

namespace harl::mpe {

struct World;

/// Agents, landmarks, goals and messages. The scenario's name decides what the colours mean.
void draw_world(const World& world, std::string_view scenario, Frame& frame);

}  // namespace harl::mpe
