#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harl/core/config/settings.hpp"

namespace harl::sweep {

/// A value in a sweep file that knows its place, so that every ConfigError can name it. The
/// document must outlive it.
class Field {
 public:
  Field(const Json& value, std::string file, std::string path = "")
      : value_(&value), file_(std::move(file)), path_(std::move(path)) {}

  const Json& json() const { return *value_; }
  /// As "'lr.json', blocks[1].grid".
  std::string place() const { return path_.empty() ? file_ : file_ + ", " + path_; }
  [[noreturn]] void must_be(std::string_view what) const;

  /// Of an object, in the order written.
  std::vector<std::pair<std::string, Field>> members() const;
  /// Requires an object that has no keys but these, which spaces separate.
  void allow_keys(std::string_view keys) const;
  /// Nothing for a key that is missing or null.
  std::optional<Field> find(const std::string& key) const;
  /// Of a list that is not empty.
  std::vector<Field> elements() const;
  /// The same, or this value alone if it is no list.
  std::vector<Field> one_or_more() const;

  std::string word() const;
  bool boolean() const;
  double number() const;
  int64_t integer(int64_t least, int64_t most) const;
  /// An object of options, whose keys are as on the command line or nested as in a config.
  Settings settings() const;

 private:
  const Json* value_;
  std::string file_;
  std::string path_;
};

/// The largest integer that every reader of JSON holds exactly.
constexpr int64_t kLargestInteger = (int64_t{1} << 53U) - 1;

/// An option that the user chose for this sweep, which counts as if it had been typed.
Setting chosen_setting(std::string key, const Json& value, std::string origin);

}  // namespace harl::sweep
