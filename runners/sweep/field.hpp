#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harl/core/config/settings.hpp"

namespace harl::sweep {

/// A value in a sweep file that knows its place, so that every ConfigError can name it. It
/// takes the forms that a config takes, as "2" for 2. The document must outlive it.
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
  /// Nothing for a key that is missing, null or "none".
  std::optional<Field> find(std::string_view key) const;
  /// For a key whose text is the user's own, where "none" is a name like any other.
  std::optional<std::string> find_word(std::string_view key) const;
  /// Of a list that is not empty.
  std::vector<Field> elements() const;
  /// The same, or this value alone if it is no list.
  std::vector<Field> one_or_more() const;
  /// Text such as "1,2" or "[1]" as the list that it spells; any other value as it is.
  Field as_list() const;

  std::string word() const;
  /// Without blanks around it, and in lower case.
  std::string name() const;
  bool boolean() const;
  double number() const;
  int64_t integer(int64_t least, int64_t most) const;
  /// An object of options, whose keys are as on the command line or nested as in a config.
  Settings settings() const;

 private:
  std::optional<Field> member(std::string_view key) const;

  const Json* value_;
  /// Holds the value if it is not part of the document.
  std::shared_ptr<const Json> owner_;
  std::string file_;
  std::string path_;
};

/// The largest integer that every reader of JSON holds exactly.
constexpr int64_t kLargestInteger = (int64_t{1} << 53U) - 1;

/// Whether a key of the file is `name`, whatever its letter case and blanks.
bool is_key(std::string_view key, std::string_view name);

/// The value as its option reads it, so that "1e-3" and 0.001 are equal; else as it is.
Json meaning_of(const Setting& setting);

/// An option that the user chose for this sweep, which counts as if it had been typed.
Setting chosen_setting(std::string key, const Json& value, std::string origin);

}  // namespace harl::sweep
