// The font of clips and of a report's figures. Only a build with Cairo has it.
#pragma once

#include <cairo.h>

namespace harl::render {

void choose_font(cairo_t* pen);

}  // namespace harl::render
