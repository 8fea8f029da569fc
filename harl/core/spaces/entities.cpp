#include "harl/core/spaces/entities.hpp"

#include <algorithm>
#include <numeric>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/finite.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

/// Why some indices are not all below `limit`; empty if they are.
std::string index_fault(const std::vector<int>& indices, int limit, std::string_view noun) {
  for (const int index : indices) {
    if (index < 0 || index >= limit) {
      return text("{} {}, but the {}s are 0 to {}", noun, index, noun, limit - 1);
    }
  }
  return "";
}

void check_kind(const EntityKind& kind, int value_count, int dimensions) {
  const auto refuse_if = [&](const std::string& fault, std::string_view verb) {
    if (fault.empty()) return;
    throw ConfigError(text("the entities {} {} {}", in_quotes(kind.name), verb, fault));
  };
  if (kind.count < 0) refuse_if("a negative count", "have");
  if (kind.count == 0) return;
  if (kind.columns.empty() || kind.columns.size() % kind.count != 0) {
    refuse_if("the same number of columns, and at least one", "must each have");
  }
  if (kind.constants.size() % kind.count != 0) {
    refuse_if(text("{} constants, for {} entities", kind.constants.size(), kind.count), "have");
  }
  if (first_non_finite(kind.constants)) refuse_if("a constant that is not finite", "have");
  refuse_if(index_fault(kind.columns, value_count, "column"), "use");
  refuse_if(index_fault(kind.present_if, kind.width(), "feature"), "have in present_if the");
  refuse_if(index_fault(kind.position, kind.width(), "feature"), "have in position the");
  if (kind.position.empty() || std::ssize(kind.position) == dimensions) return;
  refuse_if(text("{} coordinates, and others have {}", kind.position.size(), dimensions), "have");
}

}  // namespace

EntityKind EntityKind::in_a_row(std::string name, int first, int count, int width) {
  EntityKind kind{std::move(name), count, std::vector<int>(static_cast<size_t>(count) * width)};
  std::iota(kind.columns.begin(), kind.columns.end(), first);
  return kind;
}

void EntityKind::label_by_place() {
  constants.assign(static_cast<size_t>(count) * count, 0);
  for (int place = 0; place < count; ++place) constants[place * count + place] = 1;
}

void Entities::check(int value_count) const {
  for (const EntityKind& kind : kinds) {
    check_kind(kind, value_count, dimensions());
    if (std::ranges::count(kinds, kind.name, &EntityKind::name) == 1) continue;
    throw ConfigError(text("two kinds of entity are named {}", in_quotes(kind.name)));
  }
  if (const std::string fault = index_fault(own_position, value_count, "column"); !fault.empty()) {
    throw ConfigError("the observer's position uses " + fault);
  }
  if (own_position.empty() || std::ssize(own_position) == dimensions()) return;
  throw ConfigError(text("the observer has {} coordinates, and the entities have {}",
                         own_position.size(), dimensions()));
}

std::vector<int> Entities::own_columns(int value_count) const {
  std::vector<int> own(value_count);
  std::iota(own.begin(), own.end(), 0);
  for (const EntityKind& kind : kinds) {
    for (const int column : kind.columns) own[column] = -1;
  }
  std::erase(own, -1);
  return own;
}

int Entities::dimensions() const {
  size_t most = 0;
  for (const EntityKind& kind : kinds) most = std::max(most, kind.position.size());
  return static_cast<int>(most);
}

}  // namespace harl
