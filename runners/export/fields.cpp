#include "runners/export/fields.hpp"

#include <algorithm>

#include "harl/core/util/text.hpp"

namespace harl {
namespace {

void add_fields(std::string name, const Space& space, std::vector<SpaceField>& fields) {
  if (space.kind() == Space::Kind::kDict) {
    for (size_t i = 0; i < space.parts().size(); ++i) {
      add_fields(text("{}.{}", name, space.names()[i]), space.parts()[i], fields);
    }
    return;
  }
  // The key "a.b" could meet the key "b" within "a".
  while (std::ranges::count(fields, name, &SpaceField::name) > 0) name += '_';
  fields.push_back({name, space});
}

}  // namespace

RowType row_type(const Space& space) {
  switch (space.kind()) {
    case Space::Kind::kBox:
      return {"F32", {space.value_count()}};
    case Space::Kind::kDiscrete:
      return {"I64", {}};
    case Space::Kind::kImage: {
      const auto [height, width, channels] = space.images()[0];
      return {"U8", {height, width, channels}};
    }
    default:
      return {"I64", {space.action_width()}};
  }
}

std::vector<SpaceField> observation_fields(const Space& space) { return fields_of(space, "obs"); }

std::vector<SpaceField> fields_of(const Space& space, const std::string& stem) {
  std::vector<SpaceField> fields;
  add_fields(stem, space, fields);
  return fields;
}

}  // namespace harl
