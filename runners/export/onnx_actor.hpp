#pragma once

#include <span>

#include "runners/export/onnx_graph.hpp"
#include "runners/export/saved_actor.hpp"

namespace harl {

/// One step of an actor, from a raw observation to the greedy action. docs/export.md lists the
/// inputs and outputs.
/// There are several if they choose in turn, and their ports then begin with "<agent>/".
OnnxGraph onnx_actors(std::span<const SavedActor* const> actors);

}  // namespace harl
