// A later version may add a name or an option that a user's code has already. That code must go on
// working, so its own hides the built-in one. Only those of the first release cannot be taken.
#pragma once

#include <string_view>

namespace harl {

/// Who has registered a name or declared an option.
enum class Provenance { kFirstRelease, kAddedLater, kForeign };

/// Only harl's own sources are compiled with HARL_BUILT_IN. As a default argument, this is
/// therefore about the caller.
#ifdef HARL_BUILT_IN
constexpr bool kIsBuiltIn = true;
#else
constexpr bool kIsBuiltIn = false;
#endif

/// `scope` is a registry's kind or an option's section.
Provenance provenance_of(std::string_view scope, std::string_view name, bool built_in);

}  // namespace harl
