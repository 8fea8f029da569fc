// Spaces as the named, typed arrays that an ONNX actor takes and a recording holds. Both go by this
// one layout, so a recording can be fed to an actor as it is.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harl/core/spaces/space.hpp"

namespace harl {

/// One row of an array that has a row for each step, or for each member of a batch.
struct RowType {
  /// As in a StoredArray.
  std::string type;
  std::vector<int64_t> shape;
};

/// Floats for a Box, bytes for an image, and otherwise 64-bit indices. The space is not a Dict.
RowType row_type(const Space& space);

/// A part of an observation or an action that is not a Dict.
struct SpaceField {
  /// Such as "obs", and in a Dict ".<key>" for each level.
  std::string name;
  Space space;
};

/// In the order of their values, and of their pixels.
std::vector<SpaceField> observation_fields(const Space& space);
/// The same for any space, with names that begin with `stem`.
std::vector<SpaceField> fields_of(const Space& space, const std::string& stem);

}  // namespace harl
