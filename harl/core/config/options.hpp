#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/config/json.hpp"
#include "harl/core/config/provenance.hpp"

namespace harl {

class OptionBase;

enum class Applies {
  /// To the algorithms or environments that list the group.
  kWhereListed,
  /// To every team, each of which may have values of its own.
  kToEveryTeam,
  kToTheRun,
};

/// Options that apply together. Groups and options are objects at namespace scope, beside the code
/// that reads them.
class OptionGroup {
 public:
  /// `section` is where a config holds the options, such as "algo_args.model" or "env_args".
  explicit OptionGroup(std::string section, Applies applies = Applies::kWhereListed);
  OptionGroup(const OptionGroup&) = delete;
  OptionGroup& operator=(const OptionGroup&) = delete;

  static const std::vector<const OptionGroup*>& all();
  static std::vector<const OptionGroup*> all(Applies applies);

  Applies applies() const { return applies_; }
  const std::string& section() const { return section_; }
  const std::vector<const OptionBase*>& options() const { return options_; }

 private:
  friend class OptionBase;

  std::string section_;
  Applies applies_;
  std::vector<const OptionBase*> options_;
};

using OptionGroups = std::vector<const OptionGroup*>;

/// The options of these groups that have lost their name to foreign code. They take no setting and
/// are not saved. One that applies only where listed is hidden only by an option of these groups,
/// so that two environments or two algorithms may each have their own.
std::vector<const OptionBase*> hidden_options(const OptionGroups& groups);

/// The values that an option takes. The bounds of a list are those of its elements.
struct Allowed {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool low_excluded = false;
  /// A function, since a registry is not complete while options are being declared.
  std::function<std::vector<std::string>()> choices;
};

Allowed at_least(double low);
Allowed above(double low);
Allowed between(double low, double high);
Allowed one_of(std::vector<std::string> choices);
Allowed one_of(std::vector<std::string> (*choices)());

/// The default of an option that holds any JSON, as text.
struct JsonText {
  std::string_view text;
};

/// An option, whatever its type.
class OptionBase {
 public:
  enum class Type { kBoolean, kInteger, kNumber, kText, kIntegers, kJson };

  OptionBase(const OptionBase&) = delete;
  OptionBase& operator=(const OptionBase&) = delete;

  const std::string& name() const { return name_; }
  /// For example "algo_args.model.lr".
  const std::string& path() const { return path_; }
  const std::string& help() const { return help_; }
  Type type() const { return type_; }
  const Json& default_value() const { return *default_; }

  /// Whether it was added after the first release, and foreign code has an option of the same name
  /// in one of the groups.
  bool yields_to(const OptionGroups& groups) const;

  /// For example "an integer of at least 1".
  std::string describe_allowed() const;

  /// The value in its canonical form. Text is read as a person would mean it ("1e7", "True",
  /// "None", "[64,64]", a choice in another letter case). A ConfigError says what is allowed.
  Json accept(const Json& value) const;

 protected:
  OptionBase(OptionGroup& group, std::string name, Type type, bool nullable,
             const Json& default_value, std::string help, Allowed allowed,
             bool built_in = kIsBuiltIn);
  ~OptionBase() = default;

  /// Keeps an integer within what its C++ type holds.
  void limit_to(double magnitude) { largest_integer_ = magnitude; }

 private:
  std::optional<Json> convert(const Json& value) const;
  std::optional<Json> convert_number(const Json& value) const;
  std::optional<Json> convert_list(const Json& value) const;
  std::optional<Json> convert_text(const Json& value) const;

  std::string name_;
  std::string path_;
  std::string help_;
  Type type_;
  bool nullable_;
  std::shared_ptr<const Json> default_;
  Allowed allowed_;
  Provenance provenance_;
  double largest_integer_ = std::numeric_limits<int>::max();
};

/// The one declaration of an option. Parsing, checking, help, the saved config and the reference
/// page all come from it. T is bool, int, int64_t, double, std::string, std::vector<int>, Json, or
/// a std::optional of int, double, std::string or std::vector<int>.
template <class T>
class Option : public OptionBase {
 public:
  using Default = std::conditional_t<std::is_same_v<T, Json>, JsonText, T>;

  Option(OptionGroup& group, std::string name, const Default& default_value, std::string help,
         Allowed allowed = {}, bool built_in = kIsBuiltIn);

  T from_json(const Json& accepted) const;
};

}  // namespace harl
