#pragma once

#include <exception>
#include <new>
#include <string_view>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {

/// Calls code that may be a plugin's. An exception that is not one of ours becomes a RunError that
/// says whose it was: `kind` and `name`, as "callback" and "curiosity". The original is nested in
/// it.
template <class Call>
decltype(auto) call_users_code(std::string_view kind, std::string_view name, const Call& call) {
  try {
    return call();
  } catch (const ConfigError&) {
    throw;
  } catch (const RunError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    std::throw_with_nested(RunError(text("in the {} {}: {}", kind, name, error.what())));
  }
}

}  // namespace harl
