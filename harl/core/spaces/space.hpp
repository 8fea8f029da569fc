#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "harl/core/spaces/entities.hpp"
#include "harl/core/util/function_ref.hpp"

namespace harl {

struct ImageShape {
  int height = 0;
  int width = 0;
  int channels = 0;

  int size() const { return height * width * channels; }
  bool operator==(const ImageShape&) const = default;
};

/// A set of observations or actions, as in Gymnasium, and how its elements are stored.
///
/// An observation is `value_count()` floats and `pixel_count()` bytes. Box and MultiBinary parts
/// are floats as they are, Discrete and MultiDiscrete parts are one-hot, images are bytes in
/// [height][width][channel] order, and the parts of a Dict follow one another.
///
/// An action is `action_width()` floats: an index for each Discrete part, a 0 or 1 for each
/// MultiBinary part, or the Box's values. Here too the parts of a Dict follow one another.
class Space {
 public:
  enum class Kind { kBox, kDiscrete, kMultiDiscrete, kMultiBinary, kImage, kDict };

  static Space unbounded(int size);
  static Space box(int size, float low, float high);
  static Space box(std::vector<float> low, std::vector<float> high);
  static Space discrete(int count);
  static Space multi_discrete(std::vector<int> counts);
  static Space multi_binary(int size);
  static Space image(ImageShape shape);
  static Space dict(const std::vector<std::pair<std::string, Space>>& parts);

  Kind kind() const { return kind_; }
  /// Whether actions can be drawn from it, which they can unless it has an image.
  bool holds_actions() const { return images_.empty(); }

  /// The bounds of each of the `value_count()` floats.
  const std::vector<float>& low() const { return low_; }
  const std::vector<float>& high() const { return high_; }
  /// The number of choices in each part of a Discrete or MultiDiscrete space.
  const std::vector<int>& counts() const { return counts_; }
  /// Every image in the space, in storage order.
  const std::vector<ImageShape>& images() const { return images_; }
  /// A Dict's names and parts.
  const std::vector<std::string>& names() const { return names_; }
  const std::vector<Space>& parts() const { return parts_; }

  int value_count() const { return static_cast<int>(low_.size()); }
  int pixel_count() const;
  int action_width() const;
  /// The entries of an action mask: one for each choice of each Discrete part, one for each
  /// MultiBinary part (0 keeps it off), and none for a Box.
  int mask_width() const;

  /// Calls `visit(part, first number of its action, first entry of its mask)` for the space itself,
  /// or for each part of a Dict that is no Dict.
  void for_each_action_part(FunctionRef<void(const Space&, int, int)> visit) const;
  /// Calls `visit(first entry of its mask, count)` for each index in an action.
  void for_each_choice(FunctionRef<void(int, int)> visit) const;
  /// Brings the Box values of an action within their bounds.
  void clip(std::span<float> action) const;
  /// The first of an action's numbers that should be an index, or a 0 or 1, and is not.
  std::optional<float> stray_index(std::span<const float> action) const;

  /// The same space, whose values are these entities. A ConfigError says if they do not fit.
  Space with_entities(Entities entities) const;
  /// Null unless they have been described.
  const Entities* entities() const { return entities_.get(); }

  /// Whether one network serves both. Bounds may differ.
  bool same_shape(const Space& other) const;
  /// For example "Discrete(5)" or "Box(18)".
  std::string describe() const;

 private:
  Kind kind_ = Kind::kBox;
  std::vector<float> low_;
  std::vector<float> high_;
  std::vector<int> counts_;
  std::vector<ImageShape> images_;
  std::vector<std::string> names_;
  std::vector<Space> parts_;
  std::shared_ptr<const Entities> entities_;
};

}  // namespace harl
