#include "envs/overcooked/drawing.hpp"

#include <algorithm>

#include "envs/portable/grid_family.hpp"

namespace harl::overcooked {
namespace {

using portable::draw_square;
using portable::place_in;

constexpr Frame::Colour kWood = Frame::rgb(0xC9A57A);
constexpr Frame::Colour kOnionColour = Frame::rgb(0xF2C230);
constexpr Frame::Colour kSoupColour = Frame::rgb(0xD9731A);

/// Every item is the same two discs, of which those that it lacks are clear.
void draw_item(int item, Frame::Point centre, Frame& frame) {
  const double plate = item == kPlate || item == kSoup ? 1 : 0;
  const double food = item == kOnion || item == kSoup ? 1 : 0;
  frame.circle(centre, 0.19, Frame::kWhite.faded(plate)).outlined(Frame::kGrey.faded(plate), 0.02);
  frame.circle(centre, 0.12, (item == kSoup ? kSoupColour : kOnionColour).faded(food))
      .outlined(Frame::kInk.faded(0.5 * food), 0.015);
}

void draw_pot(Cell cell, int progress, Frame& frame) {
  const double cooked =
      std::max(0, progress - Rules::kRecipe) / (1.0 * Rules::kReady - Rules::kRecipe);
  frame.circle(place_in(cell, 0, -0.05), 0.36, Frame::kInk);
  for (int onion = 0; onion < Rules::kRecipe; ++onion) {
    frame.circle(
        place_in(cell, 0.2 * (onion - 1), -0.05), 0.09,
        (progress == Rules::kReady ? kSoupColour : kOnionColour).faded(onion < progress ? 1 : 0));
  }
  frame.rectangle(place_in(cell, -0.4, 0.36), place_in(cell, -0.4 + 0.8 * cooked, 0.44),
                  Frame::palette(2));
}

void draw_fixture(char fixture, Cell cell, int content, Frame& frame) {
  if (fixture == kFloor) return;
  draw_square(cell, 1, fixture == kHatch ? Frame::palette(2) : kWood, frame)
      .outlined(Frame::kPaper, 0.02);
  if (fixture == kCounter) draw_item(content, place_in(cell), frame);
  if (fixture == kPot) draw_pot(cell, content, frame);
  if (fixture == kHatch) frame.label(place_in(cell), 0.28, "serve", Frame::kWhite);
  if (fixture != kOnions && fixture != kPlates) return;
  for (const Frame::Point at : {Frame::Point{-0.2, 0.17}, {0.2, 0.17}, {0, -0.17}}) {
    draw_item(fixture == kOnions ? kOnion : kPlate, place_in(cell, at.x, at.y), frame);
  }
}

}  // namespace

void draw_kitchen(const Rules& rules, const Rules::State& state, Frame& frame) {
  frame.step_seconds = 0.15;
  portable::draw_grid(rules.grid, frame);
  for (int index = 0; index < rules.grid.cells(); ++index) {
    draw_fixture(rules.fixtures[index], rules.grid.cell(index), state.contents[index], frame);
  }
  for (int cook = 0; cook < Rules::kMostAgents; ++cook) {
    const Cell cell = state.cooks[cook];
    const Cell ahead = Rules::stride(state.headings[cook]);
    const Frame::Point hands = place_in(cell, 0.3 * ahead.column, 0.3 * ahead.row);
    const Frame::Colour colour = Frame::palette(cook == 0 ? 0 : 3);
    frame.circle(place_in(cell), 0.3, colour);
    frame.circle(hands, 0.09, colour).outlined(Frame::kWhite, 0.02);
    draw_item(state.held[cook], hands, frame);
  }
}

}  // namespace harl::overcooked
