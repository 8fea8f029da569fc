#include "harl/core/util/archive.hpp"

#include <algorithm>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

std::string describe(std::string_view type, const std::vector<int64_t>& shape) {
  return text("{} {}", type, list_text(std::vector<int>(shape.begin(), shape.end())));
}

}  // namespace

Archive Archive::scope(std::string_view name) const {
  return {target_, source_, text("{}{}.", prefix_, name)};
}

const StoredArray& Archive::find(std::string_view name) const {
  const auto found = source_->find(prefix_ + std::string(name));
  if (found == source_->end()) throw ConfigError(text("{}{} is missing", prefix_, name));
  return found->second;
}

void Archive::transfer(std::string_view name, std::string_view type,
                       const std::vector<int64_t>& shape, std::span<std::byte> bytes) const {
  if (!restoring()) {
    StoredArray array{std::string(type), shape, {bytes.begin(), bytes.end()}};
    if (target_->emplace(prefix_ + std::string(name), std::move(array)).second) return;
    throw ConfigError(text("two saved fields are named {}{}", prefix_, name));
  }
  const StoredArray& stored = find(name);
  if (stored.type != type || stored.shape != shape || stored.bytes.size() != bytes.size()) {
    throw ConfigError(text("{}{} is stored as {}, but this config needs {}", prefix_, name,
                           describe(stored.type, stored.shape), describe(type, shape)));
  }
  std::ranges::copy(stored.bytes, bytes.begin());
}

void Archive::bounded_field(std::string_view name, std::span<int> values, int low, int high) const {
  field(name, values);
  for (const int value : values) {
    if (value < low || value > high) {
      throw ConfigError(text("{}{} holds {}, outside [{}, {}]", prefix_, name, value, low, high));
    }
  }
}

}  // namespace harl
