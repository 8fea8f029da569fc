#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace harl {

/// An array of numbers as it is stored. `type` is a safetensors name, such as "F32".
struct StoredArray {
  std::string type;
  std::vector<int64_t> shape;
  std::vector<std::byte> bytes;

  bool operator==(const StoredArray&) const = default;
};

using StoredArrays = std::map<std::string, StoredArray>;

template <class T>
constexpr std::string_view stored_type() {
  if constexpr (std::is_same_v<T, float>) return "F32";
  if constexpr (std::is_same_v<T, double>) return "F64";
  if constexpr (std::is_same_v<T, int32_t>) return "I32";
  if constexpr (std::is_same_v<T, int64_t>) return "I64";
  if constexpr (std::is_same_v<T, uint64_t>) return "U64";
  if constexpr (std::is_same_v<T, uint8_t>) return "U8";
  return "";
}

template <class T>
concept Storable = !stored_type<T>().empty();

/// Saves named fields to a set of arrays, or restores them from it. An object lists its fields
/// once, in a `serialize(const Archive&)` that serves both directions. The names are part of the
/// stored format. A missing field, or one of another type or size, is a ConfigError.
class Archive {
 public:
  static Archive saving_to(StoredArrays& arrays) { return {&arrays, &arrays, ""}; }
  static Archive restoring_from(const StoredArrays& arrays) { return {nullptr, &arrays, ""}; }

  bool restoring() const { return target_ == nullptr; }
  /// The same archive, with "NAME." before the name of every field.
  Archive scope(std::string_view name) const;

  template <Storable T>
  void field(std::string_view name, T& value) const {
    shaped_field(name, std::span(&value, 1), {});
  }

  /// A vector, array or span, whose size must be the stored one.
  template <std::ranges::contiguous_range Values>
  void field(std::string_view name, Values&& values) const {
    shaped_field(name, std::span(values.data(), values.size()), {std::ssize(values)});
  }

  template <Storable T>
  void shaped_field(std::string_view name, std::span<T> values,
                    const std::vector<int64_t>& shape) const {
    transfer(name, stored_type<T>(), shape, std::as_writable_bytes(values));
  }

  /// A vector that takes the stored size.
  template <Storable T>
  void resizable_field(std::string_view name, std::vector<T>& values) const {
    if (restoring()) values.resize(find(name).bytes.size() / sizeof(T));
    field(name, values);
  }

  /// Integers that are used as indices, and so must be in [low, high].
  void bounded_field(std::string_view name, std::span<int> values, int low, int high) const;
  void bounded_field(std::string_view name, int& value, int low, int high) const {
    bounded_field(name, std::span(&value, 1), low, high);
  }

 private:
  Archive(StoredArrays* target, const StoredArrays* source, std::string prefix)
      : target_(target), source_(source), prefix_(std::move(prefix)) {}

  const StoredArray& find(std::string_view name) const;
  void transfer(std::string_view name, std::string_view type, const std::vector<int64_t>& shape,
                std::span<std::byte> bytes) const;

  StoredArrays* target_;
  const StoredArrays* source_;
  std::string prefix_;
};

}  // namespace harl
