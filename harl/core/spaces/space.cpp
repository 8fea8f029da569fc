#include "harl/core/spaces/space.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

void require_positive(int size, std::string_view what) {
  if (size < 1) throw ConfigError(text("{} must be at least 1, not {}", what, size));
}

}  // namespace

Space Space::unbounded(int size) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  return box(size, -kInfinity, kInfinity);
}

Space Space::box(int size, float low, float high) {
  require_positive(size, "a space's size");
  return box(std::vector(size, low), std::vector(size, high));
}

Space Space::box(std::vector<float> low, std::vector<float> high) {
  if (low.empty() || !std::ranges::equal(low, high, std::less_equal{})) {
    throw ConfigError("a Box needs as many lower as upper bounds, each at most its upper bound");
  }
  Space space;
  space.low_ = std::move(low);
  space.high_ = std::move(high);
  return space;
}

Space Space::discrete(int count) {
  Space space = multi_discrete({count});
  space.kind_ = Kind::kDiscrete;
  return space;
}

Space Space::multi_discrete(std::vector<int> counts) {
  for (const int count : counts) require_positive(count, "the number of choices");
  Space space = box(std::reduce(counts.begin(), counts.end()), 0, 1);
  space.kind_ = Kind::kMultiDiscrete;
  space.counts_ = std::move(counts);
  return space;
}

Space Space::multi_binary(int size) {
  Space space = box(size, 0, 1);
  space.kind_ = Kind::kMultiBinary;
  return space;
}

Space Space::image(ImageShape shape) {
  require_positive(std::min({shape.height, shape.width, shape.channels}), "an image's size");
  Space space;
  space.kind_ = Kind::kImage;
  space.images_ = {shape};
  return space;
}

Space Space::dict(const std::vector<std::pair<std::string, Space>>& parts) {
  require_positive(static_cast<int>(parts.size()), "the number of parts of a Dict");
  Space space;
  space.kind_ = Kind::kDict;
  for (const auto& [name, part] : parts) {
    space.names_.push_back(name);
    space.parts_.push_back(part);
    append(space.low_, part.low_);
    append(space.high_, part.high_);
    append(space.images_, part.images_);
  }
  return space;
}

int Space::pixel_count() const {
  int count = 0;
  for (const ImageShape& shape : images_) count += shape.size();
  return count;
}

int Space::action_width() const {
  if (kind_ != Kind::kDict)
    return counts_.empty() ? value_count() : static_cast<int>(counts_.size());
  int width = 0;
  for (const Space& part : parts_) width += part.action_width();
  return width;
}

int Space::mask_width() const {
  if (kind_ != Kind::kDict) return kind_ == Kind::kBox ? 0 : value_count();
  int width = 0;
  for (const Space& part : parts_) width += part.mask_width();
  return width;
}

void Space::for_each_action_part(FunctionRef<void(const Space&, int, int)> visit) const {
  if (kind_ != Kind::kDict) return visit(*this, 0, 0);
  int numbers = 0;
  int entries = 0;
  for (const Space& part : parts_) {
    part.for_each_action_part([&](const Space& inner, int number, int entry) {
      visit(inner, numbers + number, entries + entry);
    });
    numbers += part.action_width();
    entries += part.mask_width();
  }
}

void Space::for_each_choice(FunctionRef<void(int, int)> visit) const {
  for_each_action_part([&](const Space& part, int /*number*/, int entry) {
    for (const int count : part.counts_) visit(std::exchange(entry, entry + count), count);
  });
}

void Space::clip(std::span<float> action) const {
  for_each_action_part([&](const Space& part, int first, int /*entry*/) {
    for (int i = 0; part.kind_ == Kind::kBox && i < part.value_count(); ++i) {
      action[first + i] = std::clamp(action[first + i], part.low_[i], part.high_[i]);
    }
  });
}

std::optional<float> Space::stray_index(std::span<const float> action) const {
  std::optional<float> stray;
  for_each_action_part([&](const Space& part, int first, int /*entry*/) {
    for (int i = 0; part.kind_ != Kind::kBox && i < part.action_width() && !stray; ++i) {
      const float value = action[first + i];
      const int count = part.counts_.empty() ? 2 : part.counts_[i];
      if (value < 0 || value >= count || value != std::trunc(value)) stray = value;
    }
  });
  return stray;
}

Space Space::with_entities(Entities entities) const {
  entities.check(value_count());
  Space space = *this;
  space.entities_ = std::make_shared<const Entities>(std::move(entities));
  return space;
}

bool Space::same_shape(const Space& other) const { return describe() == other.describe(); }

std::string Space::describe() const {
  switch (kind_) {
    case Kind::kBox:
      return text("Box({})", value_count());
    case Kind::kDiscrete:
      return text("Discrete({})", counts_[0]);
    case Kind::kMultiDiscrete:
      return text("MultiDiscrete({})", list_text(counts_));
    case Kind::kMultiBinary:
      return text("MultiBinary({})", value_count());
    case Kind::kImage:
      return text("Image({}x{}x{})", images_[0].height, images_[0].width, images_[0].channels);
    case Kind::kDict:
      break;
  }
  std::vector<std::string> described;
  described.reserve(parts_.size());
  for (size_t i = 0; i < parts_.size(); ++i) {
    described.push_back(names_[i] + ": " + parts_[i].describe());
  }
  return "Dict(" + join(described) + ")";
}

}  // namespace harl
