// An observation as a set of things, such as landmarks or enemies, for networks to which their
// order and their number make no difference. A column is an index among the observation's values.
#pragma once

#include <string>
#include <vector>

namespace harl {

/// The most that a network takes in one observation. Attention's memory grows with the square of
/// it.
inline constexpr int kMostEntities = 256;

/// Entities that have the same features.
struct EntityKind {
  /// `count` entities of `width` values each, one after another from column `first` on.
  static EntityKind in_a_row(std::string name, int first, int count, int width);

  int observed_width() const { return count == 0 ? 0 : static_cast<int>(columns.size()) / count; }
  int constant_width() const { return count == 0 ? 0 : static_cast<int>(constants.size()) / count; }
  /// An entity's features are its observed values, and then its constants.
  int width() const { return observed_width() + constant_width(); }

  /// Gives each entity its place among them as a one-hot constant, for when an action or a goal
  /// names it by that. Their number is then part of a network's shape.
  void label_by_place();

  std::string name;
  int count = 0;
  /// [count][observed width]
  std::vector<int> columns{};
  /// [count][constant width]: what never changes and is not observed, such as a cell's place.
  std::vector<float> constants{};
  /// An entity is present if one of these features is not 0. Without any, it always is.
  std::vector<int> present_if{};
  /// The features that are its coordinates, if it has any.
  std::vector<int> position{};

  bool operator==(const EntityKind&) const = default;
};

struct Entities {
  /// Throws a ConfigError that names the fault, unless they fit an observation of so many values.
  void check(int value_count) const;
  /// The columns of no entity, which are the observer's own features.
  std::vector<int> own_columns(int value_count) const;
  /// The number of coordinates; 0 if nothing has a position.
  int dimensions() const;

  std::vector<EntityKind> kinds;
  /// Whether positions are offsets from the observer.
  bool are_relative = false;
  /// Otherwise, the columns of the observer's own coordinates, if it has any.
  std::vector<int> own_position{};

  bool operator==(const Entities&) const = default;
};

}  // namespace harl
