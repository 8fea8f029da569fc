#pragma once

#include <algorithm>
#include <list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/util/text.hpp"

namespace harl {

/// What has been registered, over all kinds. Static initialisers do it, and an exception there ends
/// the process, so a name that is taken is noted here for whoever loaded the code to report.
struct RegistrationLog {
  int added = 0;
  /// Each as "the algorithm 'happo'".
  std::vector<std::string> taken_names;
};

inline RegistrationLog& registration_log() {
  static RegistrationLog log;
  return log;
}

/// All the things of one kind that files have registered, in order of name. `Entry` has a `name`
/// and a static `kKind`, the word that messages use for it.
template <class Entry>
class Registry {
 public:
  static const std::list<Entry>& entries() { return storage(); }

  static std::vector<std::string> names() {
    std::vector<std::string> all;
    for (const Entry& entry : entries()) all.push_back(entry.name);
    return all;
  }

  /// Ignores letter case. An unknown name is a ConfigError that lists the known ones.
  static const Entry& find(std::string_view name) {
    return *std::next(entries().begin(), require_name(name, names(), Entry::kKind));
  }

  static void add(Entry entry) {
    if (find_name(entry.name, names())) {
      registration_log().taken_names.push_back(
          text("the {} {}", Entry::kKind, in_quotes(entry.name)));
      return;
    }
    ++registration_log().added;
    const auto place = std::ranges::upper_bound(storage(), entry.name, {}, &Entry::name);
    storage().insert(place, std::move(entry));
  }

 private:
  static std::list<Entry>& storage() {
    static std::list<Entry> all;
    return all;
  }
};

/// Declared at namespace scope, it registers its entry when its program or plugin is loaded.
template <class Entry>
struct Registration {
  explicit Registration(Entry entry) { Registry<Entry>::add(std::move(entry)); }
};

}  // namespace harl
