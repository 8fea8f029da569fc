#pragma once

#include "runners/export/onnx_graph.hpp"
#include "runners/export/saved_actor.hpp"

namespace harl {

/// One step of an actor, from a raw observation to the greedy action. docs/export.md lists the
/// inputs and outputs.
OnnxGraph onnx_actor(const SavedActor& actor);

}  // namespace harl
