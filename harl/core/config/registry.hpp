#pragma once

#include <algorithm>
#include <list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/config/provenance.hpp"
#include "harl/core/util/text.hpp"

namespace harl {

/// What has been registered, over all kinds. Static initialisers do it, and an exception there ends
/// the process, so a name that is taken is noted here for whoever loaded the code to report.
struct RegistrationLog {
  int added = 0;
  /// Each as "the algorithm 'happo'".
  std::vector<std::string> taken_names;
  /// The built-in ones that foreign code hides, in the same form.
  std::vector<std::string> hidden_names;
  bool has_foreign_code = false;
};

inline RegistrationLog& registration_log() {
  static RegistrationLog log;
  return log;
}

/// Whether a plugin or a user's program has registered anything, or declared an option.
inline bool has_foreign_code() { return registration_log().has_foreign_code; }

/// All the things of one kind that files have registered, in order of name. `Entry` has a `name`
/// and a static `kKind`, the word that messages use for it.
template <class Entry>
class Registry {
 public:
  static const std::list<Entry>& entries() { return storage().visible; }

  static std::vector<std::string> names() {
    std::vector<std::string> all;
    for (const Entry& entry : entries()) all.push_back(entry.name);
    return all;
  }

  /// Ignores letter case. An unknown name is a ConfigError that lists the known ones.
  static const Entry& find(std::string_view name) {
    return *std::next(entries().begin(), require_name(name, names(), Entry::kKind));
  }

  static void add(Entry entry, bool built_in = kIsBuiltIn) {
    const Provenance provenance = provenance_of(Entry::kKind, entry.name, built_in);
    RegistrationLog& log = registration_log();
    auto& [visible, provenances, hidden] = storage();
    log.has_foreign_code |= !built_in;
    ++log.added;
    if (const std::optional<int> index = find_name(entry.name, names())) {
      const auto [first, second] = std::minmax(provenance, provenances[*index]);
      const bool hides = first == Provenance::kAddedLater && second == Provenance::kForeign;
      (hides ? log.hidden_names : log.taken_names)
          .push_back(text("the {} {}", Entry::kKind, in_quotes(entry.name)));
      if (!hides || built_in) return;
      retire(entry.name);
    }
    const auto place = std::ranges::upper_bound(visible, entry.name, {}, &Entry::name);
    provenances.insert(provenances.begin() + std::distance(visible.begin(), place), provenance);
    visible.insert(place, std::move(entry));
  }

  /// Frees a name, for a program that defines things anew as it runs. What refers to the entry
  /// keeps it.
  static void retire(std::string_view name) {
    auto& [visible, provenances, hidden] = storage();
    const int index = require_name(name, names(), Entry::kKind);
    hidden.splice(hidden.end(), visible, std::next(visible.begin(), index));
    provenances.erase(provenances.begin() + index);
  }

 private:
  struct Storage {
    std::list<Entry> visible;
    /// In the order of `visible`.
    std::vector<Provenance> provenances;
    /// Kept, since other code may refer to them.
    std::list<Entry> hidden;
  };

  static Storage& storage() {
    static Storage all;
    return all;
  }
};

/// Declared at namespace scope, it registers its entry when its program or plugin is loaded.
template <class Entry>
struct Registration {
  explicit Registration(Entry entry, bool built_in = kIsBuiltIn) {
    Registry<Entry>::add(std::move(entry), built_in);
  }
};

}  // namespace harl
